"""Several elements at a time, for a CPU's radix sort.

A core may hold back every load until it knows where all earlier stores go. Here those places come
from memory, so one element at a time would wait for the last. A batch does its loads first.
"""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

from .elements import read_element, value_type, write_element

BATCH = 8


@intrinsic
def load_batch(typing_context: Any, array: Any, start: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        indices = (builder.add(args[1], cgutils.intp_t(i)) for i in range(BATCH))
        values = [read_element(context, builder, array, [args[0], i]) for i in indices]
        return context.make_tuple(builder, signature.return_type, values)

    return types.UniTuple(value_type(array.dtype), BATCH)(array, types.int64), lower


@intrinsic
def claim_places(typing_context: Any, places: Any, digits: Any) -> Any:
    """For each digit in turn, its entry of `places`, which then grows by one."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        claimed = []
        for digit in cgutils.unpack_tuple(builder, args[1], BATCH):
            entry = [args[0], builder.zext(digit, cgutils.intp_t)]
            claimed.append(place := read_element(context, builder, places, entry))
            write_element(context, builder, places, entry, builder.add(place, place.type(1)))
        return context.make_tuple(builder, signature.return_type, claimed)

    return types.UniTuple(places.dtype, BATCH)(places, digits), lower


@intrinsic
def store_batch(typing_context: Any, array: Any, places: Any, values: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        batches = (cgutils.unpack_tuple(builder, batch, BATCH) for batch in args[1:])
        for place, value in zip(*batches, strict=True):
            write_element(context, builder, array, [args[0], place], value)
        return context.get_dummy_value()

    return types.none(array, places, values), lower
