"""Makes a branch of wraparound in the loops of scalar code.

An index is seldom negative, so the CPU predicts the branch, and an access need not wait for the
sum. LLVM's loop vectoriser must not see the result, which it could only mask.
"""

from ....ir.analysis.cfg import ControlFlow, sort_blocks
from ....ir.builder import Builder, rewrite
from ....ir.model import FALSE, Function, Instruction, Value
from ....ir.passes.wraparound import wrap_of
from ....ir.types import I1


def branch_on_wraps(function: Function) -> None:
    definitions, loops = function.definitions(), ControlFlow(function).loops.values()
    repeated = {
        i for loop in loops for label in loop.body for i in function.blocks[label].instructions
    }

    def branch(builder: Builder, sum_: Instruction) -> Value | None:
        if sum_.opcode not in ("add", "getelementptr") or len(sum_.operands) != 2:
            return None
        for plain, addend in (sum_.operands, sum_.operands[::-1]):
            if definitions.get(addend) in repeated and (wrap := wrap_of(addend, definitions)):
                wrapped = sum_.copy(sum_.result, [plain, wrap.extent])
                return _seldom(builder, wrap.is_negative, wrapped, plain)
        return None

    rewrite(function, branch)
    sort_blocks(function)


def _seldom(builder: Builder, condition: Value, rare: Instruction, usual: Value) -> Value:
    # LLVM may have moved the sum ahead of a guard, where a branch on poison would be undefined.
    condition = builder.emit("freeze", I1, condition)
    return builder.either(
        builder.call("llvm.expect", I1, condition, FALSE),
        lambda: builder.recompute(rare, *rare.operands),
        lambda: usual,
    )
