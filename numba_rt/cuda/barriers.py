"""`syncthreads`, its forms that count, and the fences."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ..frontend.builtins.atomics import atomic
from ..frontend.builtins.support import I32, I64, VOID, call_builtin, line_code
from ..ir import builtins
from ..kernel_api import MemoryOrder, MemoryScope
from .device_names import device_only


def _missed(builder: Any) -> Any:
    return I32(line_code(builder) | builtins.MISSED_BARRIER)


def emit_barrier(builder: Any) -> None:
    call_builtin(builder, builtins.BARRIER, VOID, _missed(builder), attribute="convergent")


@intrinsic
def _syncthreads(typing_context: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_barrier(builder)
        return context.get_dummy_value()

    return types.none(), lower


@device_only(_syncthreads)
def syncthreads() -> None:
    """Wait for the block's other threads, whose writes are then visible."""


def _counting(counts_false: bool, finish: Callable[[Any, Any], Any]) -> Any:
    """The threads that have not returned are counted."""

    def typer(typing_context: Any, predicate: Any) -> Any:
        if not isinstance(predicate, types.Integer | types.Boolean):
            raise TypingError("its predicate is an integer or a boolean")

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            counts = builder.not_(args[0]) if counts_false else args[0]
            operands = _missed(builder), counts
            count = call_builtin(
                builder, builtins.BARRIER_COUNT, I32, *operands, attribute="convergent"
            )
            return builder.zext(finish(builder, count), I32)

        return types.int32(types.boolean), lower

    return intrinsic(typer)


@device_only(_counting(False, lambda builder, count: count))
def syncthreads_count(predicate: Any) -> Any:
    """`syncthreads`, which gives the number of threads whose predicate is true."""


@device_only(_counting(True, cgutils.is_null))
def syncthreads_and(predicate: Any) -> Any:
    """`syncthreads`, which gives 1 if the predicate is true in all threads, and else 0."""


@device_only(_counting(False, cgutils.is_not_null))
def syncthreads_or(predicate: Any) -> Any:
    """`syncthreads`, which gives 1 if the predicate is true in any thread, and else 0."""


def _fence(scope: MemoryScope) -> Any:
    def typer(typing_context: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            atomic(builder, "fence", VOID, [I64(int(MemoryOrder.SEQ_CST)), I64(int(scope))])
            return context.get_dummy_value()

        return types.none(), lower

    return intrinsic(typer)


@device_only(_fence(MemoryScope.WORK_GROUP))
def threadfence_block() -> None:
    """The block's other threads see this one's earlier writes before its later ones."""


@device_only(_fence(MemoryScope.DEVICE))
def threadfence() -> None:
    """All threads see this one's earlier writes before its later ones."""


@device_only(_fence(MemoryScope.SYSTEM))
def threadfence_system() -> None:
    """Like `threadfence`, for the host too."""
