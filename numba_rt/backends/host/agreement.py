"""Scalar tests that show all lanes to agree on a condition, such as `0 < i < n`.

Ids rise from lane to lane, so the first and the last lane speak for all. That is cheaper than
comparing vectors of 64-bit integers.
"""

from ...compiler.ir.model import Block, Instruction, Value, i64
from .lanes import LaneValues, VectorBuilder

_FALSE = Value("i1", "false")
_OPPOSITE = {"eq": "ne", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
_OPPOSITE |= {b: a for a, b in _OPPOSITE.items()}
_MAX_STRIDE = 2**32


class Agreement:
    """For the conditions that `block`, which has just been emitted, computes."""

    def __init__(self, builder: VectorBuilder, values: LaneValues, block: Block) -> None:
        self._builder, self._values = builder, values
        self._definitions = {i.result: i for i in block.instructions}
        self._known: dict[tuple[Value, bool], Value] = {}

    def surely(self, condition: Value, outcome: bool) -> Value:
        """A scalar that is true only if the condition has this outcome in every lane."""
        if (condition, outcome) not in self._known:
            self._known[condition, outcome] = self._derive(condition, outcome)
        return self._known[condition, outcome]

    def _derive(self, condition: Value, outcome: bool) -> Value:
        builder, definition = self._builder, self._definitions.get(condition)
        if self._values.shape(condition) == 0:
            scalar = builder.emit("freeze", "i1", self._values.first(condition))
            return builder.compare("eq", scalar, Value("i1", str(outcome).lower()))
        if definition is None:
            return _FALSE
        opcode, operands = definition.opcode, definition.operands
        if opcode == "icmp":
            return builder.emit("freeze", "i1", self._comparison(definition, outcome))
        if opcode == "xor" and operands[1].ref == "true":
            return self.surely(operands[0], not outcome)
        if opcode == "select" and operands[2].ref == "false":
            opcode, operands = "and", operands[:2]
        elif opcode == "select" and operands[1].ref == "true":
            opcode, operands = "or", operands[::2]
        if opcode not in ("and", "or"):
            return _FALSE
        combination = "and" if (opcode == "and") == outcome else "or"
        return builder.binary(combination, *(self.surely(part, outcome) for part in operands))

    def _comparison(self, comparison: Instruction, outcome: bool) -> Value:
        builder, values, operands = self._builder, self._values, comparison.operands
        shapes = [values.shape(operand) for operand in operands]
        if operands[0].type != "i64" or 0 not in shapes:
            return _FALSE
        moving = 1 - shapes.index(0)
        stride = shapes[moving]
        predicate = comparison.detail if outcome else _OPPOSITE[comparison.detail]
        if not isinstance(stride, int) or abs(stride) > _MAX_STRIDE or predicate == "eq":
            return _FALSE

        span = (builder.width - 1) * stride
        first, bound = values.first(operands[moving]), values.first(operands[1 - moving])
        low, high = (first, builder.binary("add", first, i64(span)))[:: 1 if span > 0 else -1]
        if predicate == "ne":
            return builder.compare("ugt", builder.binary("sub", bound, low), i64(abs(span)))
        must_stay_below = (predicate[1] == "l") == (moving == 0)
        pair = (high if must_stay_below else low, bound)[:: 1 if moving == 0 else -1]
        does_not_wrap = builder.compare(f"{predicate[0]}lt", low, high)
        return builder.binary("and", does_not_wrap, builder.compare(predicate, *pair))
