"""Reading through an index array, as in `points[corners]`."""

import operator
from typing import Any

from numba.core import types
from numba.core.errors import TypingError

from ...target.array_operations import Operation, array_operation
from ..checked_indices import checked_offset
from .code import Code
from .dtypes import are_numeric
from .elements import Elements, View


@array_operation(operator.getitem)
def _gather(array: Any, index: Any) -> Operation | None:
    if not array or not index or not isinstance(array.type, types.Array):
        return None
    parts = list(index.type) if isinstance(index.type, types.BaseTuple) else [index.type]
    arrays = [part for part in parts if isinstance(part, types.Array) and part.ndim]
    if not arrays:
        return None
    if any(part.dtype == types.boolean for part in arrays):
        raise TypingError(
            "a mask selects a number of elements that is not known at the launch; "
            "write np.where(mask, a, other), or a loop"
        )
    is_plain = isinstance(index.type, types.Array) and isinstance(index.type.dtype, types.Integer)
    if not is_plain or not array.type.ndim or not are_numeric(array):
        raise TypingError(
            "in a kernel, an index array holds integers and is the only index of an array of "
            "numbers; write a[i][indices] for a[i, indices]"
        )
    rank = index.type.ndim

    def build(code: Code, value: Any, indices: Elements) -> Elements:
        source = View.of(code, array.type, value).elements()

        def at(place: list) -> Any:
            given = indices.dtype, indices.at(place[:rank]), source.shape[0]
            row = checked_offset(code.context, code.builder, *given, 0, is_named=False)
            return source.at([row, *place[rank:]])

        code.often_short(indices.shape)
        return Elements.derived(source.dtype, indices.shape + source.shape[1:], at, source, indices)

    result = types.Array(array.type.dtype, rank + array.type.ndim - 1, "C")
    return Operation(result, build, [index], [array])
