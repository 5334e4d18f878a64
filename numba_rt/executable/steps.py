"""The operations of an Executable, and their marshalling into the runtime's commands."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numba.core import types

from .. import _core
from ..backend_api.driver import Handle
from ..errors import ArgumentError, CompileError, LaunchError
from ..frontend import abi
from ..ir.neutral import NeutralModule
from ..ir.parameters import Parameter
from ..program.c_interface import ArgType
from ..program.program import Program
from ..runtime.array import USMArray
from ..runtime.copying import checked_sides
from ..runtime.creation import asarray
from ..runtime.queue import Queue
from ..types.tuples import map_members
from .parameters import Reference, Value

Operand = USMArray | Reference
Values = Mapping[str, Value]


class Marshalled(NamedTuple):
    commands: Handle
    scalars: list[tuple[int, Reference]]
    """The slots that hold parameters, which can be set in place."""


def resolved(operand: Operand, values: Values) -> USMArray:
    if not isinstance(operand, Reference):
        return operand
    value = values[operand.name]
    array = value if isinstance(value, USMArray) else asarray(np.array(value))
    return array if operand.window is None else operand.window.over(array)


def scalar_bytes(reference: Reference, value: Any) -> bytes:
    is_complex = value.dtype.kind == "c"
    return ((value.real, value.imag)[reference.part] if is_complex else value).tobytes()


@dataclass(frozen=True)
class Copy:
    dst: Operand
    src: Operand

    def operands(self) -> Iterator[tuple[str, Operand]]:
        yield from (("dst", self.dst), ("src", self.src))

    def with_operands(self, change: Callable[[Operand], Operand]) -> Self:
        return replace(self, dst=change(self.dst), src=change(self.src))

    def marshal(self, queue: Queue, values: Values) -> Marshalled:
        dst, src = resolved(self.dst, values), resolved(self.src, values)
        if dst.dtype == src.dtype or not dst._layout.flags.writeable:  # else one has only a size
            checked_sides(dst, src)
        return Marshalled(_core.keep_commands(_core.copy, (dst, src, (), True)), [])


@dataclass(frozen=True)
class Fill:
    dst: Operand
    item: bytes

    def operands(self) -> Iterator[tuple[str, Operand]]:
        yield "dst", self.dst

    def with_operands(self, change: Callable[[Operand], Operand]) -> Self:
        return replace(self, dst=change(self.dst))

    def marshal(self, queue: Queue, values: Values) -> Marshalled:
        dst = resolved(self.dst, values)
        if not dst._layout.flags.writeable:
            raise LaunchError("the array to be filled is read-only")
        return Marshalled(_core.keep_commands(_core.fill, (dst, self.item)), [])


class Argument(NamedTuple):
    name: str
    code: int
    """A numba_rt_arg_type."""
    value: Any
    """A scalar's bytes, an array, a Reference to either, a size in local memory or an address."""


@dataclass(frozen=True)
class Launch:
    """A program's arguments leave out its arrays' extents, and its implicit arguments."""

    name: str
    kernel: Program | int
    """Or the address of a kernel that was built from its binary."""
    extents: tuple[int, ...]
    group: tuple[int, ...]
    """Empty for a plain range."""
    arguments: tuple[Argument, ...]
    is_generated: bool = False
    """By @dpjit, whose host code chose the arguments to suit the arrays' layouts."""

    def operands(self) -> Iterator[tuple[str, Operand]]:
        return ((name, value) for name, code, value in self.arguments if code == ArgType.BUFFER)

    def with_operands(self, change: Callable[[Operand], Operand]) -> Self:
        arguments = (
            each._replace(value=change(each.value)) if each.code == ArgType.BUFFER else each
            for each in self.arguments
        )
        return replace(self, arguments=tuple(arguments))

    def marshal(self, queue: Queue, values: Values) -> Marshalled:
        arrays = [self._placed(*operand, queue, values) for operand in self.operands()]
        kernel, implicit, layouts = self.kernel, [], itertools.repeat("")
        if isinstance(self.kernel, Program):
            program = self.program_for(values)
            kernel = _core.program_kernel(program.address, queue)
            implicit += [(ArgType.FAULT_RECORD, program.address)] * bool(
                program.module.fault_buffer_size
            )
            implicit += [(ArgType.SCRATCH, 0)] * program.module.uses_scratch
            layouts = (array.layout for array in array_parameters(program))  # type: ignore[assignment]

        slots: list[tuple] = []
        scalars = []
        for _, code, value in self.arguments:
            if code == ArgType.BUFFER:
                slots += _array_slots(arrays.pop(0), next(layouts))
            elif isinstance(value, Reference):
                scalars.append((len(slots), value))
                slots.append((code, scalar_bytes(value, values[value.name])))
            else:
                slots.append((code, value))
        space = len(self.extents), (*self.extents, 1, 1)[:3], (*self.group, 0, 0, 0)[:3]
        submitted = (kernel, queue, *space, slots + implicit)
        return Marshalled(_core.keep_commands(_core.submit_slots, submitted), scalars)

    def _placed(self, name: str, operand: Operand, queue: Queue, values: Values) -> USMArray:
        array = resolved(operand, values)
        if array.queue._place != queue._place:
            what = f"parameter '{operand.name}'" if isinstance(operand, Reference) else f"'{name}'"
            where = "in another context of" if array.device is queue.device else "on"
            raise LaunchError(
                f"{self.name} runs on {queue.device}, but {what} is {where} {array.device}"
            )
        return array

    def program_for(self, values: Values) -> Program:
        """The captured one, unless an array has lost the contiguity or the like that it needs."""
        program: Any = self.kernel
        arrays = [resolved(operand, values) for _, operand in self.operands()]
        pairs = list(zip(arrays, array_parameters(program), strict=True))
        if all(suits(*pair) for pair in pairs):
            return program
        if program.origin is None:
            needs = next(abi.numba_type(p) for array, p in pairs if not suits(array, p))
            raise ArgumentError(f"the stored code of {self.name} takes only a {needs}")
        wanted = (abi.numba_type(p) if suits(a, p) else a._numba_type_.as_array for a, p in pairs)
        item, *arguments = (_with_arrays(type_, wanted) for type_ in program.signature)
        try:
            return program.origin.program(item, tuple(arguments))
        except CompileError as error:
            raise ArgumentError(str(error)) from None


Step = Launch | Copy | Fill


def references(step: Step) -> Iterator[Reference]:
    named = step.arguments if isinstance(step, Launch) else step.operands()
    return (value for *_, value in named if isinstance(value, Reference))


def leading_parameters(module: NeutralModule) -> dict[int, Parameter]:
    """By their positions, and without the extents that follow each array."""
    leading, position = {}, 0
    while position < len(module.parameters):
        leading[position] = parameter = module.parameters[position]
        position += 1 + (parameter.extent_count if parameter.is_array else 0)
    return leading


def array_parameters(program: Program) -> list[Parameter]:
    return [parameter for parameter in program.module.parameters if parameter.is_array]


def suits(array: USMArray, parameter: Parameter) -> bool:
    flags = array._layout.flags
    has_layout = {"C": flags.c_contiguous, "F": flags.f_contiguous, "A": True}[parameter.layout]
    return (
        has_layout and flags.writeable >= parameter.writable and flags.aligned >= parameter.aligned
    )


def _with_arrays(type_: types.Type, arrays: Iterator[types.Array]) -> types.Type:
    return map_members(
        type_, lambda t: next(arrays).copy(dtype=t.dtype) if isinstance(t, types.Array) else t
    )


def _array_slots(array: USMArray, layout: str) -> list[tuple]:
    """As numba_rt/frontend/abi.py says. A foreign kernel, with no layout, takes the pointer."""
    extents = {"": (), "A": array.shape + array.strides}.get(layout, array.shape)
    return [(ArgType.BUFFER, array), *((ArgType.INT64, np.int64(e).tobytes()) for e in extents)]
