"""Whether two candidates have computed the same."""

import numpy as np

from ...base.dtypes import is_half

_HALF_TOLERANCE = 2.0**-5


def first_difference(ours: np.ndarray, theirs: np.ndarray, rtol: float | None) -> str | None:
    """Where they differ, in words. Floats may be sums in another order, so each may be off by
    `rtol` of the array's largest finite magnitude."""
    if ours.dtype.names:
        found = (first_difference(ours[name], theirs[name], rtol) for name in ours.dtype.names)
        return next(filter(None, found), None)
    if ours.tobytes() == theirs.tobytes():
        return None
    differs = ~_are_close(ours, theirs, rtol) if _is_inexact(ours.dtype) else ours != theirs
    if not differs.any():
        return None
    position = tuple(map(int, np.unravel_index(np.argmax(differs), differs.shape)))
    return f"at {list(position)}: {ours[position]} against {theirs[position]}"


def _is_inexact(dtype: np.dtype) -> bool:
    return dtype.kind in "fc" or is_half(dtype)


def _are_close(ours: np.ndarray, theirs: np.ndarray, rtol: float | None) -> np.ndarray:
    if is_half(ours.dtype):
        rtol = _HALF_TOLERANCE if rtol is None else rtol
        ours, theirs = ours.astype(np.float32), theirs.astype(np.float32)
    elif rtol is None:
        rtol = float(np.finfo(ours.dtype).eps) ** 0.5
    with np.errstate(all="ignore"):
        largest = np.abs(theirs).max(where=np.isfinite(theirs), initial=0)
        return np.isclose(ours, theirs, rtol=0, atol=rtol * largest, equal_nan=True)
