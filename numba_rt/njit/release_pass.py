"""Decides which functions release what they hold, and at which point of numba's pipeline."""

from typing import Any

from numba.core import event, rewrites
from numba.core.cpu import CPUContext
from numba.core.typed_passes import IRLegalization
from numba.core.untyped_passes import TranslateByteCode

from .generators import own_frame
from .parallel_failures import pass_on_failures
from .unwinding import has_runtime_values, release_on_failure

_PASSES = "numba:run_pass"
# The pass that is waited for, and one that starts another compilation after a failure.
_ENDS = (IRLegalization.name(), TranslateByteCode.name())


def _add_releases(state: Any) -> None:
    # With longer lifetimes, numba forgets the variables that are no longer needed at a `yield`.
    if state.func_ir.is_generator:
        state.flags.dbg_extend_lifetimes = False
    if state.flags.auto_parallel.enabled:
        pass_on_failures(state)
    release_on_failure(state)
    if state.func_ir.is_generator:
        own_frame(state)


class _AfterParallelPasses(event.Listener):
    """Those need the IR without markers, and no rewrite runs after them.

    It is told of every pass that follows its own, of which those of callees are nested deeper.
    """

    def __init__(self, state: Any) -> None:
        self._state, self._depth = state, 1

    def on_start(self, started: event.Event) -> None:
        name = started.data["name"].partition(" ")[0]
        if self._depth < 0 or (self._depth == 0 and name in _ENDS):
            event.unregister(_PASSES, self)
            if self._depth == 0 and name == IRLegalization.name():
                _add_releases(self._state)
        self._depth += 1

    def on_end(self, ended: event.Event) -> None:
        self._depth -= 1


@rewrites.register_rewrite("after-inference")
class _Release(rewrites.Rewrite):
    def __init__(self, state: Any) -> None:
        if (
            isinstance(state.targetctx, CPUContext)
            and state.flags.nrt
            and has_runtime_values(state)
        ):
            if state.flags.auto_parallel.enabled:
                event.register(_PASSES, _AfterParallelPasses(state))
            else:
                _add_releases(state)
