"""The numba target for device code.

It derives from numba's CPU target, and so inherits every overload written for that.
"""

import contextlib
import functools
import math
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import cpu, dispatcher, target_extension, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.descriptors import TargetDescriptor
from numba.core.errors import TypingError
from numba.core.registry import CPUDispatcher
from numba.np.ufunc.dufunc import DUFunc

from .. import dpnp_functions
from ..fingerprint.bindings import Bindings
from ..fingerprint.compiled_state import device_state
from ..fingerprint.dispatchers import declared_signatures
from ..fingerprint.extensions import extensions, forget_users_subroutines
from ..python_rules.keyword_only import allow_keywords
from . import overrides
from .element_rules import ElementTyping
from .lowering_context import LoweringContext
from .pipeline import KernelPipeline

TARGET_NAME = "numba_rt"


class KernelTarget(target_extension.CPU):
    pass


class _TypingContext(ElementTyping):
    def load_additional_registries(self) -> None:
        overrides.fill()
        super().load_additional_registries()
        self.install_registry(overrides.typing_registry)

    def resolve_value_type(self, value: object) -> types.Type:
        value = device_clone_of(dpnp_functions.equivalent_of(value), DeviceFunction)
        return super().resolve_value_type(overrides.stand_in_for(value))

    def resolve_module_constants(self, typ: types.Module, attr: str) -> types.Type | None:
        if dpnp_functions.is_former_erf(typ.pymod, attr):
            return self.resolve_value_type(math.erf)
        try:
            return super().resolve_module_constants(typ, attr)
        except AttributeError as error:  # numba gives a line only to its own errors
            raise TypingError(str(error)) from None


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
            "boundscheck": (targetoptions or {}).get("boundscheck"),
            "inline": (targetoptions or {}).get("inline", "never"),
        }
        super().__init__(py_func, locals or {}, options, self._pipeline)
        allow_keywords(self)
        self._declared: list = []
        _functions.add(self)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.py_func(*args, **kwargs)

    def add_overload(self, cres: Any) -> None:
        self.overloads[tuple(cres.signature.args)] = cres
        # The context's table holds the descriptor for as long as the result's environment lives.
        cres.fndesc.global_dict = None
        remove = self.targetctx.remove_user_function
        weakref.finalize(cres.environment, remove, cres.entry_point).atexit = False

    def _compile_declared(self) -> None:
        with _compiling(self):
            self._can_compile = True
            try:
                for signature in self._declared:
                    self.compile(signature)
            finally:
                self._can_compile = False

    def get_call_template(self, args: Any, kws: Any) -> Any:
        if not self._can_compile and len(self.overloads) < len(self._declared):
            self._compile_declared()
        template, pysig, args, kws = super().get_call_template(args, kws)
        if self._can_compile:  # numba would take a weak float and a float64 for an equal match
            template.cases = [self.overloads[tuple(args)].signature]
        return template, pysig, args, kws

    def compile(self, sig: Any) -> Any:
        with _compiling(self), target_extension.target_override(TARGET_NAME):
            return super().compile(sig)

    def _make_finalizer(self) -> Callable[[], None]:
        """numba's would hold the function's globals, and through them this object, for good."""
        return lambda: None

    def _forget_users_code(self) -> None:
        """That includes what was compiled from a library's function that calls the user's."""
        if not self._can_compile:
            self._declared = declared_signatures(self)
        self._compiler._failed_cache.clear()
        for arguments, result in list(self.overloads.items()):
            if any(part.origins for part in result.library.closure()):
                del self.overloads[arguments]


_functions: weakref.WeakSet[DeviceFunction] = weakref.WeakSet()
_being_compiled: list[DeviceFunction] = []


@contextlib.contextmanager
def _compiling(function: DeviceFunction) -> Iterator[None]:
    with global_compiler_lock:
        if not _being_compiled:
            use_bindings(Bindings(function))
        _being_compiled.append(function)
        try:
            yield
        finally:
            _being_compiled.pop()


def own_boundscheck() -> bool | None:
    """The option of the function that is being compiled. With None, the kernel's holds."""
    return _being_compiled[-1].targetoptions["boundscheck"] if _being_compiled else None


@global_compiler_lock
def use_bindings(bindings: Bindings) -> None:
    """Make the device code that is compiled next agree with these, in all of its callees."""
    if not _being_compiled and not device_state.agrees_with(bindings):
        context = DeviceFunction.targetdescr.target_context
        extensions.forget_results(lambda key: key[0] is context.typing_context)
        forget_users_subroutines(context)
        for function in list(_functions):
            function._forget_users_code()
        device_state.clear()
    device_state.note(bindings)


def restrict_to_signatures(function: DeviceFunction, signatures: list) -> None:
    """Compile these now, and convert the arguments of all later calls to one of them."""
    function._declared, function._can_compile = signatures, False
    function._compile_declared()


def device_clone_of(value: object, class_: type[DeviceFunction]) -> object:
    """Finished CPU code cannot be retargeted, so its Python function is compiled again.

    One that was given signatures converts its arguments to them. Other values stay as they are.
    """
    if isinstance(value, DUFunc):
        compiled, is_closed = value._dispatcher, value._frozen
    elif isinstance(value, CPUDispatcher):
        compiled, is_closed = value, not value._can_compile
    else:
        return value
    clones = vars(compiled).setdefault(
        "_numba_rt_clones", {}
    )  # a weak table would keep its globals
    if class_ not in clones:
        options = {"boundscheck": compiled.targetoptions.get("boundscheck") or None}
        clone = class_(compiled.py_func, compiled.locals, options)
        if is_closed:
            restrict_to_signatures(clone, declared_signatures(compiled))
        clones[class_] = clone
    return clones[class_]


def _jit(locals: dict | None = None, **options: Any) -> Callable[[Callable], DeviceFunction]:
    """The decorator with which numba compiles `@overload` implementations for this target."""
    options["boundscheck"] = options.get("boundscheck") or None
    return lambda function: DeviceFunction(function, locals, options)


target_extension.target_registry[TARGET_NAME] = KernelTarget
target_extension.dispatcher_registry[KernelTarget] = DeviceFunction
target_extension.jit_registry[KernelTarget] = _jit
