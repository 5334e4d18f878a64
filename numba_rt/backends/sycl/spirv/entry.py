"""Makes a neutral function an OpenCL kernel, with the parameters of csrc/backends/gpu/tiling.h."""

import functools

from ....ir import builtins
from ....ir.analysis.cfg import sort_blocks, unify_returns
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Value, i32, i64
from ....ir.types import I32, I64
from ..intel_cpu.guards import LeadingGuards, bound_in_tile, hide_later_guards
from .library import call

_SUB_GROUP_QUERIES = {
    "sub_group_local_id": "get_sub_group_local_id",
    "sub_group_id": "get_sub_group_id",
    "sub_group_size": "get_sub_group_size",
    "sub_group_count": "get_num_sub_groups",
    "sub_group_max_size": "get_max_sub_group_size",
}


def make_kernel(function: Function, ndim: int, *, is_grouped: bool) -> None:
    """Each dimension's offset and extent come last: launches are split into tiles, and a plain
    range is padded."""
    # Intel's CPU driver needs one exit (`single_exit` among its workarounds), and crashes if
    # `unreachable` is reached.
    end = unify_returns(function)
    guards = LeadingGuards(function)
    first, start = function.entry, function.new_block()
    function.blocks = {start.label: start} | function.blocks
    start.instructions = [i for i in first.instructions if i.opcode == "alloca"]
    first.instructions = [i for i in first.instructions if i.opcode != "alloca"]
    offsets, extents = (
        [Value(I64, f"%range.{name}.{i}") for i in range(ndim)] for name in ("offset", "extent")
    )
    function.parameters += [value for pair in zip(offsets, extents, strict=True) for value in pair]
    builder = Builder(function, start)

    @functools.cache
    def ask_driver(dimension: int, name: str) -> Value:  # its first dimension is SYCL's last
        return call(builder, f"get_{name}", I64, i32(ndim - 1 - dimension), mangled="j")

    @functools.cache
    def answer(query: str, dimension: int) -> Value:
        opencl = functools.partial(ask_driver, dimension)
        match query:
            case "global_id":
                return builder.binary("add", opencl(query), offsets[dimension], nsw=True)
            case builtins.TILE_OFFSET:
                return offsets[dimension]
            case "global_size":
                return extents[dimension]
            case "local_id" | "local_size":
                return opencl(query)
            case "group_id":
                skipped = builder.binary("udiv", offsets[dimension], opencl("local_size"))
                return builder.binary("add", opencl(query), skipped, nsw=True)
            case "group_count":
                return builder.binary("udiv", extents[dimension], opencl("local_size"))
        return builder.emit("zext", I64, call(builder, _SUB_GROUP_QUERIES[query], I32))

    asked = [builtins.query_of(instruction) for instruction in function.instructions()]
    answers = {query: answer(*query) for query in asked if query}
    inside = []
    for i, (low, high) in enumerate(guards.replace(builder, extents)):
        for predicate, bound, usual in (("sge", low, i64(0)), ("slt", high, extents[i])):
            if bound != usual or (predicate == "slt" and not is_grouped):
                in_tile = bound_in_tile(builder, bound, offsets[i])
                inside.append(builder.compare(predicate, ask_driver(i, "global_id"), in_tile))
    has_branches = any(len(b.successors) > 1 for b in function.blocks.values() if b is not start)
    if inside:
        is_inside = functools.reduce(functools.partial(builder.binary, "and"), inside)
        builder.branch(is_inside, onward := function.new_block(), end)
        builder.block = onward
    if has_branches:
        hide_later_guards(builder, offsets[0])
    builder.jump(guards.body)
    sort_blocks(function)
    rewrite(
        function, lambda _, call: answers[query] if (query := builtins.query_of(call)) else None
    )
    function.calling_convention = "spir_kernel"
