"""numba dispatchers for the CPU that follow their globals, closure variables and helpers.

A kernel compiles an `@njit` helper anew from its Python function. Host code must agree with that,
and may not change the user's own dispatcher, so it calls a twin of the helper that follows too.
"""

import contextlib
import functools
import operator
import pickle
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numba
from numba.core import (
    caching,
    compiler,
    ir,
    ir_utils,
    sigutils,
    target_extension,
    types,
    untyped_passes,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import CPUDispatcher
from numba.core.targetconfig import Option
from numba.np.ufunc.dufunc import DUFunc

from .. import _core
from ..errors import CompileError
from ..frontend.diagnostics import is_users
from ..frontend.fingerprint import array_snapshots
from ..frontend.fingerprint.bindings import Bindings, Watcher
from ..frontend.fingerprint.compiled_state import Ledger, device_ledger
from ..frontend.fingerprint.dependencies import UNBOUND, Captures, declared_signatures, methods_of
from ..frontend.fingerprint.extensions import extensions, forget_users_subroutines
from ..frontend.fingerprint.pickling_by_value import dumps
from ..frontend.fingerprint.provenance import is_library
from ..frontend.statements import all_statements, assignments, names_read, operation_of, value_of
from ..frontend.target.device_function import use_bindings
from .cache_guards import METHODS_VALUES, RUNTIME_GUARD

_ledger = Ledger()
# Code that was compiled from these may be running, and numba never frees it.
_replaced_results: list = []


class FollowingDispatcher(_core.WatchedCallable, CPUDispatcher):
    """Its pipeline must have flags of a class of ours, which keep its overloads from njit's."""

    _can_compile: bool

    def __init__(
        self, py_func: Callable, locals: dict | None, targetoptions: dict | None, pipeline: type
    ) -> None:
        CPUDispatcher.__init__(self, py_func, locals, targetoptions, _calling_twins(pipeline))
        self._watch: _core.Watch | None = None
        self._watcher: Any = None
        self._snapshots = array_snapshots.Snapshots()
        self._key: tuple = ()
        self._earlier: dict[tuple, list] = {}
        """The compile results for other bindings."""
        self._declared: list = []
        self._passed: weakref.WeakKeyDictionary[Any, None] = weakref.WeakKeyDictionary()
        """The compiled functions that it has had as arguments."""

    def _bindings(self) -> Bindings:
        return Bindings(self.py_func, *self._passed)

    def _using_snapshots(self) -> contextlib.AbstractContextManager:
        return self._snapshots.used()

    @global_compiler_lock
    def _follow_bindings(self) -> Bindings:
        with self._using_snapshots():
            bindings = self._bindings()
            if self._compiling_counter:  # it calls itself
                return bindings
            if self._watch and self._watcher.outlives_deletions():
                self._watch = self._watcher.watch
            else:
                self._switch_to(bindings)
            return bindings

    def _switch_to(self, bindings: Bindings) -> None:
        self._watch, self._watcher = None, Watcher(bindings)
        self._snapshots.keep_only(bindings.arrays)
        if bindings.key != self._key:
            if self.overloads:
                self._earlier[self._key] = list(self.overloads.values())
                # Code from numba's cache may have the same symbols as what is loaded already.
                self._cache = caching.NullCache()
            self._reset_overloads()
            self._compiler._failed_cache.clear()
            self._key = bindings.key
            for result in self._earlier.pop(self._key, ()):
                self.add_overload(result)
        if not self._can_compile:
            self._can_compile = True
            try:
                for signature in self._declared:
                    self._compile_with(bindings, signature)
            finally:
                self._can_compile = False
        self._watch = self._watcher.watch

    @global_compiler_lock
    def compile(self, sig: Any) -> Any:
        if self._compiling_counter or (self._is_current() and sig in self.overloads):
            return super().compile(sig)
        with self._using_snapshots():
            return self._compile_new(sig)

    def _compile_new(self, sig: Any) -> Any:
        # A caller that is being compiled must find the results that it has been typed with.
        keeps_results = self.typingctx.callstack and self._is_current()
        bindings = self._bindings() if keeps_results else self._follow_bindings()
        arguments, _ = sigutils.normalize_signature(sig)
        if passed := _functions_in(arguments):
            self._passed.update(dict.fromkeys(passed))
            bindings = self._bindings()
            self._key, self._watcher = bindings.key, Watcher(bindings)
            self._watch = self._watcher.watch
        entry_point = self._compile_with(bindings, sig)
        if sig not in self._declared:
            self._declared.append(sig)
        return entry_point

    def _compile_with(self, bindings: Bindings, signature: Any) -> Any:
        # Not for the classes of other signatures' arguments.
        passed = _functions_in(sigutils.normalize_signature(signature)[0])
        _refuse_outdated_methods(
            self, Bindings(self.py_func, *passed) if self._passed else bindings
        )
        watcher = self._watcher
        use_bindings(bindings)
        _use_on_host(bindings, self.targetctx)
        try:
            return super().compile(signature)
        finally:
            if not watcher.watch.holds():  # another thread has been binding names
                for ledger in (_ledger, device_ledger):
                    ledger.note(bindings, is_certain=False)
                watcher.expire()
                self._key = (object(),)
            elif bindings.implementations:  # an extension may have noted something, say in a list
                self._key = self._bindings().key

    def __reduce__(self) -> tuple:
        return _restored, (dumps(self),)

    def _is_current(self) -> bool:
        return self._watch is not None and self._watch.holds()

    def _refresh(self) -> None:
        if not self._is_current():
            self._follow_bindings()

    def get_call_template(self, args: Any, kws: Any) -> Any:
        self._refresh()
        return super().get_call_template(args, kws)


def _functions_in(argument_types: Any) -> list:
    found = []
    for type_ in argument_types:
        if isinstance(type_, types.Dispatcher):
            found.append(type_.dispatcher)
        found += _functions_in(type_) if isinstance(type_, types.BaseTuple) else methods_of(type_)
    return found


def _refuse_outdated_methods(function: Any, bindings: Bindings) -> None:
    """A jitclass's methods belong to its type, so no twin can stand in for one."""
    for owner in bindings.owners:
        frozen = vars(owner).get(METHODS_VALUES) if isinstance(owner, CPUDispatcher) else None
        if frozen and (changed := frozen.changes(bindings)):
            raise CompileError(
                f"{function.__name__} uses a jitclass whose method {owner.__qualname__} reads "
                f"{changed[0]}, which has changed, and numba keeps the old value in the method: "
                "define the class again, or pass the value as an argument"
            )


@functools.lru_cache(maxsize=256)  # a pool sends its function with every task
def _restored(data: bytes) -> Any:
    return pickle.loads(data)


def _use_on_host(bindings: Bindings, context: Any) -> None:
    """Make the host code that is compiled next agree with these, in its extensions too."""
    agrees = _ledger.agrees_with(bindings)

    def is_outdated(key: tuple) -> bool:
        its_context, _, _, *flags = key
        if not flags:  # an intrinsic's, which may come from an njit function of any age
            return its_context is context.typing_context
        is_ours = type(flags[0]).__module__.startswith("numba_rt.")
        return its_context is context.typing_context and is_ours and not agrees

    _replaced_results.extend(extensions.forget_results(is_outdated))
    if not agrees:
        _replaced_results.extend(forget_users_subroutines(context))
        _ledger.clear()
    _ledger.note(bindings)


@functools.cache
def _calling_twins(pipeline: Any) -> type:
    class Pipeline(pipeline):
        def define_pipelines(self) -> list:
            (manager,) = super().define_pipelines()
            manager.add_pass_after(_CallTwins, untyped_passes.InlineInlinables)
            manager.finalize()
            return [manager]

    return Pipeline


@register_pass(mutates_CFG=False, analysis_only=False)
class _CallTwins(FunctionPass):
    _name = "numba_rt_call_twins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        state.reload_init.append(RUNTIME_GUARD)  # with which comes a guard of its own source
        function = state.func_ir
        function._definitions = ir_utils.build_definitions(function.blocks)
        loads = [(s, known_value(state, s.value)) for s in assignments(function)]
        # A helper that reads nothing may still be handed one that does.
        handed_on = _names_not_just_called(function)
        takes_all = any(s.target.name in handed_on and _has_function(v) for s, v in loads)
        for statement, value in loads:
            if (taken := following(value, always=takes_all)) is not value:
                statement.value = ir.Global("twin", taken, statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True


def _names_not_just_called(function: Any) -> set[str]:
    names: set[str] = set()
    for statement in all_statements(function):
        read, value = names_read(statement), getattr(statement, "value", None)
        if value is not None and operation_of(value) == "call":
            read.remove(value.func.name)
        names.update(read)
    return names


def _has_function(value: Any) -> bool:
    is_tuple = type(value) is tuple
    return any(map(_has_function, value)) if is_tuple else isinstance(value, CPUDispatcher)


def known_value(state: Any, value: Any) -> object:
    if isinstance(value, ir.Global | ir.FreeVar):
        return value.value
    if isinstance(value, ir.Arg):
        type_ = state.args[value.index]
        if isinstance(type_, types.Omitted):
            return type_.value if _has_function(type_.value) else None
        return getattr(type_, "dispatcher", None)
    owner = value_of(state.func_ir, value.value) if operation_of(value) == "getattr" else None
    return vars(owner).get(value.attr) if isinstance(owner, ModuleType) else None


def following(value: Any, *, always: bool = False) -> Any:
    """What host code takes in place of a large array, or of a helper that may be outdated."""
    if type(value) is tuple:
        members = tuple(following(member, always=always) for member in value)
        return value if all(map(operator.is_, members, value)) else members
    if isinstance(value, DUFunc) and _may_be_outdated(value._dispatcher):
        return _twin_ufunc(value)
    is_plain_njit = (
        type(value) is CPUDispatcher
        and value.targetoptions.get("nopython", True)
        and value._compiler.pipeline_class is compiler.Compiler
    )
    if is_plain_njit and (is_users(value.py_func) if always else _may_be_outdated(value)):
        value = _twin_of(value)
    if isinstance(value, FollowingDispatcher):
        value._refresh()  # numba reads the overloads of a first-class function unasked
    return array_snapshots.as_captured(value)


def _twin_ufunc(ufunc: Any) -> Any:
    """Its function only calls a twin, since numba gives a ufunc no pipeline of ours."""
    compiled = ufunc._dispatcher
    twin = Twin(compiled.py_func, compiled.locals, {"nopython": True, "error_model": "numpy"})
    names = ", ".join(f"x{number}" for number in range(ufunc.nin))
    function = eval(f"lambda {names}: twin({names})", {"twin": twin, "__name__": __name__})
    function.__name__ = ufunc.__name__
    signatures = declared_signatures(compiled) if ufunc._frozen else []
    return numba.vectorize(signatures, identity=ufunc.identity)(function)


def _may_be_outdated(helper: Any) -> bool:
    function = helper.py_func
    if not is_users(function):
        return False
    has_new_code = function.__code__ is not getattr(helper, "__code__", function.__code__)
    read = (binding.value for binding in Captures(function).bindings.values())
    return has_new_code or any(map(is_users_value, read))


def is_users_value(value: object) -> bool:
    is_code = isinstance(value, ModuleType) or (callable(value) and not hasattr(value, "py_func"))
    return value is not UNBOUND and not (is_code and is_library(value))


class _TwinTarget(target_extension.CPU):
    pass


class _TwinFlags(compiler.Flags):
    follows = Option(type=bool, default=True, doc="Compiled for the twin of an njit function")


class _TwinPipeline(compiler.Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.targetctx = self.state.targetctx.subtarget(target=_TwinTarget)
        self.state.flags = _TwinFlags(self.state.flags)


class _TwinCache(caching.FunctionCache):
    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        return *super()._index_key(sig, codegen), "twin"


class Twin(FollowingDispatcher):
    """It sees large arrays as the function does for which it is compiled."""

    def __init__(
        self, py_func: Callable, locals: dict | None = None, targetoptions: dict | None = None
    ) -> None:
        super().__init__(py_func, locals, targetoptions, _TwinPipeline)
        self._has_tables = False
        self._followed_for: object = None

    def _using_snapshots(self) -> contextlib.AbstractContextManager:
        return contextlib.nullcontext()

    def _switch_to(self, bindings: Bindings) -> None:
        self._has_tables = any(
            a.nbytes > array_snapshots.MAX_WATCHED_BYTES for a in bindings.arrays
        )
        self._followed_for = array_snapshots.in_use.get() if self._has_tables else None
        super()._switch_to(bindings)

    def _is_current(self) -> bool:
        agrees = not self._has_tables or self._followed_for is array_snapshots.in_use.get()
        return agrees and super()._is_current()

    def enable_caching(self) -> None:
        self._cache = _TwinCache(self.py_func)


def _twin_of(helper: Any) -> Twin:
    twins = vars(helper).setdefault("_numba_rt_twins", {})
    if Twin not in twins:
        twin = twins[Twin] = Twin(helper.py_func, helper.locals, dict(helper.targetoptions))
        if not isinstance(helper._cache, caching.NullCache):
            twin.enable_caching()
        if not helper._can_compile:
            twin._declared, twin._can_compile = declared_signatures(helper), False
    return twins[Twin]


def _jit(**options: Any) -> Callable[[Callable], Any]:
    """Compiles what an `@overload` returns."""
    return lambda function: following(numba.jit(**options)(function))


target_extension.dispatcher_registry[_TwinTarget] = Twin
target_extension.jit_registry[_TwinTarget] = _jit
