"""An Executable's steps over memory of their own, with that memory's inputs and outputs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ..errors import BundleError
from ..lowering.program import Program
from ..runtime.array import USMArray
from ..runtime.creation import asarray, empty
from ..runtime.layout import address_of
from ..runtime.queue import Queue
from ..transfer.copy import assign, to_device
from .comparison import Mismatch, mismatches
from .parameters import Reference, Value, Window
from .steps import Launch, Step

_ALIGNMENT = 16
_BYTE = np.dtype(np.uint8)


def _is_typed(array: USMArray) -> bool:
    """Of an array that compiled code has only made and copied, just the item's size is known."""
    return array.dtype.kind != "V" or bool(array.dtype.names)


def _key(array: USMArray) -> Window:
    return Window.of(array, 0)


def named_arrays(steps: Iterable[Step], values: Mapping[str, Value]) -> dict[str, USMArray]:
    """Each distinct view once. Parameters come first, then kernels' arguments, then the rest."""
    names = {_key(value): name for name, value in values.items() if isinstance(value, USMArray)}
    arrays = {name: value for name, value in values.items() if isinstance(value, USMArray)}
    for number, step in sorted(
        enumerate(steps, 1), key=lambda item: not isinstance(item[1], Launch)
    ):
        for role, operand in step.operands():
            if (
                isinstance(operand, Reference)
                or _key(operand) in names
                or not (operand.size and _is_typed(operand))
            ):
                continue
            choices = [role, f"{step.name}.{role}"] if isinstance(step, Launch) else []
            name = next((c for c in choices if c not in arrays), f"{role} of step {number}")
            names[_key(operand)], arrays[name] = name, operand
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

    def window_of(self, view: USMArray) -> Window | None:
        window = Window.of(view, address_of(self.array._layout))
        return window if 0 <= window.offset < self.array.nbytes else None


@dataclass
class Snapshot:
    name: str
    queue: Queue
    buffers: list[Buffer]
    steps: list[Step]
    values: dict[str, Value]
    device_llvm: dict[Program, str] = field(default_factory=dict)
    """As a bundle has it."""

    @classmethod
    def of(cls, name: str, queue: Queue, steps: list[Step], values: Mapping[str, Value]) -> Self:
        """With copies of the arrays as they are now."""
        steps = [_frozen(step, values) for step in steps]
        operands = [operand for step in steps for _, operand in step.operands()]
        views = [view for view in (*values.values(), *operands) if isinstance(view, USMArray)]
        names = {_key(array): name for name, array in named_arrays(steps, values).items()}
        for each in {view.queue for view in views}:
            each.wait()

        buffers = []
        moved: dict[Window, USMArray] = {}
        for group in _overlapping(view for view in views if view.size):
            origin, inputs = _read(group)
            first = next(filter(None, (names.get(_key(view)) for view in group)), "buffer")
            buffers.append(buffer := Buffer.on(queue, first, inputs))
            moved |= {_key(view): Window.of(view, origin).over(buffer.array) for view in group}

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
        windows = enumerate(buffer.window_of(view) for buffer in self.buffers)
        return next((number, window) for number, window in windows if window)

    def compare(self, rtol: float | None, atol: float | None) -> list[Mismatch]:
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


def _read(group: list[USMArray]) -> tuple[int, np.ndarray]:
    """An address and the memory from there on, in the views' own dtype and shape if they agree."""
    starts, ends = zip(*(byte_bounds(view._layout) for view in group), strict=True)
    start, size, first = min(starts), max(ends) - min(starts), group[0]
    span = Window(start - address_of(first._layout), (size,), (1,), _BYTE).over(first).to_numpy()

    typed = list(filter(_is_typed, group))
    dtypes = {view.dtype for view in typed}
    if len(dtypes) != 1 or any((s - start) % typed[0].itemsize for s in (*starts, *ends)):
        padding = start % _ALIGNMENT  # so that each view stays as aligned as it is
        return start - padding, np.concatenate([np.zeros(padding, _BYTE), span])
    whole = (view for view in typed if view.nbytes == size and view._layout.flags.c_contiguous)
    return start, span.view(typed[0].dtype).reshape(next((view.shape for view in whole), -1))
