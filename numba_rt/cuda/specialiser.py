"""The kernel behind a `cuda.jit` function. It has no parameter for the work-item."""

from typing import Any, cast

from numba.core import sigutils, types

from .. import _core
from ..errors import ArgumentError, KernelHasReturnValueError
from ..frontend import abi
from ..frontend.target.device_function import DeviceFunction
from ..frontend.whole_kernel.compiling import lower_kernel
from ..kernel_api import LocalAccessor
from ..kernels.kernel import Kernel
from ..kernels.parameters import Parameters
from ..kernels.specialiser import Specialiser
from ..types.arrays import LocalAccessorType, types_of_kinds
from ..types.constants import ConstType
from ..types.elements import with_our_halves
from ..types.tuples import map_members
from ..types.weak_scalars import strengthened
from .arguments import dereferenced
from .dialect import CudaFunction

_DYNAMIC = "dynamic shared memory"


class _Parameters(Parameters):
    """A launch may pass its dynamic shared memory after the arguments, as a `LocalAccessor`."""

    item_count = 0

    def leave_out_item(self, count: int) -> bool:
        return False

    def take(self, count: int) -> bool:
        return count - len(self._all_names) in (0, 1)

    def positional_names(self, count: int) -> list[str]:
        return [*self._all_names, _DYNAMIC][: max(count, len(self._all_names))]

    def plain_arguments(self, args: tuple, kwargs: dict) -> list:
        if args and isinstance(args[-1], LocalAccessor):
            return [*super().plain_arguments(args[:-1], kwargs), args[-1]]
        return super().plain_arguments(args, kwargs)

    def miscounted(self, problem: str) -> ArgumentError:
        names = self._all_names
        listed = f" ({', '.join(names)})" * bool(names)
        return ArgumentError(
            f"{self._kernel.__name__} takes {len(names)} argument{'s' * (len(names) != 1)}"
            f"{listed}, but {problem}"
        )


def argument_types_of(signature: object) -> tuple[tuple, types.Type | None]:
    """Those of the arguments and of the result, as the front end has them."""
    arguments, result = sigutils.normalize_signature(signature)
    ours = tuple(map_members(type_, with_our_halves) for type_ in arguments)
    return ours, result and map_members(result, with_our_halves)


def _declared_type(declared: types.Type, given: types.Type) -> types.Type:
    if isinstance(declared, types.Array) and isinstance(given, types.Array) and not given.aligned:
        # CUDA would have passed a copy, which is aligned.
        parts = declared.dtype, declared.ndim, declared.layout
        return types.Array(*parts, readonly=not declared.mutable, aligned=False)
    return given if isinstance(given, ConstType) else declared


class _Signatures:
    """The types that a kernel accepts; with no signatures, any."""

    def __init__(self, function: DeviceFunction, signatures: list) -> None:
        self._function = function
        self.as_read = [self._read(signature) for signature in signatures]
        self.complete: list[tuple] = []

    def _read(self, signature: object) -> tuple:
        name, count = self._function.__name__, len(self._function._compiler.pysig.parameters)
        arguments, result = argument_types_of(signature)
        if result not in (None, types.none):
            raise KernelHasReturnValueError(f"{name}: CUDA kernel must have void return type.")
        if len(arguments) != count:
            raise TypeError(
                f"{name} takes {count} arguments, but its signature has {len(arguments)}"
            )
        return arguments

    def match(self, given: tuple) -> tuple:
        """The types to which a launch's arguments are converted."""
        if not self.as_read or given in self.as_read:
            return given
        cases = [types.none(*map(_declared_type, declared, given)) for declared in self.as_read]
        chosen = self._function.typingctx.resolve_overload(self._function, cases, given, {})
        if chosen is None:
            known = "; ".join(", ".join(map(str, arguments)) for arguments in self.as_read)
            raise ArgumentError(
                f"{self._function.__name__}: No matching definition for argument type(s) "
                f"{', '.join(map(str, given))}. It has: {known}"
            )
        return chosen.args


class CudaSpecialiser(Specialiser):
    function_class = CudaFunction
    parameters_class = _Parameters
    signatures_class = _Signatures

    def inner_types(self, signature: tuple) -> tuple:
        passed = signature[1:]
        if passed and isinstance(passed[-1], LocalAccessorType):
            passed = passed[:-1]
        if len(passed) != len(self.function._compiler.pysig.parameters):
            raise self.parameters.miscounted(f"got {len(passed)}")
        inner = (strengthened(dereferenced(abi.inner_type(type_))) for type_ in passed)
        return self.declared.match(tuple(inner))

    def types_of(self, arguments: list) -> tuple:
        """Those that the function's parameters have in a launch with these."""
        plain = self.parameters.plain_arguments(tuple(arguments), {})
        kinds = [kind for value in plain for kind in _core.classify(value) or ()]
        return self.inner_types((None, *types_of_kinds(kinds)))

    def lowered(self, argument_types: tuple) -> Any:
        """numba's compile result."""
        return lower_kernel(self.function, argument_types)

    @property
    def argument_types(self) -> list[tuple]:
        """Those of the function's parameters, for all that has been declared or compiled."""
        launched = map(self.inner_types, self._used)
        return list(dict.fromkeys([*self.declared.as_read, *launched, *self.function.signatures]))


class CudaKernel(Kernel):
    _specialiser_class = CudaSpecialiser

    @property
    def specialiser(self) -> CudaSpecialiser:
        return cast(CudaSpecialiser, self._specialiser)
