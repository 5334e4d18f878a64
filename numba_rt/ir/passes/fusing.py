"""Settles which products are fused with a sum, which a code generator would decide by itself."""

from collections import Counter

from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value

MAY_FUSE = "contract"


def fuse_products(function: Function) -> None:
    """A product is fused if a sum in its own block is its only use, as LLVM would have it.

    Afterwards nothing else may be, so later optimisations cannot change any rounding.
    """
    uses = Counter(operand for i in function.instructions() for operand in i.operands)
    fused: dict[Instruction, tuple[int, Instruction]] = {}
    for block in function.blocks.values():
        products = {
            i.result: i
            for i in block.instructions
            if i.opcode == "fmul" and MAY_FUSE in i.flags and i.result and uses[i.result] == 1
        }
        for each in block.instructions:
            if each.opcode in ("fadd", "fsub") and MAY_FUSE in each.flags:
                sides = (side for side, value in enumerate(each.operands) if value in products)
                if (side := next(sides, None)) is not None:
                    fused[each] = side, products[each.operands[side]]
    absorbed = {product for _, product in fused.values()}

    def fuse(builder: Builder, instruction: Instruction) -> Value | bool | None:
        instruction.flags = tuple(flag for flag in instruction.flags if flag != MAY_FUSE)
        if instruction not in fused:
            return instruction in absorbed or None
        side, product = fused[instruction]
        a, b, c = *product.operands, instruction.operands[1 - side]
        if instruction.opcode == "fsub" and side:
            a = builder.emit("fneg", a.type, a)
        elif instruction.opcode == "fsub":
            c = builder.emit("fneg", c.type, c)
        return builder.call("llvm.fmuladd", instruction.type, a, b, c)

    rewrite(function, fuse)
