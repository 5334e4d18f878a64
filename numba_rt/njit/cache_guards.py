"""What lets numba cache a function that uses the runtime.

numba's key knows only the function's own file. So the cached data holds guards, which check, as
they are unpickled, that this package and all that the function leads to are what they were. numba
takes the OSError of one that fails for a miss, and compiles again.
"""

import functools
import pickle
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from numba.core import event, rewrites, types
from numba.core.caching import IndexDataCacheFile, NullCache
from numba.core.cpu import CPUContext
from numba.core.registry import CPUDispatcher, cpu_target

from ..base.toolchain import toolchain_stamp
from ..frontend.fingerprint.compiled_state import CompiledState
from ..frontend.fingerprint.dependencies import Dependencies
from ..frontend.fingerprint.digests import fingerprint
from ..frontend.fingerprint.dispatchers import methods_of
from ..frontend.fingerprint.pickling_by_value import dumps
from ..ir.neutral import NeutralModule
from ..program.program import Program
from ..types.classes import code_in, is_bare_named_tuple
from ..types.kernels import description_of, kernel_described
from .launch_sites import CallSite, HostValues, KernelSite, ProgramSite, StandBySite, sites


class _Outdated(OSError):
    pass


def miss_if_loading() -> None:
    """For an import of a module that this package lacks. Data in numba's cache may be from a
    version that had it, and numba would pass an ImportError on to the user."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_code is IndexDataCacheFile._load_data.__code__:
            raise _Outdated
        frame = frame.f_back


class _Guard:
    def __call__(self) -> None:
        """numba calls this after it has unpickled the guard, when it is too late for a miss."""


class _RuntimeGuard(_Guard):
    def __reduce__(self) -> tuple:
        return _check_runtime, (toolchain_stamp(),)


RUNTIME_GUARD = _RuntimeGuard()


def _check_runtime(stamp: str) -> _Guard:
    if stamp != toolchain_stamp():
        raise _Outdated
    return RUNTIME_GUARD


# Launches in code that no dispatcher owns, such as a cfunc's, whose bare address may be called.
_unowned: set[_Guard] = set()


class _KernelGuard(KernelSite, _Guard):
    def __reduce__(self) -> tuple:
        if self in _unowned or not all(map(is_bare_named_tuple, code_in(self.signature))):
            return _restore_kernel_site, (None, (), self.token)  # a pickle would freeze their code
        return _restore_kernel_site, (description_of(self.kernel), self.signature, self.token)


def _restore_kernel_site(description: tuple | None, signature: tuple, token: str) -> Any:
    kernel = description and kernel_described(description)
    if kernel is None:
        raise _Outdated
    site: Any = sites.get(token) or _KernelGuard(kernel, signature, token)
    if site.kernel is not kernel:
        raise _Outdated
    return site


class _ProgramGuard(ProgramSite, _Guard):
    """Carries its program, which another process has no Python kernel to compile from."""

    def __reduce__(self) -> tuple:
        module = self.program.module
        texts = module.texts() | {"annotated_source": ""}
        stamp = toolchain_stamp() if module.faults.is_exact else None
        return _restore_program_site, (stamp, module.describe(), texts, self.token)


def _restore_program_site(stamp: str | None, description: dict, texts: dict, token: str) -> Any:
    if stamp != toolchain_stamp():
        raise _Outdated
    if site := sites.get(token):
        return site
    module = NeutralModule.from_texts(description, [], **texts)
    if not module.faults.is_exact:
        raise _Outdated
    return _ProgramGuard(Program(module.name, (), module, cache=True), token)


class _StandByGuard(StandBySite, _Guard):
    def __reduce__(self) -> tuple:
        try:
            data = dumps(self.recover)
        except (pickle.PicklingError, TypeError):
            data = None
        return _restore_stand_by_site, (data, self.token)


class _Pickled:
    """A function that is unpickled when it is first called."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    @functools.cached_property
    def _function(self) -> Any:
        return pickle.loads(self._data)

    def __call__(self, argument: object) -> Any:
        return self._function(argument)

    def __reduce__(self) -> tuple:
        return _Pickled, (self._data,)


def _restore_stand_by_site(data: bytes | None, token: str) -> Any:
    if data is None:
        raise _Outdated
    return sites.get(token) or _StandByGuard("", _Pickled(data), token)


class _CallGuard(CallSite, _Guard):
    def __reduce__(self) -> tuple:
        name, digest = self.function.__qualname__, fingerprint(self.function)
        return _restore_call_site, (name, digest, self.token)


def _restore_call_site(name: str, digest: str | None, token: str) -> Any:
    function = _function_with(name, digest)
    return sites.get(token) or _CallGuard(function, token)


class _SourceGuard(_Guard):
    """Of a function's own fingerprint, which covers its callees' too, and so is not inherited."""

    def __init__(self, dispatcher: Any, digest: str | None, launches: list[KernelSite]) -> None:
        self._name, self._digest, self._launches = dispatcher.__qualname__, digest, launches
        if launches:
            self._values = HostValues(dispatcher)
            for site in launches:
                site.callers.add(self._values)

    def __reduce__(self) -> tuple:
        return _check_source, (self._name, self._digest, self._launches)


def _check_source(name: str, digest: str | None, launches: list[KernelSite]) -> _Guard:
    return _SourceGuard(_function_with(name, digest), digest, launches)


def _function_with(name: str, digest: str | None) -> Any:
    """Which function is being loaded is not known, but numba's own key tells namesakes apart."""
    for reference in list(cpu_target.typing_context._globals):
        known = reference() if isinstance(reference, weakref.ref) else None
        is_namesake = isinstance(known, CPUDispatcher) and known.__qualname__ == name
        if digest and is_namesake and fingerprint(known) == digest:
            return known
    raise _Outdated


# An njit function keeps the callees that were compiled for an earlier one.
_njit_state = CompiledState()


METHODS_VALUES = "_numba_rt_values"
"""The attribute for what a method of a jitclass was first compiled with."""


class _GuardSources(event.Listener):
    """numba tells of a finished compilation before it writes the result to its cache."""

    def on_start(self, started: Any) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        dispatcher = ended.data["dispatcher"]
        if not isinstance(dispatcher, CPUDispatcher):
            return
        arguments = tuple(ended.data["args"])
        result = dispatcher.overloads.get(arguments)  # None after a failure
        if result and arguments and dispatcher in methods_of(arguments[0]):
            vars(dispatcher).setdefault(METHODS_VALUES, HostValues(dispatcher))
        if not (guards := _guards_of(result)):
            return
        if not isinstance(result.signature.return_type, types.Generator):  # which may outlive it
            _unowned.difference_update(guards)
        launches = [guard for guard in guards if isinstance(guard, KernelSite)]
        result.reload_init.append(_SourceGuard(dispatcher, _digest_of(dispatcher), launches))


def _guards_of(result: Any) -> set:
    """Those that a caller inherits."""
    guards = (g for g in getattr(result, "reload_init", None) or () if isinstance(g, _Guard))
    return {guard for guard in guards if not isinstance(guard, _SourceGuard)}


def _digest_of(dispatcher: Any) -> str | None:
    _njit_state.note(dependencies := Dependencies(dispatcher))
    if isinstance(dispatcher._cache, NullCache) or not _njit_state.agrees_with(dependencies):
        return None
    return fingerprint(dispatcher)


event.register("numba:compile", _GuardSources())


def _add_guard(context: Any, guard: _Guard) -> None:
    if context._codelib_stack:  # IR that is emitted only to be read has no library
        context.active_code_library._reload_init.add(guard)
        _unowned.add(guard)


def note_runtime_use(context: Any) -> None:
    _add_guard(context, RUNTIME_GUARD)


def token_of_launch(context: Any, kernel: object, program: Program) -> str:
    """`kernel` is None for a program that has none."""
    site = _ProgramGuard(program) if kernel is None else _KernelGuard(kernel, program.signature)
    _add_guard(context, site)
    return site.token


def token_of_stand_by(context: Any, name: str, recover: Callable[[BaseException], int]) -> str:
    _add_guard(context, site := _StandByGuard(name, recover))
    return site.token


def token_of_call(context: Any, function: Any) -> str:
    _add_guard(context, site := _CallGuard(function))
    return site.token


@rewrites.register_rewrite("after-inference")
class _InheritGuards(rewrites.Rewrite):
    """A function inherits its callees' guards, but numba forgets those of one from the cache."""

    def __init__(self, state: Any) -> None:
        if not isinstance(state.targetctx, CPUContext):
            return
        callees = (
            t.dispatcher for t in set(state.typemap.values()) if isinstance(t, types.Dispatcher)
        )
        for result in (result for callee in callees for result in callee.overloads.values()):
            state.reload_init.extend(_guards_of(result))
