"""Hands a call to the library of the arrays' device."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..backend_api.interop import ForeignArray
from ..backend_api.library import Declined
from ..runtime.array import USMArray
from ..runtime.creation import as_foreign
from ..runtime.layout import address_of, numpy_view
from .operands import arrays_in, as_scalar, mapped
from .views import new_like, view_within

WRITE_TO_FIRST = frozenset((operator.setitem, np.fill_diagonal, np.place, np.putmask))


def run(function: Callable, args: tuple, options: dict, home: USMArray) -> Any:
    """Raises Declined if there is no library, or if it would not give NumPy's answer."""
    if _core.active_capture():
        raise Declined("only operators, ufuncs, casts and reductions become kernels")
    library = home.device._driver.array_library(home.queue._native)
    given = args[0] if function in WRITE_TO_FIRST else options.get("out")
    if function in WRITE_TO_FIRST:
        args = (given, *(_apart_from(args[0], each) for each in args[1:]))
    args, options = mapped(_plain, (args, options))
    written = args[0] if function in WRITE_TO_FIRST else options.get("out")
    ours = arrays_in((args, options))
    for queue in {array.queue for array in ours}:
        queue.wait()

    def lend(value: Any) -> Any:
        return library.view(as_foreign(value), value) if isinstance(value, USMArray) else value

    def adopt(value: Any) -> Any:
        part = library.describe(value)
        return value if part is None else as_scalar(_adopted(part, value, ours, home))

    with library.in_use():
        result = mapped(adopt, library.call(function, *mapped(lend, (args, options))))
    if given is not None and written is not given:
        given[...] = written
    return given if "out" in options else result


def _apart_from(written: USMArray, value: Any) -> Any:
    overlaps = isinstance(value, USMArray) and np.may_share_memory(value._layout, written._layout)
    return value.copy() if overlaps else value


def _plain(value: Any) -> Any:
    """A copy of an array whose strides are negative or cannot be counted in items.

    With negative strides, dpnp's `where` reads outside its arrays, and much of dpnp calls it.
    """
    if not isinstance(value, USMArray):
        return value
    steps = address_of(value._layout), *value.strides
    return value.copy() if any(n < 0 or n % value.itemsize for n in steps) else value


def _adopted(
    part: ForeignArray, owner: object, operands: list[USMArray], home: USMArray
) -> USMArray:
    if not all(part.shape):
        return new_like(home, part.dtype, "C", part.shape)
    layout = numpy_view(part.address, part.shape, part.dtype, part.strides, readonly=part.readonly)
    view = view_within(layout, operands)
    return USMArray._borrowing(owner, layout, home.queue, part.usm_type) if view is None else view
