"""Explicit signatures of kernels."""

from numba.core import sigutils, types
from numba.core.compiler_lock import global_compiler_lock

from ..errors import ArgumentError, KernelHasReturnValueError
from ..frontend import abi
from ..frontend.target.device_function import DeviceFunction
from ..types.arrays import LocalAccessorType
from ..types.constants import ConstType
from ..types.elements import with_our_halves
from ..types.index_spaces import ItemType, NdItemType
from ..types.tuples import map_members
from .itemless import needs_no_item


def _declared_type(declared: types.Type, given: types.Type) -> types.Type:
    return given if isinstance(given, ConstType) else abi.inner_type(declared)


class DeclaredSignatures:
    """The types that a kernel accepts; with no signatures, any.

    A signature that starts with the work-item's type is checked at once.
    """

    @global_compiler_lock
    def __init__(self, function: DeviceFunction, signatures: list) -> None:
        self._function = function
        self._signatures = [self._read(signature) for signature in signatures]
        for item, arguments in self._signatures:
            if item is not None:
                # On first need, which keeps `import numba_rt` short.
                from ..frontend.whole_kernel.compiling import lower_kernel

                lower_kernel(function, (item, *map(abi.inner_type, arguments)))

    def _read(self, signature: object) -> tuple[types.Type | None, tuple]:
        name, count = self._function.__name__, len(self._function._compiler.pysig.parameters) - 1
        given, result = sigutils.normalize_signature(signature)
        if result not in (None, types.none):
            raise KernelHasReturnValueError(
                f"{name}: a kernel returns nothing, but its signature has {result}"
            )
        item = given[0] if given and isinstance(given[0], ItemType | NdItemType) else None
        arguments = tuple(
            type_ if isinstance(type_, LocalAccessorType) else abi.inner_type(type_)
            for type_ in (map_members(each, with_our_halves) for each in given[item is not None :])
        )
        is_itemless = item is None and needs_no_item(self._function, ItemType(1), arguments)
        if len(arguments) != count and not is_itemless:
            raise TypeError(
                f"{name} takes {count} arguments after the work-item, "
                f"but its signature has {len(arguments)}"
            )
        return item, arguments

    @property
    def as_read(self) -> list[tuple]:
        """For each signature, the item's type or None, and the arguments' types."""
        return list(self._signatures)

    @property
    def complete(self) -> list[tuple]:
        """The item's and the arguments' types of each signature, if all of them name the item."""
        signatures = [(item, *rest) for item, rest in self._signatures]
        return signatures if all(item for item, *_ in signatures) else []

    def match(self, given: tuple) -> tuple:
        """The types to which a launch's item and arguments are converted."""
        if not self._signatures:
            return given
        cases = [
            types.none(given[0], *map(_declared_type, rest, given[1:]))
            for item, rest in self._signatures
            if item in (None, given[0]) and len(rest) == len(given) - 1
        ]
        context = self._function.typingctx
        chosen = context.resolve_overload(self._function, cases, given, {})
        if chosen is None:
            known = "; ".join(
                ", ".join(map(str, filter(None, (item, *rest)))) for item, rest in self._signatures
            )
            raise ArgumentError(
                f"{self._function.__name__}: no signature takes ({', '.join(map(str, given))}). "
                f"It has: {known}"
            )
        return chosen.args
