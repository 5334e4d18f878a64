"""The numba target for device code.

It derives from numba's CPU target, and so inherits every overload written for that.
"""

import functools
import math
import weakref
from collections.abc import Callable
from typing import Any

from numba.core import cpu, dispatcher, target_extension, types, typing
from numba.core.descriptors import TargetDescriptor
from numba.core.registry import CPUDispatcher
from numba.np.ufunc.dufunc import DUFunc

from . import dpnp_functions, overrides
from .lowering_context import LoweringContext
from .pipeline import KernelPipeline

TARGET_NAME = "numba_rt"


class KernelTarget(target_extension.CPU):
    pass


class _TypingContext(typing.Context):
    def load_additional_registries(self) -> None:
        from . import language  # noqa: F401 (it fills `overrides`)

        super().load_additional_registries()
        self.install_registry(overrides.typing_registry)

    def resolve_value_type(self, value: object) -> types.Type:
        value = twin_of(dpnp_functions.equivalent_of(value), DeviceFunction)
        return super().resolve_value_type(overrides.stand_in_for(value))

    def resolve_module_constants(self, typ: types.Module, attr: str) -> types.Type | None:
        if dpnp_functions.is_former_erf(typ.pymod, attr):
            return self.resolve_value_type(math.erf)
        return super().resolve_module_constants(typ, attr)


class _Descriptor(TargetDescriptor):
    options = cpu.CPUTargetOptions

    @functools.cached_property
    def typing_context(self) -> _TypingContext:
        return _TypingContext()

    @functools.cached_property
    def target_context(self) -> LoweringContext:
        return LoweringContext(self.typing_context, TARGET_NAME)


class DeviceFunction(dispatcher.Dispatcher):
    """A Python function that kernels can call. Called from Python, it runs as Python."""

    targetdescr = _Descriptor(TARGET_NAME)
    _pipeline = KernelPipeline

    def __init__(
        self, py_func: Callable, locals: dict | None = None, targetoptions: dict | None = None
    ) -> None:
        options = {
            "nopython": True,
            "no_cpython_wrapper": True,
            "no_cfunc_wrapper": True,
            "_nrt": True,  # without it numba refuses helpers that return views
            "debug": False,
            "fastmath": False,
            "boundscheck": bool((targetoptions or {}).get("boundscheck")),
            "inline": (targetoptions or {}).get("inline", "never"),
        }
        super().__init__(py_func, locals or {}, options, self._pipeline)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.py_func(*args, **kwargs)

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres

    def _restrict_to(self, signatures: list) -> None:
        for signature in signatures:
            self.compile(signature)
        self.disable_compile()

    def compile(self, sig: Any) -> Any:
        with target_extension.target_override(TARGET_NAME):
            return super().compile(sig)


_twins: weakref.WeakKeyDictionary[Any, dict[type, DeviceFunction]] = weakref.WeakKeyDictionary()


def twin_of(value: object, class_: type[DeviceFunction]) -> object:
    """Finished CPU code cannot be retargeted, so its Python function is compiled again.

    One that was given signatures converts its arguments to them. Other values stay as they are.
    """
    if isinstance(value, DUFunc):
        compiled, is_closed = value._dispatcher, value._frozen
    elif isinstance(value, CPUDispatcher):
        compiled, is_closed = value, not value._can_compile
    else:
        return value
    twins = _twins.setdefault(compiled, {})
    if class_ not in twins:
        options = {"boundscheck": compiled.targetoptions.get("boundscheck")}
        twin = class_(compiled.py_func, compiled.locals, options)
        if is_closed:
            twin._restrict_to([result.signature for result in compiled.overloads.values()])
        twins[class_] = twin
    return twins[class_]


def _jit(locals: dict | None = None, **options: Any) -> Callable[[Callable], DeviceFunction]:
    """The decorator with which numba compiles `@overload` implementations for this target."""
    return lambda function: DeviceFunction(function, locals, options)


target_extension.target_registry[TARGET_NAME] = KernelTarget
target_extension.dispatcher_registry[KernelTarget] = DeviceFunction
target_extension.jit_registry[KernelTarget] = _jit
