"""Copies of tiles between global and local memory, as the simulator runs them."""

import sys
from typing import Any

import numpy as np

from ..errors import BarrierError
from .items import Group
from .memory import unset_array

NEEDS_GROUP = "its first argument is item.get_group()"
NEEDS_BOTH_MEMORIES = "one of dst and src must be in local memory, and the other in global memory"
SHAPES_DIFFER = "group_copy: dst and src have different shapes"
VIEWS_DIFFER = "group_copy: the work-items of a group pass different views"


class _Transfer:
    """A group's copy. It lands as late as it may, and until then its destination is unset."""

    def __init__(self, dst: np.ndarray, src: np.ndarray, place: str) -> None:
        self.place = place
        self._dst, self._src = dst, src
        self._tile, self._unset = src.copy(), unset_array(dst.shape, dst.dtype)
        dst[...] = self._unset

    def land(self) -> None:
        for name, view, expected in ("dst", self._dst, self._unset), ("src", self._src, self._tile):
            if view.tobytes() != expected.tobytes():
                raise RuntimeError(
                    f"the {name} of the group_copy at {self.place} was written before its wait()"
                )
        self._dst[...] = self._tile


class CopyHandle:
    """A copy that `group_copy` has started."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._number = len(group._copies)
        """The same in all work-items, since they start each copy together."""

    def wait(self) -> None:
        """Wait for the copy and for the whole group, which then sees all of the tile."""
        group = self._group
        if len(set(group._exchange(self._number))) > 1:
            raise BarrierError("the work-items of a group wait for different copies")
        if transfer := group._copies[self._number]:
            group._copies[self._number] = None
            transfer.land()


def group_copy(group: Group, dst: np.ndarray, src: np.ndarray) -> CopyHandle:
    """Start to copy `src` to `dst`, once the whole group has come here with the same two views.

    They have one shape and dtype; one is in local memory, and the other in global memory.
    Until the handle's `wait()`, neither may be written, and `dst` may not be read.
    """
    _check_types(group, dst, src)
    if len(set(group._exchange((_layout(dst), _layout(src))))) > 1:
        raise ValueError(VIEWS_DIFFER)
    if dst.shape != src.shape:
        raise ValueError(f"{SHAPES_DIFFER}, {dst.shape} and {src.shape}")
    handle = CopyHandle(group)
    # The leader is the first to go on from a meeting, so it acts for all.
    group._copies.append(_Transfer(dst, src, _callers_place()) if group.leader else None)
    return handle


def check_all_awaited(group: Group) -> None:
    """For the leader's `group`, once all work-items have returned."""
    if transfer := next(filter(None, group._copies), None):
        raise RuntimeError(f"the group_copy at {transfer.place} is never waited for")


def _check_types(group: Any, dst: Any, src: Any) -> None:
    if not isinstance(group, Group):
        raise TypeError(f"group_copy: {NEEDS_GROUP}")
    if not isinstance(dst, np.ndarray) or not isinstance(src, np.ndarray):
        raise TypeError("group_copy: dst and src must be arrays")
    if dst.dtype != src.dtype:
        raise TypeError(f"group_copy: dst holds {dst.dtype}, but src holds {src.dtype}")
    if dst.ndim != src.ndim:
        raise TypeError(f"group_copy: dst is {dst.ndim}-D, but src is {src.ndim}-D")
    if not dst.flags.writeable:
        raise TypeError("group_copy: dst is read-only")
    if _is_local(group, dst) == _is_local(group, src):
        raise TypeError(f"group_copy: {NEEDS_BOTH_MEMORIES}")


def _is_local(group: Group, view: Any) -> bool:
    while getattr(view, "base", None) is not None:
        view = view.base
    return any(view is array for array in group._local_arrays)


def _callers_place() -> str:
    frame = sys._getframe(2)
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _layout(view: np.ndarray) -> tuple:
    return view.ctypes.data, view.shape, view.strides
