"""`copy` and `to_device` in compiled host code."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic, overload

from ..runtime.copying import copy, to_device
from ..runtime.creation import empty
from ..types.arrays import is_array
from ..types.handles import event_type
from .arrays import check_sides, copy_and_wait, held_type
from .context import RTContext
from .event_lists import check_events, event_handles, takes_events

takes_events(copy, 2, "depends_on")


@intrinsic
def _start(typing_context: Any, dst: Any, src: Any, events: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        runtime = RTContext(context)
        with event_handles(context, builder, events, args[2]) as dependencies:
            handle = runtime.transfer(builder, dst, args[0], src, args[1], *dependencies)
        return runtime.event_value(builder, handle)

    dst, src = held_type(dst), held_type(src)
    check_sides(dst, src)
    check_events(events)
    return event_type(dst, src, events), lower


@overload(copy, strict=False)
def _copy(dst: Any, src: Any, depends_on: Any = ()) -> Any:
    if is_array(dst) and isinstance(src, types.Number | types.Boolean):
        return lambda dst, src, depends_on=(): _start(dst, np.full((), src, dst.dtype), depends_on)
    return lambda dst, src, depends_on=(): _start(dst, src, depends_on)


@overload(to_device, strict=False, prefer_literal=True)
def _to_device(array: Any, device: Any = None, queue: Any = None, usm_type: Any = None) -> Any:
    def move(array: Any, device: Any = None, queue: Any = None, usm_type: Any = None) -> Any:
        result = empty(
            array.shape, array.dtype, order=order, usm_type=usm_type, device=device, queue=queue
        )
        copy_and_wait(result, array)
        return result

    order = "F" if getattr(array, "layout", None) == "F" else "C"
    return move if is_array(array) else None
