"""An Executable's steps over memory of their own, with that memory's inputs and outputs."""

import bisect
import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..errors import BundleError
from ..program.program import Program
from ..runtime.array import USMArray, assign
from ..runtime.copying import to_device
from ..runtime.creation import asarray, empty
from ..runtime.layout import address_of
from ..runtime.queue import Queue
from .comparison import Mismatch, Raised, mismatches
from .memory_regions import Regions
from .parameters import Value, Window, is_typed
from .steps import Launch, Step, references

_ALIGNMENT = 16
_BYTE = np.dtype(np.uint8)


def _key(array: USMArray) -> Window:
    return Window.of(array, 0)


def named_arrays(steps: Iterable[Step], values: Mapping[str, Value]) -> dict[str, USMArray]:
    """Each distinct view once. Parameters come first, then kernels' arguments, then the rest."""
    arrays = {name: value for name, value in values.items() if isinstance(value, USMArray)}
    seen = set(map(_key, arrays.values()))
    uses = [
        (number, step, role, operand)
        for number, step in enumerate(steps, 1)
        for role, operand in step.operands()
        if isinstance(operand, USMArray) and operand.size
    ]
    typed = Regions([*arrays.values(), *(operand for *_, operand in uses if is_typed(operand))])
    for number, step, role, operand in sorted(uses, key=lambda use: not isinstance(use[1], Launch)):
        is_covered = not is_typed(operand) and typed.find(operand) is not None
        if _key(operand) not in seen and not is_covered:
            choices = [role, f"{step.name}.{role}"] if isinstance(step, Launch) else []
            arrays[next((c for c in choices if c not in arrays), f"{role} of step {number}")] = (
                operand
            )
            seen.add(_key(operand))
    return arrays


@dataclass
class Buffer:
    """The memory of a set of views that overlap."""

    name: str
    array: USMArray
    inputs: np.ndarray
    outputs: Any = None

    @classmethod
    def on(cls, queue: Queue, name: str, inputs: np.ndarray, outputs: Any = None) -> Self:
        return cls(name, to_device(inputs, queue=queue), inputs, outputs)


@dataclass
class Snapshot:
    name: str
    queue: Queue
    buffers: list[Buffer]
    steps: list[Step]
    values: dict[str, Value]
    device_llvm: dict[Program, str] = field(default_factory=dict)
    """As a bundle has it."""
    raised: Raised | None = None
    rtol: float | None = None
    atol: float | None = None
    fixed_shapes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, queue: Queue, steps: list[Step], values: Mapping[str, Value]) -> Self:
        """With copies of the arrays as they are now."""
        steps = [_frozen(step, values) for step in steps]
        operands = [operand for step in steps for _, operand in step.operands()]
        views = [view for view in (*values.values(), *operands) if isinstance(view, USMArray)]
        names = {_key(array): name for name, array in named_arrays(steps, values).items()}
        for each in {view.queue for view in views}:
            each.wait()

        # The views of a parameter rely on its strides.
        sliced = {_key(values[r.name]) for step in steps for r in references(step) if r.window}  # type: ignore[arg-type]
        buffers = []
        moved: dict[Window, USMArray] = {}
        for group in _overlapping(view for view in views if view.size):
            inputs, windows = _read(group, may_pack=sliced.isdisjoint(map(_key, group)))
            first = next(filter(None, (names.get(_key(view)) for view in group)), "buffer")
            buffers.append(buffer := Buffer.on(queue, first, inputs))
            moved |= {key: window.over(buffer.array) for key, window in windows.items()}

        def move(value: Any) -> Any:
            if not isinstance(value, USMArray):
                return value
            return moved[_key(value)] if value.size else nothing(Window.of(value, 0), queue)

        steps = [step.with_operands(move) for step in steps]
        return cls(name, queue, buffers, steps, {name: move(v) for name, v in values.items()})

    def take_outputs(self) -> None:
        for buffer in self.buffers:
            buffer.outputs = buffer.array.to_numpy()

    def restore_inputs(self) -> None:
        for buffer in self.buffers:
            assign(buffer.array, buffer.inputs)

    def locate(self, view: USMArray) -> tuple[int, Window]:
        """The buffer of a view that is not empty, and its place there."""
        place = bisect.bisect_right(self._starts, (address_of(view._layout), len(self.buffers)))
        start, number = self._starts[place - 1]
        return number, Window.of(view, start)

    @functools.cached_property
    def _starts(self) -> list[tuple[int, int]]:
        """The address and the number of each buffer that has elements, in order."""
        arrays = enumerate(buffer.array for buffer in self.buffers)
        return sorted((address_of(array._layout), n) for n, array in arrays if array.size)

    def compare(self, rtol: float | None, atol: float | None) -> list[Mismatch]:
        rtol, atol = self.rtol if rtol is None else rtol, self.atol if atol is None else atol
        found: list[Mismatch] = []
        for name, view in named_arrays(self.steps, self.values).items():
            if view.size:
                number, window = self.locate(view)
                recorded = window.over(asarray(self.buffers[number].outputs))._as_numpy()
                found += mismatches(name, recorded, view.to_numpy(), rtol, atol)
        return found


def nothing(window: Window, queue: Queue) -> USMArray:
    """An array with no elements."""
    return Window(0, window.shape, window.strides, window.dtype).over(empty(1, _BYTE, queue=queue))


def _frozen(step: Step, values: Mapping[str, Value]) -> Step:
    """With the program that its present arguments need."""
    if not isinstance(step, Launch):
        return step
    if not isinstance(step.kernel, Program):
        raise BundleError(
            f"{step.name} cannot be saved: it was built from a binary, and has no neutral module"
        )
    return replace(step, kernel=step.program_for(values))


def _overlapping(views: Iterable[USMArray]) -> list[list[USMArray]]:
    groups: list[list[USMArray]] = []
    reach = 0
    for view in sorted(views, key=lambda view: byte_bounds(view._layout)):
        start, end = byte_bounds(view._layout)
        if start >= reach:
            groups.append([])
        groups[-1].append(view)
        reach = max(reach, end)
    return groups


def _read(group: list[USMArray], *, may_pack: bool) -> tuple[np.ndarray, dict[Window, Window]]:
    """Memory that holds the views, and each one's place in it. What lies between them is zero."""
    views = {_key(view): view for view in group}
    if len(views) == 1 and may_pack and not group[0]._layout.flags.f_contiguous:
        packed = np.ascontiguousarray(group[0].to_numpy())
        return packed, {_key(group[0]): Window(0, packed.shape, packed.strides, packed.dtype)}

    starts, ends = zip(*(byte_bounds(view._layout) for view in group), strict=True)
    origin, typed = min(starts), list(filter(is_typed, group))
    dtypes = {view.dtype for view in typed}
    agree = len(dtypes) == 1 and not any((a - origin) % typed[0].itemsize for a in (*starts, *ends))
    origin -= 0 if agree else origin % _ALIGNMENT  # so that each view stays as aligned as it is
    memory = np.zeros(max(ends) - origin, _BYTE)
    windows = {key: Window.of(view, origin) for key, view in views.items()}
    for key, view in views.items():
        assign(windows[key].over(asarray(memory)), view)
    if not agree:
        return memory, windows
    whole = (v for v in typed if v.nbytes == memory.size and v._layout.flags.c_contiguous)
    return memory.view(typed[0].dtype).reshape(next((view.shape for view in whole), -1)), windows
