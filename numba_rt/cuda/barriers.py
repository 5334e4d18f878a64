"""`syncthreads`, its forms that count, and the fences."""

from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ..frontend.builtins.atomics import atomic, relaxed
from ..frontend.builtins.local_arrays import declare_local
from ..frontend.builtins.support import I32, I64, VOID, call_builtin, line_code
from ..ir import builtins
from ..kernel_api import MemoryOrder, MemoryScope
from .device_names import device_only

_COUNTER = types.Array(types.int32, 1, "C")


def emit_barrier(builder: Any) -> None:
    code = I32(line_code(builder) | builtins.MISSED_BARRIER)
    call_builtin(builder, builtins.BARRIER, VOID, code, attribute="convergent")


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
    """The threads that have not returned add to a shared counter."""

    def typer(typing_context: Any, predicate: Any) -> Any:
        if not isinstance(predicate, types.Integer | types.Boolean):
            raise TypingError("its predicate is an integer or a boolean")

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            cell = declare_local(context, builder, _COUNTER, [I64(1)], is_static=True)
            counter = relaxed(builder, context.make_array(_COUNTER)(context, builder, cell).data)
            atomic(builder, "store", VOID, counter, I32(0))
            emit_barrier(builder)
            counts = builder.not_(args[0]) if counts_false else args[0]
            atomic(builder, "add", I32, counter, builder.zext(counts, I32))
            emit_barrier(builder)
            count = atomic(builder, "load", I32, counter)
            emit_barrier(builder)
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
