"""numba dispatchers for the CPU that follow their globals, closure variables and helpers."""

import contextlib
import functools
import pickle
import weakref
from collections.abc import Callable
from typing import Any

from numba.core import (
    caching,
    sigutils,
    types,
)
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from .. import _core
from ..errors import CompileError
from ..frontend.fingerprint import array_snapshots
from ..frontend.fingerprint.bindings import Bindings, Watcher
from ..frontend.fingerprint.compiled_state import CompiledState, device_state
from ..frontend.fingerprint.dispatchers import methods_of
from ..frontend.fingerprint.extensions import extensions, forget_users_subroutines
from ..frontend.fingerprint.pickling_by_value import dumps
from ..frontend.target.device_function import use_bindings
from ..types.classes import code_in, is_bare_named_tuple
from .cache_guards import METHODS_VALUES

_host_state = CompiledState()
# Code that was compiled from these may be running, and numba never frees it.
_replaced_results: list = []


class FollowingDispatcher(_core.WatchedCallable, CPUDispatcher):
    """Its pipeline must come from `calling_clones`, and have flags of a class of this package,
    which keep its overloads from njit's."""

    _can_compile: bool

    def __init__(
        self, py_func: Callable, locals: dict | None, targetoptions: dict | None, pipeline: type
    ) -> None:
        CPUDispatcher.__init__(self, py_func, locals, targetoptions, pipeline)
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
        arguments = tuple(sigutils.normalize_signature(signature)[0])
        if not all(map(is_bare_named_tuple, code_in(arguments))):
            self._cache = (
                caching.NullCache()
            )  # numba's key would not tell that their code has changed
        watcher = self._watcher
        use_bindings(bindings)
        _use_on_host(bindings, self.targetctx)
        try:
            return super().compile(signature)
        finally:
            if not watcher.watch.holds():  # another thread has been binding names
                for state in (_host_state, device_state):
                    state.note(bindings, is_certain=False)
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
    """And the classes, whose methods are functions too."""
    found = list(code_in(tuple(argument_types)))
    for type_ in argument_types:
        if isinstance(type_, types.Dispatcher):
            found.append(type_.dispatcher)
        found += _functions_in(type_) if isinstance(type_, types.BaseTuple) else methods_of(type_)
    return found


def _refuse_outdated_methods(function: Any, bindings: Bindings) -> None:
    """A jitclass's methods belong to its type, so no clone can stand in for one."""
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
    agrees = _host_state.agrees_with(bindings)

    def is_outdated(key: tuple) -> bool:
        its_context, _, _, *flags = key
        if not flags:  # an intrinsic's, which may come from an njit function of any age
            return its_context is context.typing_context
        is_following = type(flags[0]).__module__.startswith("numba_rt.")
        return its_context is context.typing_context and is_following and not agrees

    _replaced_results.extend(extensions.forget_results(is_outdated))
    if not agrees:
        _replaced_results.extend(forget_users_subroutines(context))
        _host_state.clear()
    _host_state.note(bindings)
