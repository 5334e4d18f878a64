"""Makes a neutral function an OpenCL kernel, with the parameters that csrc/sycl.c adds."""

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i32
from .library import call


def make_kernel(function: Function, ndim: int) -> None:
    """Each dimension's offset and extent come last: launches are padded, and split into tiles."""
    _expose_guards(function)
    body = function.entry
    guard, skip = function.new_block(), function.new_block()
    function.blocks = {guard.label: guard} | function.blocks
    guard.instructions = [i for i in body.instructions if i.opcode == "alloca"]
    body.instructions = [i for i in body.instructions if i.opcode != "alloca"]
    skip.instructions.append(Instruction("ret", None, []))

    builder = Builder(function, guard)
    answers: dict[tuple[str, int] | None, Value] = {}
    inside = []
    for dimension in range(ndim):
        offset, extent = (Value("i64", f"%range.{n}.{dimension}") for n in ("offset", "extent"))
        function.parameters += [offset, extent]
        # OpenCL's first dimension is SYCL's last.
        in_tile = call(builder, "get_global_id", "i64", i32(ndim - 1 - dimension), mangled="j")
        answers["global_id", dimension] = builder.binary("add", in_tile, offset, nsw=True)
        answers["global_size", dimension] = extent
        inside.append(builder.compare("slt", answers["global_id", dimension], extent))
    while len(inside) > 1:
        inside.append(builder.binary("and", inside.pop(), inside.pop()))
    builder.branch(inside[0], body, skip)

    rewrite(function, lambda _, instruction: answers.get(builtins.query_of(instruction)))
    function.prefix = "spir_kernel"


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
