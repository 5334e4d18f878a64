"""What csrc/backends/host/backend.c calls: a function that runs a span of work-items or groups."""

import contextlib
import functools
from collections.abc import Iterator

from ...ir import constants
from ...ir.builder import Builder
from ...ir.builtins import ID_LIMIT
from ...ir.model import Block, Function, Instruction, Value, i64
from ...ir.types import (
    F32,
    F64,
    GLOBAL_PTR,
    I8,
    I16,
    I32,
    I64,
    LOCAL_PTR,
    PTR,
    VOID,
    ArrayType,
    Type,
    struct,
)
from .polls import emit_poll, read_flag_address

_VALUES, _SPACE, FRAME = (Value(PTR, f"%{name}") for name in ("values", "space", "frame"))
BEGIN, END = Value(I64, "%begin"), Value(I64, "%end")
_SLOT = 8
_TYPE_CODES = {
    I8: 0,
    I16: 2,
    I32: 4,
    I64: 6,
    F32: 8,
    F64: 9,
    GLOBAL_PTR: 10,
    LOCAL_PTR: 11,
}


def type_code(parameter: Value) -> int:
    """Its numba_rt_arg_type; the signed one for an integer."""
    return _TYPE_CODES[parameter.type]


def descriptor(
    name: str,
    type_codes: list[int],
    *members: int,
    takes_turns: bool = False,
    observer: int = -1,
    gang_width: int = 1,
) -> str:
    """A host_kernel of csrc/backends/host/backend.c, from its integers."""
    members += int(takes_turns), observer, gang_width
    numbers = [Value(I8, str(code)) for code in type_codes]
    codes = constants.composite(ArrayType(I8, len(numbers)), numbers)
    fields = [Value(PTR, "@run"), i64(len(type_codes)), *map(i64, members), codes]
    whole = constants.composite(struct(*(field.type for field in fields)), fields)
    return f"@{name} = constant {whole}\n"


class Entry(Builder):
    """The start of that function, which has read the kernel's arguments and its index space."""

    def __init__(self, parameters: list[Value], ndim: int) -> None:
        # No argument points into the frame. Told so, LLVM loads what all gangs share just once.
        run = Function("run", [_VALUES, _SPACE, BEGIN, END, FRAME], noalias=(FRAME,))
        super().__init__(run, run.new_block())
        self.arguments = [self._read(value.type, _VALUES, i) for i, value in enumerate(parameters)]
        self.global_sizes = [self._read(I64, _SPACE, 1 + i) for i in range(ndim)]
        self.local_sizes = [self._read(I64, _SPACE, 4 + i) for i in range(ndim)]

    @functools.cached_property
    def poll_operands(self) -> list[Value]:
        """The index space is the start of the runtime's watch over the launch."""
        entry = self.function.entry
        reader = Builder(self.function, Block(entry.label))
        flag = read_flag_address(reader, _SPACE)
        entry.instructions[:0] = reader.block.instructions
        return [flag, _SPACE]

    def poll(self) -> None:
        self.stop_if(emit_poll(self, *self.poll_operands))

    @contextlib.contextmanager
    def stoppable(self) -> Iterator[None]:
        """Around the work of the span. `stop_if` leads to what follows it."""
        self._after_work = self.function.new_block()
        yield
        self.jump(self._after_work)
        self.block = self._after_work

    def stop_if(self, condition: Value) -> None:
        self.branch(condition, self._after_work, onward := self.function.new_block())
        self.block = onward

    def _read(self, type_: Type, base: Value, slot: int) -> Value:
        return self.load(type_, self.offset(base, i64(slot * _SLOT)))

    def unravel(self, position: Value, extents: list[Value]) -> list[Value]:
        index: list[Value] = []
        for extent in reversed(extents[1:]):
            index.insert(0, self.binary("urem", position, extent))
            position = self.binary("udiv", position, extent)
        return [position, *index][: len(extents)]

    def product(self, factors: list[Value]) -> Value:
        return functools.reduce(functools.partial(self.binary, "mul"), factors, i64(1))

    def lesser(self, left: Value, right: Value) -> Value:
        return self.call("llvm.smin", I64, left, right)

    def promise_small(self, id_: Value) -> Value:
        """Shows LLVM what csrc/core/launch.c has made sure of."""
        self.call("llvm.assume", VOID, self.compare("ult", id_, i64(ID_LIMIT)))
        return id_

    def finish(self) -> Function:
        self.block.instructions.append(Instruction("ret", None, []))
        return self.function


def by_dimension(**queries: list[Value]) -> dict[tuple[str, int], Value]:
    return {(name, i): value for name, values in queries.items() for i, value in enumerate(values)}
