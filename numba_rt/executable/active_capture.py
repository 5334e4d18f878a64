"""Turns what csrc/python/active_capture.c reports into steps."""

import contextlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import _core
from ..errors import CaptureError
from ..ir.analysis.ranges import launches
from ..ir.parameters import Parameter
from ..program.c_interface import ArgType
from ..program.program import Program
from ..runtime.array import USMArray
from ..runtime.layout import address_of
from ..runtime.param import Param, param_at
from ..runtime.queue import Queue
from .changed_inputs import Inputs
from .memory_regions import Regions
from .parameters import Reference, Value, Window, has_same_layout, is_typed, param_of
from .steps import Argument, Copy, Fill, Launch, Operand, Step


class ActiveCapture:
    """`queue` is where the launches must be able to run; None takes that of the first."""

    def __init__(self, queue: Queue | None) -> None:
        self.queue = queue
        self.steps: list[Step] = []
        self.held: list[USMArray] = []
        self._params: dict[str, Param] = {}
        self._measured: set[Param] = set()
        self._inputs = Inputs()
        self._typed_memory: defaultdict[int, Regions] = defaultdict(Regions)  # by item size

    @contextlib.contextmanager
    def capturing(self) -> Iterator[None]:
        outer = _core.swap_capture(self)
        try:
            yield
        finally:
            _core.swap_capture(outer)
        self._inputs.check()

    def values(self) -> dict[str, Value]:
        return {
            name: param._array if param._storage is None else param._storage[()]
            for name, param in self._params.items()
        }

    def fixed_shapes(self) -> set[str]:
        """The names of the parameters on whose shapes the capture may rest."""
        return {n for n, p in self._params.items() if p in self._measured or p._has_bounded_view}

    # Called by the runtime

    def launch(
        self,
        queue: Queue,
        program: Program | None,
        kernel: int,
        name: str,
        ndim: int,
        extents: tuple[int, ...],
        group: tuple[int, ...],
        slots: tuple[tuple, ...],
    ) -> None:
        name = program.name if program else name
        self.queue = self.queue or queue
        if queue._place != self.queue._place:
            where = "in another context of" if queue.device is self.queue.device else "on"
            raise CaptureError(
                f"the arrays of {name} are {where} {queue.device}, but this capture is on "
                f"{self.queue.device}: an Executable's kernels run on one device"
            )
        space = extents[:ndim], group[:ndim] if group[0] else ()
        if program and program.module.is_placeholder:
            numbers = (value if isinstance(value, bytes) else b"" for _, value, _ in slots)
            bits = tuple(int.from_bytes(number, sys.byteorder) for number in numbers)
            program = program.suited_to(launches.Launch(bits, extents, group))
        arguments = self._arguments(program, slots) if program else self._foreign(slots)
        is_generated = program is not None and program.origin is None
        self._add(Launch(name, program or kernel, *space, tuple(arguments), is_generated))

    def copy(self, dst: USMArray, src: USMArray) -> None:
        _core.keep_commands(_core.copy, (dst, src, (), True))  # raises what the copy would
        dst, src = self._typed(dst), self._typed(src)
        self._add(Copy(self.operand(_typed_like(dst, src)), self.operand(src)))

    def fill(self, dst: USMArray, item: bytes) -> None:
        self._add(Fill(self.operand(dst), item))

    def hold(self, array: USMArray) -> None:
        self.held.append(array)

    def measure(self, array: USMArray) -> None:
        """Code that runs only now has the array, and may compute anything from its shape."""
        if (param := param_of(array)) is not None:
            self._measured.add(param)

    def _add(self, step: Step) -> None:
        for role, operand in step.operands():
            if isinstance(operand, Reference):
                whole = self._params[operand.name]._array
                operand = operand.window.over(whole) if operand.window else whole
            is_source = isinstance(step, Copy) and role == "src"
            user = step.name if isinstance(step, Launch) else f"a {type(step).__name__.lower()}"
            self._inputs.note(operand, f"'{role}' of {user}", is_source=is_source)
            if is_typed(operand):
                self._typed_memory[operand.itemsize].add(operand)
        self.steps.append(step)

    # Arguments

    def _arguments(self, program: Program, slots: tuple[tuple, ...]) -> Iterator[Argument]:
        remaining = zip(program.module.parameters, slots, strict=False)  # the rest are implicit
        for parameter, (code, value, address) in remaining:
            if parameter.is_array:
                count = parameter.extent_count
                extents = [
                    np.frombuffer(next(remaining)[1][1], np.int64).item() for _ in range(count)
                ]
                value = _window_of(parameter, extents).over(value)
            yield self._argument(parameter.name, code, value, address)

    def _foreign(self, slots: tuple[tuple, ...]) -> Iterator[Argument]:
        return (self._argument(f"argument {i}", *slot) for i, slot in enumerate(slots))

    def _argument(self, name: str, code: int, value: Any, address: int) -> Argument:
        if code == ArgType.BUFFER:
            return Argument(name, code, self.operand(value))
        found = param_at(address)
        return Argument(name, code, self.reference(found[0], part=found[1]) if found else value)

    def operand(self, array: USMArray) -> Operand:
        """A Reference if it is a Param or a view of one. It has a dtype where one is known."""
        array, owner = self._typed(array), param_of(array)
        if owner is None:
            return array
        whole = owner._array
        window = Window.of(_typed_like(array, whole), address_of(whole._layout))
        is_whole = (
            not window.offset and window.dtype == whole.dtype and has_same_layout(array, whole)
        )
        return self.reference(owner, window=None if is_whole else window)

    def _typed(self, array: USMArray) -> USMArray:
        """With the dtype of what it came from, or that a kernel has given its memory."""
        array = _typed_like(array, array._owner)
        if is_typed(array):
            return array
        return _typed_like(array, self._typed_memory[array.itemsize].find(array))

    def reference(self, param: Param, **where: Any) -> Reference:
        if self._params.setdefault(param.name, param) is not param:
            raise CaptureError(f"two different Params are named '{param.name}'")
        return Reference(param.name, **where)


def _window_of(array: Parameter, extents: list[int]) -> Window:
    dtype, shape, strides = array.dtype, extents[: array.ndim], extents[array.ndim :]
    if array.layout != "A":
        step = 1 if array.layout == "F" else -1
        strides = np.cumprod([dtype.itemsize, *shape[::step]])[:-1][::step].tolist()
    return Window(0, tuple(shape), tuple(strides), dtype)


def _typed_like(array: USMArray, owner: object) -> USMArray:
    """Compiled code reports only an item's size."""
    dtype = getattr(owner, "dtype", None)
    fits = isinstance(dtype, np.dtype) and dtype.itemsize == array.itemsize
    return array._view(array._layout.view(dtype)) if fits and not is_typed(array) else array
