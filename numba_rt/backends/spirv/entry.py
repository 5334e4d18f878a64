"""Makes a neutral function an OpenCL kernel, with the parameters that csrc/sycl.c adds."""

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i32
from .library import call


def make_kernel(function: Function, ndim: int) -> None:
    """Each dimension's offset and extent come last: launches are padded, and split into tiles."""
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
        answers["global_id", dimension] = builder.binary("add", in_tile, offset, "nsw")
        answers["global_size", dimension] = extent
        inside.append(builder.compare("slt", answers["global_id", dimension], extent))
    while len(inside) > 1:
        inside.append(builder.binary("and", inside.pop(), inside.pop()))
    builder.branch(inside[0], body, skip)

    rewrite(function, lambda _, instruction: answers.get(builtins.query_of(instruction)))
    function.prefix = "spir_kernel"
