"""Scalar tests that show a whole gang to agree on a condition, or to have a stride.

Ids rise from lane to lane, so the first and the last lane speak for all. That is cheaper than
comparing vectors of 64-bit integers. A test may fail for a regular gang, but never passes for
another. Idle lanes count too.
"""

import functools
from dataclasses import dataclass, replace

from ....ir import builtins
from ....ir.analysis.divergence import UNIFORM, Variance
from ....ir.analysis.stride_speculation import EXTREMES, Rule, divisor_of
from ....ir.attributes import IntPredicate, Relation
from ....ir.model import FALSE, TRUE, Instruction, Value
from ....ir.types import I1
from .lanes import LaneValues, VectorBuilder, lane_type

# For a comparison with a constant, the outcome that means "not negative".
_SIGN_TESTS: dict[tuple[IntPredicate, int | None], bool] = {
    (IntPredicate.SLT, 0): False,
    (IntPredicate.SGT, -1): True,
}
_MAX_QUESTIONS = 200


@dataclass(frozen=True)
class GuardedStride:
    first: Value
    stride: Value
    holds: Value
    """Unless it does, `first` and `stride` may be poison."""


class StrideGuards:
    """For one place in the code: what it has emitted is used again."""

    def __init__(self, builder: VectorBuilder, values: LaneValues) -> None:
        self._builder, self._values, self._speculation = builder, values, values.speculation
        self._questions = 0
        self.of = functools.cache(self._guarded_stride)
        """A value's predicted stride, which must be linear, with its guard."""
        self.surely = functools.cache(self._surely)
        """A scalar that is true only if a condition has this outcome in every lane."""

    def _all(self, *conditions: Value) -> Value:
        """Each may be poison if an earlier one is false."""
        if FALSE in conditions:
            return FALSE
        return functools.reduce(
            lambda so_far, next_: self._builder.select(so_far, next_, FALSE),
            [condition for condition in conditions if condition != TRUE] or [TRUE],
        )

    def _either(self, left: Value, right: Value) -> Value:
        return right if left == FALSE else self._builder.select(left, TRUE, right)

    def _irregular_definition(self, value: Value) -> Instruction | None:
        self._questions += 1
        is_open = self._questions < _MAX_QUESTIONS and isinstance(
            self._values.lane_stride(value), Variance
        )
        return self._speculation.definitions.get(value) if is_open else None

    # Conditions

    def _surely(self, condition: Value, outcome: bool) -> Value:
        builder = self._builder
        if self._values.lane_stride(condition) == UNIFORM:
            scalar = builder.emit("freeze", I1, self._values.first(condition))
            return builder.compare("eq", scalar, TRUE if outcome else FALSE)
        if (definition := self._irregular_definition(condition)) is None:
            return FALSE
        opcode, operands = definition.opcode, definition.operands
        if opcode == "icmp":
            answer = self._comparison(definition.int_predicate, *operands, outcome=outcome)
            return builder.emit("freeze", I1, answer) if answer.is_local else answer
        if opcode == "xor" and operands[1] == TRUE:
            return self.surely(operands[0], not outcome)
        if opcode == "select" and operands[2] == FALSE:
            opcode, operands = "and", operands[:2]
        elif opcode == "select" and operands[1] == TRUE:
            opcode, operands = "or", operands[::2]
        if opcode not in ("and", "or"):
            return FALSE
        combine = self._all if (opcode == "and") == outcome else self._either
        return combine(*(self.surely(part, outcome) for part in operands))

    def _comparison(
        self, predicate: IntPredicate, left: Value, right: Value, *, outcome: bool
    ) -> Value:
        non_negative = _SIGN_TESTS.get((predicate, right.integer))
        if non_negative is not None:  # indices seldom wrap, and one answer makes simpler code
            return self._non_negative(left) if outcome == non_negative else FALSE
        return self._always(predicate if outcome else predicate.negated, left, right)

    def _non_negative(self, value: Value) -> Value:
        builder = self._builder
        if self._speculation.span(value) is not None:
            either_end = builder.binary("or", *self._ends(value))
            answer = builder.compare("sge", either_end, Value(value.type, "0"))
            return builder.emit("freeze", I1, self._all(self.of(value).holds, answer))
        # LLVM merges tests of several signs.
        definition = self._irregular_definition(value)
        if definition is None or definition.opcode not in ("and", "or", "xor"):
            return FALSE
        combine = self._either if definition.opcode == "and" else self._all
        return combine(*map(self._non_negative, definition.operands))

    def _ends(self, value: Value) -> tuple[Value, Value]:
        """The least and the greatest lane, unless the value overflows in between."""
        first, span = self.of(value).first, self._speculation.span(value) or 0
        last = self._builder.binary("add", first, Value(value.type, str(span))) if span else first
        return (first, last) if span >= 0 else (last, first)

    def _stays_in_range(self, value: Value, *, signed: bool) -> Value:
        if not self._speculation.span(value):
            return TRUE
        return self._builder.compare(
            IntPredicate.of(Relation.LT, signed=signed), *self._ends(value)
        )

    def _always(self, predicate: IntPredicate, left: Value, right: Value) -> Value:
        builder, spans = self._builder, [self._speculation.span(side) for side in (left, right)]
        if None in spans or (any(spans) and predicate is IntPredicate.EQ):
            return FALSE
        holds = [self.of(side).holds for side in (left, right)]
        (left_low, left_high), (right_low, right_high) = self._ends(left), self._ends(right)
        if predicate.relation.is_equality and not any(spans):
            return self._all(*holds, builder.compare(predicate, left_low, right_low))
        if predicate is IntPredicate.NE:  # no difference is zero
            extent = Value(left.type, str(sum(abs(span or 0) for span in spans)))
            greatest = builder.binary("sub", right_high, left_low)
            return self._all(*holds, builder.compare("ugt", greatest, extent))
        is_less = predicate.relation.is_less
        closest = (left_high, right_low) if is_less else (left_low, right_high)
        in_range = [
            self._stays_in_range(side, signed=predicate.is_signed) for side in (left, right)
        ]
        return self._all(*holds, *in_range, builder.compare(predicate, *closest))

    # Integers and pointers

    def _guarded_stride(self, value: Value) -> GuardedStride:
        builder, rule = self._builder, self._speculation.rule(value)
        if rule is None:
            return GuardedStride(self._values.first(value), self._values.stride(value), TRUE)
        instruction = self._speculation.definitions[value]
        operands, opcode = instruction.operands, instruction.opcode
        stride = Value(lane_type(value.type), str(self._speculation.lane_stride(value)))
        match rule:
            case Rule.CHOICE:
                return self._choice(*operands)
            case Rule.EXTREME:
                kept, other = (
                    operands[::-1] if self._speculation.lane_stride(operands[1]) else operands
                )
                name = builtins.math_function(instruction) or ""
                if self._speculation.lane_stride(kept):
                    wins = self._always(EXTREMES[name], kept, other)
                    return GuardedStride(self.of(kept).first, stride, wins)
            case Rule.FLAG:
                is_set, is_clear = (self.surely(operands[0], outcome) for outcome in (True, False))
                first = builder.emit(opcode, value.type, is_set)
                return GuardedStride(first, stride, self._either(is_set, is_clear))
            case Rule.SIGN:
                return GuardedStride(stride, stride, self._non_negative(operands[0]))
            case Rule.DIVISION:
                return self._division(instruction, stride)

        holds = [self.of(operand).holds for operand in operands]
        if rule in (Rule.WIDENING, Rule.SCALING):
            holds.append(self._stays_in_range(operands[0], signed=opcode in ("sext", "ashr")))
        if self._speculation.lane_stride(value) is Variance.LINEAR:
            moving = [self._speculation.lane_stride(operand) != UNIFORM for operand in operands]
            parts = {v: (self.of(v).first, self.of(v).stride) for v in operands}
            stride = builder.stride_of(instruction, moving, parts)
        firsts = [self.of(operand).first for operand in operands]
        if rule is Rule.SUM and opcode == "or":
            first = builder.binary("add", firsts[0], firsts[1])
        else:
            first = builder.recompute(instruction, *firsts)
        return GuardedStride(first, stride, self._all(*holds))

    def _choice(self, condition: Value, if_true: Value, if_false: Value) -> GuardedStride:
        """Of arms that differ in their strides, one that moves is the usual one."""
        true_stride, false_stride = (
            self._speculation.lane_stride(if_true),
            self._speculation.lane_stride(if_false),
        )

        def taking(outcome: bool) -> GuardedStride:
            arm = self.of(if_true if outcome else if_false)
            return replace(arm, holds=self._all(self.surely(condition, outcome), arm.holds))

        if true_stride != false_stride:
            return taking(false_stride == UNIFORM)
        arms, is_true = (taking(True), taking(False)), self.surely(condition, True)
        first = self._builder.select(is_true, *(arm.first for arm in arms))
        stride = arms[0].stride
        if true_stride is Variance.LINEAR:
            stride = self._builder.select(is_true, *(arm.stride for arm in arms))
        return GuardedStride(first, stride, self._either(*(arm.holds for arm in arms)))

    def _division(self, instruction: Instruction, stride: Value) -> GuardedStride:
        """Holds while the remainder does not start again within the gang."""
        builder, dividend, type_ = self._builder, instruction.operands[0], instruction.type
        divisor = self.of(divisor_of(instruction))
        holds = self._all(self._non_negative(dividend), divisor.holds)
        # Frozen and at least 1, because these divisions run even if nothing holds.
        first, by = (builder.emit("freeze", type_, t.first) for t in (self.of(dividend), divisor))
        safe = builder.call("llvm.smax", type_, by, Value(type_, "1"))
        remainder = builder.binary("urem", first, safe)
        last = builder.binary("add", remainder, Value(type_, str(self._speculation.span(dividend))))
        fits = [builder.compare("eq", by, safe), builder.compare("ult", last, safe)]
        is_remainder = instruction.opcode in ("srem", "urem", "and")
        result = remainder if is_remainder else builder.binary("udiv", first, safe)
        return GuardedStride(result, stride, self._all(holds, *fits))
