"""Runs a kernel as plain Python, one work-item at a time, so that a debugger works."""

import copy
import dataclasses
import functools
import inspect
import itertools
import operator
import sys
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import ArgumentError, BarrierError
from .group_copies import check_all_awaited
from .index_spaces import NdRange, Range
from .items import Group, Item, NdItem
from .memory import LocalAccessor, group_array, unset_array


def call_kernel(kernel_fn: Any, index_range: Any, /, *args: Any, **kwargs: Any) -> None:
    """Simulate a launch of a kernel or a plain function, on anything that Python can index.

    Work-items run in row-major order, group by group, each as far as its next barrier.
    Arithmetic is Python's and NumPy's.
    """
    function = getattr(kernel_fn, "py_func", kernel_fn)
    if not callable(function):
        raise ArgumentError(f"{kernel_fn!r} is neither a kernel nor a function")
    try:
        inspect.signature(function).bind("the work-item", *args, **kwargs)
    except TypeError as error:
        raise ArgumentError(f"{function.__name__}: {error}") from None

    def with_arguments(local_array: Callable[[LocalAccessor], Any]) -> Callable[[Any], None]:
        given = _resolved(args, local_array)
        named = {name: _resolved(value, local_array) for name, value in kwargs.items()}
        return lambda item: _run_item(function, item, given, named)

    if not isinstance(index_range, NdRange):
        extents, run = Range(index_range), with_arguments(_refuse_local_memory)
        for index in itertools.product(*map(range, extents)):
            run(Item(extents, index))
        return
    counts = tuple(map(operator.floordiv, index_range.global_range, index_range.local_range))
    for index in itertools.product(*map(range, counts)):
        local_arrays: list[np.ndarray] = []
        run = with_arguments(functools.partial(_new_local_array, local_arrays))
        items = _items_of(index_range, counts, index, local_arrays)
        _run_group([_Fibre(run, item) for item in items])
        check_all_awaited(items[0].get_group())


def _new_local_array(made: list[np.ndarray], accessor: LocalAccessor) -> np.ndarray:
    made.append(unset_array(accessor.shape, accessor.dtype))
    return made[-1]


def _refuse_local_memory(accessor: LocalAccessor) -> None:
    raise ArgumentError("a LocalAccessor needs work-groups: launch with an NdRange")


def _resolved(value: Any, local_array: Callable[[LocalAccessor], Any]) -> Any:
    if isinstance(value, LocalAccessor):
        return local_array(value)
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(_resolved(part, local_array) for part in value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _with_resolved_fields(value, local_array)
    if isinstance(value, np.void) and value.dtype.names:
        return np.frombuffer(value.tobytes(), value.dtype).view(np.recarray)[0]  # a read-only copy
    value = (
        np.asarray(value) if hasattr(value, "usm_type") and hasattr(value, "to_numpy") else value
    )
    has_fields = isinstance(value, np.ndarray) and value.dtype.names
    return value.view(np.recarray) if has_fields else value  # in a kernel, fields are attributes


def _with_resolved_fields(value: Any, local_array: Callable[[LocalAccessor], Any]) -> Any:
    resolved = copy.copy(value)
    for field in dataclasses.fields(value):
        if hasattr(value, field.name):
            object.__setattr__(
                resolved, field.name, _resolved(getattr(value, field.name), local_array)
            )
    return resolved


def _run_item(function: Callable, item: Item | NdItem, args: tuple, kwargs: dict) -> None:
    try:
        if function(item, *args, **kwargs) is not None:
            raise TypeError("a kernel cannot return a value; write it to an array")
    except Exception as error:
        error.add_note(f"in kernel {function.__name__}, work-item {_name(item)}")
        raise


def _present_place() -> tuple[Item | NdItem | None, tuple[tuple[str, int, int], ...]]:
    """The running work-item, and the file, line and instruction of each of the user's calls."""
    frame, calls = inspect.currentframe(), []
    while frame and frame.f_code is not _run_item.__code__:
        if not frame.f_globals.get("__name__", "").startswith("numba_rt."):
            calls.append((frame.f_code.co_filename, frame.f_lineno, frame.f_lasti))
        frame = frame.f_back
    return frame and frame.f_locals["item"], tuple(calls)


@group_array.implement
def _declared_array(shape: Any, dtype: np.dtype) -> np.ndarray:
    item, calls = _present_place()
    if not isinstance(item, NdItem):
        raise ArgumentError("a LocalArray needs work-groups: launch with an NdRange")
    group = item.get_group()
    if calls not in group._declared_arrays:
        group._declared_arrays[calls] = made = unset_array(shape, dtype)
        group._local_arrays.append(made)
    return group._declared_arrays[calls]


def _name(item: Item | NdItem) -> object:
    index = (item._global if isinstance(item, NdItem) else item)._index
    return index[0] if len(index) == 1 else index


def _items_of(
    space: NdRange, counts: tuple[int, ...], group_index: tuple, local_arrays: list[np.ndarray]
) -> list[NdItem]:
    items = []
    declared: dict[tuple, np.ndarray] = {}
    for rank, local in enumerate(itertools.product(*map(range, space.local_range))):
        origin = map(operator.mul, group_index, space.local_range)
        position = Item(space.global_range, list(map(operator.add, origin, local)))
        group = Group(space.global_range, space.local_range, counts, group_index)
        group._rank, group._local_arrays = rank, local_arrays
        group._declared_arrays = declared
        items.append(NdItem(position, Item(space.local_range, local), group))
    return items


class _Abandoned(BaseException):
    """Unwinds a work-item whose group will never come."""


@dataclasses.dataclass(frozen=True)
class _Meeting:
    sub_group: int | None
    """None for the whole group."""
    calls: tuple[tuple[str, int, int], ...]
    """The file, line and instruction of each of the user's calls that led here."""


class _Fibre:
    """A work-item on a thread of its own, which runs only while `resume` waits for it."""

    def __init__(self, run: Callable[[NdItem], None], item: NdItem) -> None:
        self.item = item
        self.meeting: _Meeting | None = None
        self.offer: Any = None
        self._reply: list | None = None
        self._error: BaseException | None = None
        self._turn, self._paused = threading.Semaphore(0), threading.Semaphore(0)
        self._thread = threading.Thread(target=self._main, args=(run, sys.gettrace()), daemon=True)
        sub_group = item.get_sub_group()
        item.get_group()._meet = functools.partial(self._meet, None)
        sub_group._meet = functools.partial(self._meet, sub_group.get_group_id())

    def _main(self, run: Callable[[NdItem], None], tracer: Any) -> None:
        sys.settrace(tracer)  # so that a debugger's breakpoints hold here too
        try:
            run(self.item)
        except _Abandoned:
            pass
        except BaseException as error:
            self._error = error
        self._paused.release()

    def _meet(self, sub_group: int | None, offer: Any) -> list:
        self.meeting, self.offer = _Meeting(sub_group, _present_place()[1]), offer
        self._paused.release()
        self._turn.acquire()
        if self._reply is None:
            raise _Abandoned
        return self._reply

    def resume(self, reply: list | None) -> None:
        """Run up to the next meeting or the end. At a meeting, no reply means to give up."""
        self._reply, self.meeting = reply, None
        if self._thread.ident is None:
            self._thread.start()
        else:
            self._turn.release()
        self._paused.acquire()
        if self._error:
            raise self._error


def _run_group(fibres: list[_Fibre]) -> None:
    teams: dict[int | None, list[_Fibre]] = {None: fibres}
    for fibre in fibres:
        teams.setdefault(fibre.item.get_sub_group().get_group_id(), []).append(fibre)
    try:
        for fibre in fibres:
            fibre.resume(None)
        while meetings := list(dict.fromkeys(f.meeting for f in fibres if f.meeting)):
            complete = [m for m in meetings if all(f.meeting == m for f in teams[m.sub_group])]
            if not complete:
                raise _missed(meetings[0], teams[meetings[0].sub_group])
            for meeting in complete:
                offers = [fibre.offer for fibre in teams[meeting.sub_group]]
                for fibre in teams[meeting.sub_group]:
                    fibre.resume(offers)
    finally:
        for fibre in fibres:
            if fibre.meeting:
                fibre.resume(None)


def _missed(meeting: _Meeting, team: list[_Fibre]) -> BarrierError:
    def place(where: _Meeting) -> str:
        return "{}:{}".format(*where.calls[0]) if where.calls else "a barrier"

    absent = [fibre for fibre in team if fibre.meeting != meeting]
    instead = f"waits at {place(absent[0].meeting)}" if absent[0].meeting else "has returned"
    return BarrierError(
        f"only {len(team) - len(absent)} of {len(team)} work-items reach the barrier at "
        f"{place(meeting)}; work-item {_name(absent[0].item)} {instead}"
    )
