"""How a notebook shows an array. Of a large one, only the corners leave the device."""

import math
from typing import Any

import numpy as np

from .. import _core
from ..base import html

_WHOLE = 20  # the longest axis that is never cut
_EDGE = 5
_MAX_ELEMENTS = 20_000


def html_of(array: Any) -> str:
    """It waits for no kernel."""
    heading = (
        f"USMArray of {array.dtype}, shape {array.shape}, "
        f"in {array.usm_type} memory of {array.device.name}"
    )
    if not array.queue.is_idle() or _core.active_capture():
        return html.paragraph(f"{heading}. Its queue is busy: call to_numpy() to wait for it.")
    if array.ndim in (1, 2) and array.size:
        return html.paragraph(heading) + _table(array)
    edge = 2
    if math.prod(min(extent, 2 * edge + 1) for extent in array.shape) > _MAX_ELEMENTS:
        return html.paragraph(heading)
    if array.size <= _WHOLE**2:
        text = np.array2string(array.to_numpy(), separator=", ")
    else:
        corners = _corners(array, edge, whole=2 * edge + 1)
        text = np.array2string(corners, separator=", ", threshold=0, edgeitems=edge)
    return html.paragraph(heading) + html.preformatted(text)


def _corners(array: Any, edge: int, whole: int, axis: int = 0) -> np.ndarray:
    """Each longer axis keeps `edge` elements at either end, and one between them for the gap."""
    if axis == array.ndim:
        return array.to_numpy()
    if array.shape[axis] <= whole:
        return _corners(array, edge, whole, axis + 1)
    ends = (array[(slice(None),) * axis + (end,)] for end in (np.s_[: edge + 1], np.s_[-edge:]))
    return np.concatenate([_corners(end, edge, whole, axis + 1) for end in ends], axis)


def _labels(extent: int) -> list[str]:
    if extent <= _WHOLE:
        return list(map(str, range(extent)))
    return [*map(str, range(_EDGE)), "…", *map(str, range(extent - _EDGE, extent))]


def _table(array: Any) -> str:
    rows = _labels(len(array)) if array.ndim == 2 else [""]
    columns = _labels(array.shape[-1])
    values = np.atleast_2d(_corners(array, _EDGE, _WHOLE))

    def cell(i: int, j: int) -> str:
        if "…" in (rows[i], columns[j]):
            return "…"
        return np.array2string(values[i, j, ...], separator=", ")

    cells = ([row, *(cell(i, j) for j in range(len(columns)))] for i, row in enumerate(rows))
    return html.table(["", *columns], cells)
