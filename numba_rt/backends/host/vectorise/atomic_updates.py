"""Atomic updates for a row of lanes."""

from ....ir import builtins
from ....ir.analysis.divergence import UNIFORM
from ....ir.builder import Builder
from ....ir.model import Instruction, Value, i32
from ....ir.tokens import size_of
from .lanes import LaneValues, Mask, VectorBuilder
from .memory import VectorMemory
from .sub_groups import collective, combined, identity

# For each operation of an atomicrmw, the one that merges the operands of two in a row.
MERGERS = {name: name for name in "add and or xor umin umax fadd fmin fmax".split()}
MERGERS |= {"sub": "add", "fsub": "fadd", "min": "smin", "max": "smax"}

_MAX_UNROLLED = 16  # lanes


def is_update(instruction: Instruction) -> bool:
    return instruction.opcode == "atomicrmw" or instruction.calls(builtins.OWN_UPDATE)


def _operation_of(update: Instruction) -> str:
    return update.detail.split(".")[2] if update.opcode == "call" else update.detail


def _updated(builder: Builder, operation: str, old: Value, value: Value) -> Value:
    if operation == "xchg":
        return value
    return combined(builder, operation if "sub" in operation else MERGERS[operation], old, value)


def update_own(builder: Builder, update: Instruction, pointer: Value, value: Value) -> Value:
    """`OWN_UPDATE` for one work-item."""
    old = builder.load(value.type, pointer)
    builder.store(_updated(builder, _operation_of(update), old, value), pointer)
    return old


class RowUpdates:
    def __init__(self, builder: VectorBuilder, values: LaneValues, memory: VectorMemory) -> None:
        self._builder, self._values, self._memory = builder, values, memory

    def together(self, update: Instruction, mask: Mask) -> Value | None:
        """The old values; or None, with nothing emitted, if the lanes must take turns in a loop."""
        (pointer, value), operation = update.operands, _operation_of(update)
        stride = self._values.shape(pointer)
        if update.opcode == "call" and stride == size_of(value.type):
            old = self._memory.load(value.type, pointer, mask)
            new = _updated(self._builder, operation, old, self._values.vector(value))
            self._memory.store(value.type, new, pointer, mask)
            return old
        # A float's old values would show the sum's grouping.
        shows_grouping = operation[0] == "f" and update.result in self._values.used
        if stride == UNIFORM and operation in MERGERS and not shows_grouping:
            return self._as_one(update, mask)
        if update.opcode == "call" and mask is None and self._builder.width <= _MAX_UNROLLED:
            return self._in_turn(update)
        return None

    def _in_turn(self, update: Instruction) -> Value:
        """Unrolled, so that no lane's address is a load that waits for the last lane's store."""
        builder = self._builder
        addresses, values = map(self._values.vector, update.operands)
        olds = Value(values.type, "poison")
        for lane in map(i32, range(builder.width)):
            pointer = builder.pointers(builder.lane(addresses, lane))
            old = update_own(builder, update, pointer, builder.lane(values, lane))
            olds = builder.emit("insertelement", olds.type, olds, old, lane)
        return olds

    def _as_one(self, update: Instruction, mask: Mask) -> Value:
        builder, operation = self._builder, _operation_of(update)
        pointer = self._values.first(update.operands[0])
        vector = self._values.vector(update.operands[1])
        kind = "scan" if update.result in self._values.used else "reduce"
        running = collective(builder, [kind, MERGERS[operation], update.type], [vector], mask)
        total = builder.lane(running, i32(builder.width - 1))
        if update.opcode == "call":
            old = update_own(builder, update, pointer, total)
        else:
            old = builder.emit(
                "atomicrmw", update.type, pointer, total, detail=operation, suffix=update.suffix
            )
        nothing = builder.splat(identity(MERGERS[operation], update.type))
        earlier = builder.shuffle([builder.width, *range(builder.width - 1)], running, nothing)
        return _updated(builder, operation, builder.splat(old), earlier)
