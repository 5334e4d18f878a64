"""Index arrays and masks on a device.

A library may wrap an index that is out of bounds, order the axes in its own way, and let any of
the values for one element win. So it is given only checked indices of the leading axes.
"""

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from ..backend_api.library import Declined
from ..runtime.array import USMArray
from ..runtime.creation import asarray, view_of
from . import with_library
from .operands import arrays_in, as_array, uploaded
from .views import as_words, check_writable, from_words, moved_axes


def gathered(array: USMArray, key: Any, *value: Any) -> tuple:
    """The arguments of a subscript, with the key as a tuple, and all arrays beside `array`."""
    if isinstance(key, str) or (isinstance(key, list) and key and isinstance(key[0], str)):
        return array, key, *value
    return array, key_beside(array, key), *(_value_beside(array, each) for each in value)


def key_beside(array: USMArray, key: Any) -> tuple:
    return tuple(_part_beside(array, part) for part in (key if isinstance(key, tuple) else (key,)))


def _part_beside(array: USMArray, part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    if not isinstance(part, USMArray) and arrays_in(part):
        part = uploaded(part, array)
    if not isinstance(part, USMArray):
        is_empty_list = isinstance(part, list | tuple | range) and not np.size(part)
        part = np.asarray(part, np.intp if is_empty_list else None)
    if part.dtype.kind not in "biu":
        raise IndexError(
            "a USMArray is indexed with integers, slices, None, ... and arrays of integers or "
            f"booleans, not with {part.dtype}"
        )
    if part.dtype.kind != "b" and not part.ndim:
        return operator.index(part)
    return part if isinstance(part, USMArray) else as_array(asarray(part), array)


def _value_beside(array: USMArray, value: Any) -> Any:
    if isinstance(value, list | tuple) and arrays_in(value):
        return uploaded(value, array)
    source = view_of(value)
    return as_array(np.array(value, array.dtype) if source is None else source, array)


@dataclass
class _Selection:
    view: USMArray
    """With the indexed axes first."""
    indices: tuple[USMArray, ...]
    """One mask, or an array in bounds for each of those axes."""
    rank: int
    """The number of axes that the indices give the result."""
    place: int
    """Where NumPy puts those axes."""


def _is_mask(part: Any) -> bool:
    return isinstance(part, USMArray) and part.dtype == bool


def _axis_count(part: Any) -> int:
    return part.ndim if _is_mask(part) else int(part is not None and part is not Ellipsis)


def _selection(array: USMArray, key: tuple) -> _Selection:
    if _core.active_capture():
        raise Declined("its indices are checked, or its elements counted, on the host")
    spare = array.ndim - sum(map(_axis_count, key))
    if spare < 0:
        raise IndexError(
            f"too many indices for array: array is {array.ndim}-dimensional, "
            f"but {array.ndim - spare} were indexed"
        )
    is_advanced = [isinstance(part, USMArray | int) for part in key]
    first, count = is_advanced.index(True), sum(is_advanced)
    is_alone = len(arrays_in(key)) == 1
    basic: list[Any] = []
    indices: dict[int, USMArray] = {}  # by the view's axis
    axis = at = place = 0  # of the array, and of the view
    for number, part in enumerate(key):
        place = at if number == first else place
        covered = spare if part is Ellipsis else _axis_count(part)
        if not isinstance(part, USMArray):
            basic.append(part)
            at += 1 if part is None else covered * (not isinstance(part, int))
        elif _is_mask(part):
            _check_mask(part, array.shape, axis)
            basic += [slice(None)] * covered or [None]
            mask: Any = np.atleast_1d(part)
            indices |= enumerate([mask] * mask.ndim if is_alone else mask.nonzero(), at)
            at += mask.ndim
        else:
            basic.append(slice(None))
            indices[at] = _in_bounds(part, array.shape[axis], axis)
            at += 1
        axis += covered
    view = moved_axes(array[tuple(basic)], tuple(indices), range(len(indices)))
    chosen = tuple(indices.values())
    if _is_mask(chosen[0]):
        chosen, rank = chosen[:1], 1
    else:
        chosen = _broadcast(chosen)
        rank = chosen[0].ndim
    return _Selection(view, chosen, rank, place if all(is_advanced[first : first + count]) else 0)


def _check_mask(mask: USMArray, shape: tuple[int, ...], first: int) -> None:
    for axis, extent in enumerate(mask.shape, first):
        if extent != shape[axis]:
            raise IndexError(
                f"boolean index did not match indexed array along axis {axis}; size of axis is "
                f"{shape[axis]} but size of corresponding boolean axis is {extent}"
            )


def _in_bounds(index: USMArray, extent: int, axis: int) -> USMArray:
    index = index.astype(np.intp, copy=False)
    if not index.size:
        return index
    low, high = int(index.min()), int(index.max())
    if low < -extent or high >= extent:
        bad = low if low < -extent else high
        raise IndexError(f"index {bad} is out of bounds for axis {axis} with size {extent}")
    return index % extent if low < 0 else index


def _broadcast(indices: tuple) -> tuple:
    try:
        return np.broadcast_arrays(*indices)
    except ValueError:
        shapes = " ".join(str(index.shape) for index in indices)
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
        ) from None


def read(array: USMArray, key: tuple) -> USMArray:
    chosen = _selection(array, key)
    words = with_library.run(operator.getitem, (as_words(chosen.view), chosen.indices), {}, array)
    leading = range(chosen.rank)
    return moved_axes(from_words(words, array.dtype), leading, [chosen.place + n for n in leading])


def write(array: USMArray, key: tuple, value: USMArray) -> None:
    check_writable(array, "assignment destination")
    chosen = _selection(array, key)
    view, indices, first = chosen.view, chosen.indices, chosen.indices[0]
    rest = view.shape[first.ndim if _is_mask(first) else len(indices) :]
    value = value.astype(array.dtype, copy=np.may_share_memory(value, array))
    indices = tuple(x.copy() if np.may_share_memory(x, array) else x for x in indices)
    if value.size == 1:
        value = value.reshape(())
    else:
        leading = (int(np.count_nonzero(first)),) if _is_mask(first) else first.shape
        value = _spread_over(value, leading, rest, chosen.place)
        if value.size and not _is_mask(first):
            indices, value = _last_of_each(view, indices, value.reshape(-1, *rest))
    if value.size and view.size and first.size:
        with_library.run(operator.setitem, (as_words(view), indices, as_words(value)), {}, array)


def _spread_over(value: USMArray, leading: tuple, rest: tuple, place: int) -> Any:
    """`value` with an element for each that is assigned, and the indexed axes first."""
    shape = rest[:place] + leading + rest[place:]
    while value.ndim > len(shape) and len(value) == 1:
        value = value[0, ...]
    try:
        spread = np.broadcast_to(value, shape)
    except ValueError:
        raise ValueError(
            f"shape mismatch: value array of shape {value.shape} could not be broadcast to "
            f"indexing result of shape {shape}"
        ) from None
    return np.moveaxis(spread, range(place, place + len(leading)), range(len(leading)))


def _last_of_each(view: USMArray, indices: tuple, values: USMArray) -> tuple[tuple, USMArray]:
    """Without the values that a later one for the same element would replace."""
    indices = tuple(index.ravel() for index in indices)
    linear = indices[0]
    for index, extent in zip(indices[1:], view.shape[1:], strict=False):
        linear = linear * extent + index
    order = np.argsort(linear, stable=True)
    rising, is_last = _taken(linear, order), np.ones_like(order, bool)
    is_last[:-1] = rising[:-1] != rising[1:]
    if is_last.all():
        return indices, values
    kept = order[is_last]
    return tuple(_taken(index, kept) for index in indices), values[kept]


def _taken(array: USMArray, index: Any) -> USMArray:
    return with_library.run(operator.getitem, (array, (index,)), {}, array)


def places(array: USMArray, key: tuple) -> USMArray:
    """For each element of `array[key]`, its place in `array.ravel()`."""
    if array.ndim == 1 and len(key) == 1 and arrays_in(key) and not _is_mask(key[0]):
        return (
            key[0].astype(np.intp) if _core.active_capture() else _in_bounds(key[0], len(array), 0)
        )
    return uploaded(np.arange(math.prod(array.shape)).reshape(array.shape), array)[key]
