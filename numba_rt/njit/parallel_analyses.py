"""Keeps `parallel=True` from assuming that USM arrays have no effects.

numba's analyses know only `types.Array`.
"""

import copy
from typing import Any

from numba.core import ir_utils, rewrites
from numba.core.cpu import CPUContext

from ..runtime.creation import asarray
from .unwinding import has_runtime_values


@rewrites.register_rewrite("after-inference")
class _KeepLoopsApart(rewrites.Rewrite):
    """Fusion would miss that one loop's launches depend on another's."""

    def __init__(self, state: Any) -> None:
        is_parallel = isinstance(state.targetctx, CPUContext) and state.flags.auto_parallel.enabled
        if is_parallel and has_runtime_values(state):
            options = copy.copy(state.flags.auto_parallel)
            options.fusion = False
            state.flags.auto_parallel = options


def _note_view(result: str, args: list, aliases: dict, arguments: set) -> None:
    """Or a write through the view would look dead."""
    for source in args[:1]:
        ir_utils._add_alias(result, source.name, aliases, arguments)


for _module in (asarray.__module__, asarray.__module__.partition(".")[0]):
    ir_utils.alias_func_extensions[asarray.__name__, _module] = _note_view
