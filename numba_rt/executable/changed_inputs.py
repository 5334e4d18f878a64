"""Notices memory that changes during a capture, after a captured operation has used it.

Another library's writes happen at once, and the captured operations only in a run. So these would
see the last values, where outside a capture they see those of their moment.
"""

import hashlib
from typing import NamedTuple

from .. import _core
from ..errors import CaptureError
from ..runtime.array import USMArray
from .parameters import Window, root_owner


class _Use(NamedTuple):
    array: USMArray
    what: str
    digest: bytes


class Inputs:
    def __init__(self) -> None:
        self._uses: dict[Window, _Use] = {}

    def note(self, array: USMArray, what: str, *, is_source: bool = False) -> None:
        """`is_source` is for that of a copy, which is read whole whatever memory it is in."""
        is_hosts = array.usm_type != "device" or (is_source and array._is_host_readable())
        if not array.size or not (is_hosts or root_owner(array) is not None):
            return
        if (use := self._uses.get(key := Window.of(array, 0))) is None:
            self._uses[key] = _Use(array, what, _digest(array))
        elif is_hosts or is_source:  # a kernel's device memory is not fetched for each launch
            _check(use)

    def check(self) -> None:
        for use in self._uses.values():
            _check(use)


def _check(use: _Use) -> None:
    if _digest(use.array) != use.digest:
        raise CaptureError(
            f"{use.what}, an array of shape {use.array.shape}, was changed later in the capture. "
            "A recorded operation uses its arrays when the Executable runs, so it would not see "
            "the values that it was given. Pass it a .copy(), or make the change outside the "
            "`with` block."
        )


def _digest(array: USMArray) -> bytes:
    raw = array._view(array._layout.view(f"V{array.itemsize}"))  # with a record's padding
    active = _core.swap_capture(None)
    try:
        values = raw._host_view() if raw._is_host_readable() else raw.to_numpy()
    finally:
        _core.swap_capture(active)
    return hashlib.sha256(values.ravel("K").view("u1").data).digest()
