"""Atomic updates for a gang."""

from ....ir import builtins, constants
from ....ir.analysis.divergence import UNIFORM
from ....ir.attributes import AtomicOperation
from ....ir.builder import Builder
from ....ir.model import Instruction, Value, i32
from .lanes import LaneValues, Mask, VectorBuilder
from .memory import VectorMemory
from .sub_groups import collective, combined, identity

# For each operation of an atomicrmw, the one that merges the operands of two successive updates.
MERGERS = {
    AtomicOperation(name): name
    for name in "add and or xor umin umax fadd fmin fmax fminimum fmaximum".split()
}
MERGERS |= {
    AtomicOperation.SUB: "add",
    AtomicOperation.FSUB: "fadd",
    AtomicOperation.MIN: "smin",
    AtomicOperation.MAX: "smax",
}

_MAX_UNROLLED = 16  # lanes


def is_update(instruction: Instruction) -> bool:
    return instruction.opcode == "atomicrmw" or instruction.calls(builtins.UNLOCKED_UPDATE)


def _updated(builder: Builder, operation: AtomicOperation, old: Value, value: Value) -> Value:
    if operation is AtomicOperation.XCHG:
        return value
    subtracts = operation in (AtomicOperation.SUB, AtomicOperation.FSUB)
    return combined(builder, operation.value if subtracts else MERGERS[operation], old, value)


def update_unlocked(builder: Builder, update: Instruction, pointer: Value, value: Value) -> Value:
    """`UNLOCKED_UPDATE` for one work-item."""
    old = builder.load(value.type, pointer)
    builder.store(_updated(builder, builtins.update_operation(update), old, value), pointer)
    return old


class GangUpdates:
    def __init__(self, builder: VectorBuilder, values: LaneValues, memory: VectorMemory) -> None:
        self._builder, self._values, self._memory = builder, values, memory

    def together(self, update: Instruction, mask: Mask) -> Value | None:
        """The old values; or None, with nothing emitted, if the lanes must take turns in a loop."""
        (pointer, value), operation = update.operands, builtins.update_operation(update)
        stride = self._values.lane_stride(pointer)
        if update.opcode == "call" and stride == value.type.size:
            old = self._memory.load(value.type, pointer, mask)
            new = _updated(self._builder, operation, old, self._values.vector(value))
            self._memory.store(value.type, new, pointer, mask)
            return old
        # A float's old values would show the sum's grouping.
        shows_grouping = operation.is_float and update.result in self._values.used
        if stride == UNIFORM and operation in MERGERS and not shows_grouping:
            return self._as_one(update, mask)
        if update.opcode == "call" and mask is None and self._builder.width <= _MAX_UNROLLED:
            return self._in_turn(update)
        return None

    def _in_turn(self, update: Instruction) -> Value:
        """Unrolled, so that no lane's address is a load that waits for the last lane's store."""
        builder = self._builder
        addresses, values = map(self._values.vector, update.operands)
        olds = constants.poison(values.type)
        for lane in map(i32, range(builder.width)):
            pointer = builder.pointers(builder.lane(addresses, lane))
            old = update_unlocked(builder, update, pointer, builder.lane(values, lane))
            olds = builder.emit("insertelement", olds.type, olds, old, lane)
        return olds

    def _as_one(self, update: Instruction, mask: Mask) -> Value:
        builder, operation = self._builder, builtins.update_operation(update)
        pointer = self._values.first(update.operands[0])
        vector = self._values.vector(update.operands[1])
        kind = "scan" if update.result in self._values.used else "reduce"
        running = collective(
            builder, builtins.SubGroupCall(kind, MERGERS[operation]), [vector], mask
        )
        total = builder.lane(running, i32(builder.width - 1))
        if update.opcode == "call":
            old = update_unlocked(builder, update, pointer, total)
        else:
            old = builder.copy(update, pointer, total)
        nothing = builder.splat(identity(MERGERS[operation], update.type))
        earlier = builder.shuffle([builder.width, *range(builder.width - 1)], running, nothing)
        return _updated(builder, operation, builder.splat(old), earlier)
