"""A kernel's programs under one state of its globals, closure variables and helpers."""

import dataclasses
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import types
from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..backend_api.compiler import LaneLayout
from ..errors import CompileError
from ..frontend.fingerprint.array_snapshots import Snapshots
from ..frontend.fingerprint.bindings import Bindings, Watcher
from ..frontend.fingerprint.compiled_state import device_state
from ..frontend.target.device_function import use_bindings
from ..ir.analysis.ranges.launches import Launch
from ..program.program import Program

_KEPT_VERSIONS = 8


@dataclasses.dataclass(eq=False)
class Version:
    """The `Origin` of its programs, so that what holds one never gets code of other bindings."""

    versions: "Versions"
    programs: dict[tuple, Program] = dataclasses.field(default_factory=dict)

    @global_compiler_lock
    def program(self, item: types.Type, argument_types: tuple) -> Program:
        if program := self.programs.get((item, *argument_types)):
            return program
        self._require_current("for arrays of another layout")
        return self.versions.specialiser.program(item, argument_types)

    def slow_lines(self, signature: tuple, lanes: LaneLayout, suits: Sequence[Launch]) -> Any:
        self._require_current("for a report")
        return self.versions.specialiser.slow_lines(signature, lanes, suits)

    def _require_current(self, purpose: str) -> None:
        if self.versions.current() is not self:
            raise CompileError(
                f"{self.versions.kernel.__name__} would have to be compiled again {purpose}, but a "
                "global or a helper that it reads has changed: bind, capture or inspect it anew"
            )


class Versions:
    """The last few that were used, and any held elsewhere. It needs the compiler's lock.

    `specialiser` compiles for the present bindings, and `on_change` is called when those change.
    They are the bindings of the kernel, and of the classes and functions that it is `passed`.
    """

    def __init__(
        self, kernel: Any, specialiser: Any, on_change: Callable[[], None], passed: tuple
    ) -> None:
        self._roots = kernel, *passed
        self.kernel, self.specialiser, self._on_change = kernel, specialiser, on_change
        self._by_key: weakref.WeakValueDictionary[tuple, Version] = weakref.WeakValueDictionary()
        self._recent: list[Version] = []
        self._current = Version(self)
        self._snapshots = Snapshots()
        self._watcher: Any = None

    @property
    def watch(self) -> _core.Watch:
        """While it holds, `current` gives what it last gave."""
        return self._watcher.watch

    def current(self) -> Version:
        if not self._watcher or not (self.watch.holds() or self._watcher.outlives_deletions()):
            with self._snapshots.used():
                self._follow(Bindings(*self._roots))
        return self._current

    def program(self, signature: tuple) -> Program:
        if program := self.current().programs.get(signature):
            return program
        with self._snapshots.used():
            return self._compile(signature)

    def _compile(self, signature: tuple) -> Program:
        bindings = Bindings(*self._roots)  # what no watch covers, such as a list, may have changed
        if not self._watcher.outlives_deletions():
            self._follow(bindings)
        version, watcher, watch = self._current, self._watcher, self.watch
        if signature in version.programs:
            return version.programs[signature]
        use_bindings(bindings)
        try:
            program = self.specialiser.new_program(signature)
        finally:
            if not (is_certain := watch.holds()):  # another thread has been binding names
                device_state.note(bindings, is_certain=False)
                watcher.expire()
        program.origin = version
        if is_certain:
            version.programs[signature] = program
            if bindings.implementations:  # an extension may have noted something, say in a list
                key = Bindings(*self._roots).key
                if watch.holds():
                    self._by_key.pop(bindings.key, None)
                    self._by_key[key] = version
        return program

    def _follow(self, bindings: Bindings) -> None:
        earlier, self._watcher = self._watcher, Watcher(bindings)
        if earlier:
            earlier.expire()
        self._snapshots.keep_only(bindings.arrays)
        self._current = self._by_key.setdefault(bindings.key, Version(self))
        others = [version for version in self._recent if version is not self._current]
        self._recent = [self._current, *others][:_KEPT_VERSIONS]
        self._on_change()
