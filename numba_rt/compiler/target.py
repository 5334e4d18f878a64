"""The numba target for device code.

It derives from numba's CPU target, and so inherits every overload written for that.
"""

import functools
import math
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import base, callconv, cpu, dispatcher, target_extension, types, typing
from numba.core.descriptors import TargetDescriptor
from numba.core.errors import UnsupportedError
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.runtime.context import NRTContext
from numba.np.ufunc.dufunc import DUFunc

from . import dpnp_functions, math_calls, overrides
from .casts import float_to_integer
from .faults import KernelCallConv
from .library import KernelCodegen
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


class _UncountedNRT(NRTContext):
    """A kernel's arrays are kept alive by its launch."""

    def incref(self, builder: Any, typ: Any, value: Any) -> None:
        pass

    def decref(self, builder: Any, typ: Any, value: Any) -> None:
        pass


class _Context(cpu.CPUContext):
    allow_dynamic_globals = False
    always_checks_bounds = False

    def init(self) -> None:
        self.is32bit = False
        self._internal_codegen = KernelCodegen()

    def load_additional_registries(self) -> None:
        # Otherwise this context would build the process-wide NRT, and break every njit.
        rtsys.initialize(cpu_target.target_context)
        super().load_additional_registries()
        self.install_registry(overrides.lowering_registry)

    def subtarget(self, **options: Any) -> Any:
        # numba's internal helpers would otherwise raise on division by zero.
        options["error_model"] = callconv.create_error_model("numpy", self)
        return super().subtarget(**options)

    @property
    def enable_boundscheck(self) -> bool:
        return False  # the checks are ours, in language.indexing

    @enable_boundscheck.setter
    def enable_boundscheck(self, value: bool) -> None:
        self.always_checks_bounds = value

    @property
    def call_conv(self) -> KernelCallConv:
        return KernelCallConv(self)

    @property
    def nrt(self) -> NRTContext:
        return _UncountedNRT(self, True)

    def get_function(self, fn: Any, sig: Any, _firstcall: bool = True) -> Any:
        sig = sig.as_function()
        lowering = overrides.find_override(fn, sig.args)
        if lowering is None:
            return super().get_function(fn, sig, _firstcall)
        return base._wrap_impl(lowering, self, sig)

    def cast(self, builder: Any, val: Any, fromty: Any, toty: Any) -> Any:
        if isinstance(fromty, types.Float) and isinstance(toty, types.Integer):
            return float_to_integer(builder, val, types.unliteral(toty))
        if isinstance(fromty, types.IntEnumMember) and isinstance(toty, types.Number):
            fromty = fromty.dtype  # numba allows the conversion, and lowers it only to integers
        return super().cast(builder, val, fromty, toty)

    def numbas_function(self, function: Any, signature: Any) -> Any:
        """The lowering that an override replaces."""
        return super().get_function(function, signature, False)

    def get_constant_generic(self, builder: Any, ty: Any, val: Any) -> Any:
        if isinstance(ty, types.Dispatcher):  # numba would embed the object's address
            return self.get_dummy_value()
        return super().get_constant_generic(builder, ty, val)

    def make_constant_array(self, builder: Any, typ: Any, ary: np.ndarray) -> Any:
        # numba would embed the elements alone, and keep the strides that skip between them.
        return super().make_constant_array(
            builder, typ, ary.copy(order="A" if typ.layout == "F" else "C")
        )

    def get_ufunc_info(self, ufunc_key: Any) -> dict:
        ours = overrides.UFUNC_LOOPS.get(ufunc_key, {})
        loops = super().get_ufunc_info(ufunc_key)
        return {codes: ours.get(np.dtype(codes[-1]).kind, loop) for codes, loop in loops.items()}

    def add_dynamic_addr(self, builder: Any, intaddr: int, info: str) -> Any:
        raise UnsupportedError("it refers to an object in the host's memory")

    def get_python_api(self, builder: Any) -> Any:
        raise UnsupportedError("it needs the Python interpreter")

    def post_lowering(self, mod: Any, library: Any) -> None:
        math_calls.neutralise(mod)

    def get_executable(self, library: Any, fndesc: Any, env: Any) -> Callable:
        """numba uses this only as the key of a compiled function."""
        return functools.partial(_refuse_call, fndesc.qualname)


def _refuse_call(name: str, *args: object) -> None:
    raise TypeError(f"{name} is device code")


class _Descriptor(TargetDescriptor):
    options = cpu.CPUTargetOptions

    @functools.cached_property
    def typing_context(self) -> _TypingContext:
        return _TypingContext()

    @functools.cached_property
    def target_context(self) -> _Context:
        return _Context(self.typing_context, TARGET_NAME)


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
