"""What csrc/backends/host/backend.c calls: a function that runs a span of work-items or groups."""

import functools

from ...ir.builder import Builder
from ...ir.builtins import ID_LIMIT
from ...ir.model import Function, Instruction, Value, i64

_VALUES, _SPACE, FRAME = (Value("ptr", f"%{name}") for name in ("values", "space", "frame"))
BEGIN, END = Value("i64", "%begin"), Value("i64", "%end")
_SLOT = 8
_TYPE_CODES = {
    "i8": 0,
    "i16": 2,
    "i32": 4,
    "i64": 6,
    "float": 8,
    "double": 9,
    "ptr addrspace(1)": 10,
    "ptr addrspace(3)": 11,
}


def type_code(parameter: Value) -> int:
    """Its numba_rt_arg_type; the signed one for an integer."""
    return _TYPE_CODES[parameter.type]


def descriptor(name: str, type_codes: list[int], *members: int) -> str:
    """A host_kernel of csrc/backends/host/backend.c, from its integers."""
    codes = Value(f"[{len(type_codes)} x i8]", f"[{', '.join(f'i8 {c}' for c in type_codes)}]")
    fields = [Value("ptr", "@run"), i64(len(type_codes)), *map(i64, members), codes]
    types = ", ".join(field.type for field in fields)
    return f"@{name} = constant {{ {types} }} {{ {', '.join(map(str, fields))} }}\n"


class Entry(Builder):
    """The start of that function, which has read the kernel's arguments and its index space."""

    def __init__(self, parameters: list[Value], ndim: int) -> None:
        # No argument points into the frame. Told so, LLVM loads what all rows share just once.
        run = Function("run", [_VALUES, _SPACE, BEGIN, END, Value("ptr noalias", FRAME.ref)])
        super().__init__(run, run.new_block())
        self.arguments = [self._read(value.type, _VALUES, i) for i, value in enumerate(parameters)]
        self.global_sizes = [self._read("i64", _SPACE, 1 + i) for i in range(ndim)]
        self.local_sizes = [self._read("i64", _SPACE, 4 + i) for i in range(ndim)]

    def _read(self, type_: str, base: Value, slot: int) -> Value:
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
        return self.call("llvm.smin", "i64", left, right)

    def promise_small(self, id_: Value) -> Value:
        """Shows LLVM what csrc/core/launch.c has made sure of."""
        self.call("llvm.assume", "void", self.compare("ult", id_, i64(ID_LIMIT)))
        return id_

    def finish(self) -> Function:
        self.block.instructions.append(Instruction("ret", None, []))
        return self.function


def by_dimension(**queries: list[Value]) -> dict[tuple[str, int], Value]:
    return {(name, i): value for name, values in queries.items() for i, value in enumerate(values)}
