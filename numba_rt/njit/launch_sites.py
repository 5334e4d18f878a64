"""How a launch in compiled host code finds its program. csrc/python/launch_site.c does the rest.

The code holds no address, but a site's token. The site is among the function's guards, so it and
its programs live as long as the function and its callers do.
"""

import uuid
import weakref
from collections.abc import Callable
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from .. import _core
from ..errors import BackendError, LaunchError
from ..frontend.fingerprint.bindings import Bindings, Watcher, is_deleted, state_of
from ..frontend.fingerprint.facts import Binding, value_now
from ..program.launch import launchable_of
from ..program.program import Program

sites: weakref.WeakValueDictionary[str, "LaunchSite"] = weakref.WeakValueDictionary()


class LaunchSite(_core.LaunchSite):
    def __init__(self, name: str, token: str | None) -> None:
        self.token = token or f"{name} {uuid.uuid4().hex}"
        sites[self.token] = self

    def update(self) -> None:
        """Point to the program that a launch should run now."""
        raise NotImplementedError


class ProgramSite(LaunchSite):
    """It runs a program that has no Python kernel, such as a dpjit function's loop."""

    def __init__(self, program: Program, token: str | None = None) -> None:
        super().__init__(program.name, token)
        self.program = program

    def update(self) -> None:
        self._point_to(self.program.address, None)


class StandBySite(LaunchSite):
    """Asked after a launch has failed, it gives the address of host code that can run instead.

    `recover` takes the launch's exception, and gives that address or raises.
    """

    def __init__(
        self, name: str, recover: Callable[[BaseException], int], token: str | None = None
    ) -> None:
        super().__init__(name, token)
        self.recover = recover

    def update(self) -> None:
        self._point_to(self.recover(_core.take_error()), None)


class HostValues:
    """What numba has frozen into a compiled function's own code."""

    def __init__(self, dispatcher: Any) -> None:
        frozen = Bindings(dispatcher, enters_kernels=False)
        self._function, self._names = dispatcher.__name__, frozen.watched_names()
        self._arrays = [(array, state_of(array)) for array in frozen.watched_arrays()]

    def changes(self, read: Bindings) -> list[str]:
        """Those of the names and arrays in `read` that have other values now."""
        names = [f"'{b.name}'" for b in self._names if b.place in read.bindings and _has_changed(b)]
        return names + [
            "an array"
            for array, state in self._arrays
            if any(array is other for other in read.arrays) and state_of(array) != state
        ]

    def require_agreement(self, kernel: Any) -> None:
        """Else the function might size an array by one value, and the kernel loop by another."""
        if changed := self.changes(Bindings(kernel)):
            raise LaunchError(
                f"{self._function} and its kernel {kernel.__name__} both read {changed[0]}, which "
                f"has changed, and numba keeps the old value in {self._function}: define that "
                "function again, or make it a @dpjit function"
            )


def _has_changed(binding: Binding) -> bool:
    old, new = binding.value, value_now(binding)
    return old is not new and not is_deleted(binding) and Bindings(old).key != Bindings(new).key


class CallSite(LaunchSite):
    """Where an njit function calls a dpjit function, whose code of one moment it has linked in."""

    _NO_PROGRAM = 1  # the caller only tells it from NULL

    def __init__(self, function: Any, token: str | None = None) -> None:
        super().__init__(function.__name__, token)
        self.function, self._values = function, HostValues(function)

    def update(self) -> None:
        read = Bindings(self.function, enters_kernels=False)
        watch = Watcher(read).watch
        if changed := self._values.changes(read):
            raise LaunchError(
                f"{self.function.__name__} reads {changed[0]}, which has changed, and numba keeps "
                "the old value in the njit function that calls it: define that function again, "
                "or make it a @dpjit function"
            )
        self._point_to(self._NO_PROGRAM, watch)


class KernelSite(LaunchSite):
    """It follows its kernel's bindings."""

    def __init__(self, kernel: Any, signature: tuple, token: str | None = None) -> None:
        super().__init__(kernel.__name__, token)
        self.kernel, self.signature = kernel, signature
        self.callers: weakref.WeakSet[HostValues] = weakref.WeakSet()
        self._programs: set[Program] = set()

    def update(self) -> None:
        for caller in list(self.callers):
            caller.require_agreement(self.kernel)
        launchable: Any = launchable_of(self.kernel)
        program = launchable.program(self.signature[0], self.signature[1:])
        # None is dropped, since a thread without the GIL may be about to launch it.
        self._programs.add(program)
        self._point_to(program.address, launchable.watch_of(program))


@global_compiler_lock
def _updated_site(token: str) -> LaunchSite:
    if (site := sites.get(token)) is None:
        raise BackendError(
            f"a compiled function launches {token.rpartition(' ')[0]}, which this process cannot "
            "find: keep the function's object alive, or delete its files in __pycache__"
        )
    site.update()
    return site


_core.register_njit(find_program=_updated_site)
