"""A second path for a load or a store, with an address that a CPU driver handles better."""

from collections.abc import Callable

from ....ir.analysis.divergence import acts_for_each_lane
from ....ir.builder import Builder
from ....ir.model import Instruction, Value
from ....ir.types import F32, F64, I8, I16, I32, I64, Type
from .opaque_values import common_zero, opaque

_ELEMENTS = frozenset((I8, I16, I32, I64, F32, F64))


def element_of(access: Instruction) -> Type:
    return (access.result or access.operands[0]).type


def is_plain_access(instruction: Instruction) -> bool:
    if instruction.opcode not in ("load", "store") or acts_for_each_lane(instruction):
        return False
    return element_of(instruction) in _ELEMENTS


def versioned_access(
    builder: Builder, access: Instruction, needs_own: Value, better: Callable[[], Value]
) -> Value | bool:
    """What replaces `access`: itself if `needs_own`, and otherwise one through `better()`."""
    *stored, own = access.operands

    def through(pointer: Value, change: Callable[[Value], Value]) -> Value | None:
        operands = [*map(change, stored), pointer]
        result = access.result and builder.function.new_value(access.type)
        builder.block.instructions.append(access.copy(result, operands))
        return result and change(result)

    # The paths must look different, or the driver would merge them again.
    result = builder.choose(
        needs_own,
        lambda: through(own, lambda value: opaque(builder, value, common_zero(builder))),
        lambda: through(better(), lambda value: value),
    )
    return result or True
