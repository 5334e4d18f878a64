"""What csrc/host.c calls: a function that runs a span of work-items or of groups."""

from ...compiler.ir.builder import Builder
from ...compiler.ir.builtins import ID_LIMIT
from ...compiler.ir.model import Function, Instruction, Value, i64
from .rows import Rows

_VALUES, _SPACE, FRAME = (Value("ptr", f"%{name}") for name in ("values", "space", "frame"))
BEGIN, END = Value("i64", "%begin"), Value("i64", "%end")
_SLOT = 8


def descriptor(name: str, parameter_count: int, item_cost: int, frame_size: int) -> str:
    """A host_kernel of csrc/host.c."""
    members = f"ptr @run, i64 {parameter_count}, i64 {item_cost}, i64 {frame_size}"
    return f"@{name} = constant {{ ptr, i64, i64, i64 }} {{ {members} }}\n"


class Entry(Builder):
    """The start of that function, which has read the kernel's arguments and its index space."""

    def __init__(self, parameters: list[Value], ndim: int) -> None:
        run = Function("run", [_VALUES, _SPACE, BEGIN, END, FRAME])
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

    def promise_small(self, id_: Value) -> Value:
        """Shows LLVM what csrc/launch.c has made sure of."""
        self.call("llvm.assume", "void", self.compare("ult", id_, i64(ID_LIMIT)))
        return id_

    def finish(self) -> Function:
        self.block.instructions.append(Instruction("ret", None, []))
        return self.function


def by_dimension(**queries: list[Value]) -> dict[tuple[str, int], Value]:
    return {(name, i): value for name, values in queries.items() for i, value in enumerate(values)}


def range_functions(item: Function, ndim: int, width: int) -> list[Function]:
    """The entry point of a kernel over a plain range, and the functions that it calls."""
    entry = Entry(item.parameters, ndim)
    rows = Rows(item, "row", ndim, width)
    *outer_sizes, length = entry.global_sizes

    def run_line(outer_ids: list[Value], start: Value, stop: Value) -> None:
        def run_row(column: Value, count: Value | None) -> None:
            ids = [*outer_ids, entry.promise_small(column)]
            answers = by_dimension(global_id=ids, global_size=entry.global_sizes)
            rows.call(entry, entry.arguments, answers, count)

        left_over = entry.binary("and", entry.binary("sub", stop, start), i64(width - 1))
        full_stop = entry.binary("sub", stop, left_over)
        with entry.for_range(start, full_stop, width) as column:
            run_row(column, None)
        with entry.if_then(entry.compare("ne", left_over, i64(0))):
            run_row(full_stop, left_over)

    if ndim == 1:
        run_line([], BEGIN, END)
        return [entry.finish(), *rows.functions]
    first = entry.binary("udiv", BEGIN, length)
    last = entry.binary("udiv", entry.binary("sub", END, i64(1)), length)
    with entry.for_range(first, entry.binary("add", last, i64(1))) as line:
        origin = entry.binary("mul", line, length)
        start = entry.call("llvm.smax", "i64", entry.binary("sub", BEGIN, origin), i64(0))
        stop = entry.call("llvm.smin", "i64", entry.binary("sub", END, origin), length)
        run_line(entry.unravel(line, outer_sizes), start, stop)
    return [entry.finish(), *rows.functions]
