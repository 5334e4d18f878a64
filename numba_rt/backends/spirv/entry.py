"""Makes a neutral function an OpenCL kernel, with the parameters that csrc/sycl_commands.c adds."""

import functools

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Block, Function, Instruction, Value, i32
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
    _expose_guards(function)
    end = _only_exit(function)
    body, start = function.entry, function.new_block()
    function.blocks = {start.label: start} | function.blocks
    start.instructions = [i for i in body.instructions if i.opcode == "alloca"]
    body.instructions = [i for i in body.instructions if i.opcode != "alloca"]
    offsets, extents = (
        [Value("i64", f"%range.{name}.{i}") for i in range(ndim)] for name in ("offset", "extent")
    )
    function.parameters += [value for pair in zip(offsets, extents, strict=True) for value in pair]
    builder = Builder(function, start)

    @functools.cache
    def answer(query: str, dimension: int) -> Value:
        def opencl(name: str) -> Value:  # its first dimension is SYCL's last
            return call(builder, f"get_{name}", "i64", i32(ndim - 1 - dimension), mangled="j")

        match query:
            case "global_id":
                return builder.binary("add", opencl(query), offsets[dimension], nsw=True)
            case "global_size":
                return extents[dimension]
            case "local_id" | "local_size":
                return opencl(query)
            case "group_id":
                skipped = builder.binary("udiv", offsets[dimension], opencl("local_size"))
                return builder.binary("add", opencl(query), skipped, nsw=True)
            case "group_count":
                return builder.binary("udiv", extents[dimension], opencl("local_size"))
        return builder.emit("zext", "i64", call(builder, _SUB_GROUP_QUERIES[query], "i32"))

    asked = [builtins.query_of(instruction) for instruction in function.instructions()]
    answers = {query: answer(*query) for query in asked if query}
    if is_grouped:
        builder.jump(body)
    else:
        inside = [builder.compare("slt", answer("global_id", i), extents[i]) for i in range(ndim)]
        is_inside = functools.reduce(functools.partial(builder.binary, "and"), inside)
        builder.branch(is_inside, body, end)
    rewrite(
        function, lambda _, call: answers[query] if (query := builtins.query_of(call)) else None
    )
    function.prefix = "spir_kernel"


def _only_exit(function: Function) -> Block:
    """With its optimiser off, Intel's driver goes on to a group's next work-item from only one
    `ret`. It crashes if `unreachable` is reached."""
    exits = [b for b in function.blocks.values() if b.terminator.opcode in ("ret", "unreachable")]
    end = function.new_block()
    end.instructions.append(Instruction("ret", None, []))
    for block in exits:
        block.instructions.pop()
        Builder(function, block).jump(end)
    return end


def _expose_guards(function: Function) -> None:
    """Undo two of LLVM's canonical forms for conditions on ids, as in `if 0 < i < n`.

    Intel's driver turns such a guard into the bounds of its loop over work-items, but only
    when it is an `and` or an `or` of inequalities.
    """
    ids = {i.result for i in function.instructions() if builtins.query_of(i)}
    conditions = set()
    for instruction in function.instructions():
        operands = instruction.operands
        if instruction.opcode == "icmp" and ids.intersection(operands):
            conditions.add(instruction.result)
            if operands[1].integer == 0 and instruction.detail in ("eq", "ne"):
                instruction.detail = "sle" if instruction.detail == "eq" else "sgt"
        elif instruction.opcode == "select" and instruction.type == "i1":
            first, if_true, if_false = operands
            opcode, second = ("or", if_false) if if_true.ref == "true" else ("and", if_true)
            if second in conditions and (opcode == "or" or if_false.ref == "false"):
                instruction.opcode, instruction.operands = opcode, [first, second]
        if instruction.opcode in ("and", "or") and conditions.issuperset(instruction.operands):
            conditions.add(instruction.result)
