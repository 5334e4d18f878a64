"""The function that csrc/host.c calls: it runs a span of work-items, a row of lanes at a time."""

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i64
from .vectorise import vectorise

_VALUES, _SPACE = Value("ptr", "%values"), Value("ptr", "%space")
_BEGIN, _END = Value("i64", "%begin"), Value("i64", "%end")
_SLOT = 8


def descriptor(name: str, run: Function, parameter_count: int, item_cost: int) -> str:
    """A host_kernel of csrc/host.c."""
    members = f"ptr @{run.name}, i64 {parameter_count}, i64 {item_cost}"
    return f"@{name} = constant {{ ptr, i64, i64 }} {{ {members} }}\n"


def range_functions(item: Function, ndim: int, width: int) -> list[Function]:
    """The entry point, then the functions that it calls. Lanes go along the last dimension."""
    own = list(item.parameters)
    queries = {
        (query, dimension): Value("i64", f"%{query}.{dimension}")
        for query in ("global_id", "global_size")
        for dimension in range(ndim)
    }
    rewrite(item, lambda _, instruction: queries.get(builtins.query_of(instruction)))  # type: ignore[arg-type]
    item.parameters += queries.values()

    seeds = {queries["global_id", ndim - 1]: 1}
    rows = [
        vectorise(item, seeds, width, masked=masked) for masked in (False, True)[: 1 + (width > 1)]
    ]
    for row, name in zip(rows, ("full_row", "partial_row"), strict=False):
        row.name, row.attributes = name, "alwaysinline" if name == "full_row" else "noinline"
    return [_range_loop(own, ndim, width), *rows]


def _range_loop(parameters: list[Value], ndim: int, width: int) -> Function:
    run = Function("run", [_VALUES, _SPACE, _BEGIN, _END])
    builder = Builder(run, run.new_block())

    def read(type_: str, base: Value, slot: int) -> Value:
        return builder.load(type_, builder.offset(base, i64(slot * _SLOT)))

    arguments = [read(parameter.type, _VALUES, i) for i, parameter in enumerate(parameters)]
    sizes = [read("i64", _SPACE, 1 + dimension) for dimension in range(ndim)]
    length = sizes[-1]

    def run_line(outer_ids: list[Value], start: Value, stop: Value) -> None:
        left_over = builder.binary("and", builder.binary("sub", stop, start), i64(width - 1))
        full_stop = builder.binary("sub", stop, left_over)
        with builder.for_range(start, full_stop, width) as column:
            # Shows LLVM that ids are as small as csrc/launch.c makes sure.
            builder.call("llvm.assume", "void", builder.compare("ult", column, i64(2**56)))
            builder.call("full_row", "void", *arguments, *outer_ids, column, *sizes)
        if width > 1:
            with builder.if_then(builder.compare("ne", left_over, i64(0))):
                lanes = builder.binary("sub", builder.binary("shl", i64(1), left_over), i64(1))
                builder.call(
                    "partial_row", "void", *arguments, *outer_ids, full_stop, *sizes, lanes
                )

    if ndim == 1:
        run_line([], _BEGIN, _END)
    else:
        first = builder.binary("udiv", _BEGIN, length)
        last = builder.binary("udiv", builder.binary("sub", _END, i64(1)), length)
        with builder.for_range(first, builder.binary("add", last, i64(1))) as line:
            origin = builder.binary("mul", line, length)
            start = builder.call("llvm.smax", "i64", builder.binary("sub", _BEGIN, origin), i64(0))
            stop = builder.call("llvm.smin", "i64", builder.binary("sub", _END, origin), length)
            split = [builder.binary(part, line, sizes[1]) for part in ("udiv", "urem")]
            run_line([line] if ndim == 2 else split, start, stop)
    builder.block.instructions.append(Instruction("ret", None, []))
    return run
