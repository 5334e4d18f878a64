"""Writing an expression to a view, as if all of it had been computed first."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.typing.arraydecl import get_array_index_type

from ...target.array_operations import Operation, array_operation
from ...target.redirects import Operand
from ..support import I64
from .code import Code
from .dtypes import are_numeric, rank_of
from .elements import Elements, View, fitted
from .overlap import Overlap

MAX_COPIED = 64
"""The most elements that are held in private memory, where an operand overlaps the result."""

_MISSHAPEN = "an operand cannot be broadcast to the shape of the array that takes the result"
_MISASSIGNED = "cannot assign to a slice from an array of another shape"
_OVERLAPPING = (
    "an operand overlaps the array that takes the result, and would need a copy of more than "
    f"{MAX_COPIED} elements; give its .copy() a name on a line before"
)

Write = Callable[[list, Any], None]


def store(target: View, source: Elements, message: str = _MISASSIGNED) -> None:
    """Raises ValueError with the message unless the source broadcasts to the target."""
    cast = source.cast(target.code, target.type.dtype)
    _write_all(target, fitted(target.code, cast, target.shape, message), target.set)


def update(target: View, operand: Elements, updated: Callable[[Any, Any], Any]) -> None:
    """Each element is loaded, `updated` with the operand's, and stored at the same address."""

    def write(index: list, value: Any) -> None:
        pointer = target.pointer(index)
        target.store(updated(target.load(pointer), value), pointer)

    _write_all(target, fitted(target.code, operand, target.shape, _MISSHAPEN), write)


def _write_all(target: View, source: Elements, write: Write) -> None:
    code, builder = target.code, target.code.builder

    def directly() -> None:
        with code.loops(target.shape) as index:
            write(index, source.at(index))

    if not target.shape or not (source.aligned or source.scattered):
        return directly()
    size, function = code.size(target.shape), builder.function
    looking, meeting, buffered, ordered, direct, done = (
        function.append_basic_block(name)
        for name in ("looking", "meeting", "buffered", "ordered", "direct", "done")
    )
    builder.cbranch(code.is_short(size), buffered, looking)  # registers cost nothing
    builder.position_at_end(looking)
    overlap = Overlap(target, source)
    builder.cbranch(overlap.may_matter, meeting, direct)
    builder.position_at_end(meeting)
    builder.cbranch(code.less(I64(MAX_COPIED), size), ordered, buffered)
    for block, emit in (
        (buffered, lambda: _through_buffer(target, source, write)),
        (ordered, lambda: overlap.in_order(lambda i: write(i, source.at(i)), _OVERLAPPING)),
        (direct, directly),
    ):
        builder.position_at_end(block)
        emit()
        builder.branch(done)
    builder.position_at_end(done)
    return None


def _through_buffer(target: View, source: Elements, write: Write) -> None:
    code, builder = target.code, target.code.builder
    element = code.context.get_data_type(source.dtype)
    with builder.goto_entry_block():  # numba's `alloca_once` would fill it
        memory = builder.alloca(ir.ArrayType(element, MAX_COPIED))
    type_ = types.Array(source.dtype, len(target.shape), "C")
    buffer = replace(target, type=type_, data=cgutils.gep_inbounds(builder, memory, 0, 0))
    source.copy_to(buffer)
    with code.loops(target.shape) as index:
        write(index, buffer.get(index))


def require_writable(target: types.Type, rank: int) -> None:
    """For an operand of that rank."""
    if not isinstance(target, types.Array):
        raise TypingError("in a kernel, out= is one array")
    if not target.mutable:
        raise TypingError("this line writes to a read-only array")
    if rank > target.ndim:
        raise TypingError(f"{_MISSHAPEN}: it has more dimensions")


def with_out(operation: Operation, out: Operand | None) -> Operation:
    if out is None:
        return operation
    require_writable(out.type, rank_of(operation.result))

    def build(code: Code, array: Any, *operands: Any) -> Any:
        store(View.of(code, out.type, array), operation.build(code, *operands), _MISSHAPEN)
        return array

    plain = [out, *operation.plain]
    return Operation(out.type, build, operation.read, plain, is_lazy=False, writes=True)


def assign(code: Code, given: tuple, array: Any, index: Any, source: Elements) -> Any:
    """`array[index] = source`, for a basic index. `given` has the types of the first two."""
    part = get_array_index_type(*given).result
    if isinstance(part, types.Array):
        view = code.context.get_function(operator.getitem, part(*given))(
            code.builder, [array, index]
        )
        store(View.of(code, part, view), source)
    else:
        assignment = code.context.get_function(operator.setitem, types.none(*given, source.dtype))
        assignment(code.builder, [array, index, source.at([])])
    return code.context.get_dummy_value()


@array_operation(operator.setitem)
def _assignment(array: Any, index: Any, value: Any) -> Operation | None:
    if not all(operand and isinstance(operand.type, types.Array) for operand in (array, value)):
        return None
    if index is None or not are_numeric(array, value):
        return None
    part = get_array_index_type(array.type, index.type)
    if not part or part.advanced or not isinstance(part.result, types.Array):
        return None
    return Operation(
        types.none,
        lambda code, *operands: assign(code, (array.type, index.type), *operands),
        [value],
        [array, index],
        is_lazy=False,
        writes=True,
    )
