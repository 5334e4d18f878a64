"""Predicts the stride that an irregular value has in most gangs.

A wrapped, clamped or divided id rises by a constant except in the few gangs that straddle an edge.
The host back end emits the scalar tests that tell those gangs from the others.
"""

import enum

from .. import builtins
from ..attributes import IntPredicate
from ..model import CASTS, DIVISIONS, INTEGER_OPERATIONS, Function, Instruction, Value
from ..types import I1, PTR
from .divergence import (
    LINEAR_TYPES,
    UNIFORM,
    Divergence,
    LaneStride,
    Variance,
    is_linear,
    linear_terms,
    stride_of_terms,
)

EXTREMES = {
    "smin": IntPredicate.SLE,
    "smax": IntPredicate.SGE,
    "umin": IntPredicate.ULE,
    "umax": IntPredicate.UGE,
}
_NEVER_TRAPPING = (INTEGER_OPERATIONS | CASTS | {"getelementptr"}) - DIVISIONS
_MAX_DEPTH = 48


class Rule(enum.Enum):
    """Why a value has its usual stride."""

    SUM = enum.auto()
    CONSTANT = enum.auto()  # no operand moves
    CHOICE = enum.auto()
    EXTREME = enum.auto()
    FLAG = enum.auto()  # a condition as a number
    SIGN = enum.auto()  # a shift that leaves only the sign
    WIDENING = enum.auto()
    SCALING = enum.auto()  # a shift by a factor of the stride
    DIVISION = enum.auto()  # also by a shift or a mask


def bits_of(value: Value) -> int:
    return 8 * value.type.size


def divisor_of(instruction: Instruction) -> Value | None:
    """What a division, a shift or a mask divides by."""
    opcode, last = instruction.opcode, instruction.operands[-1]
    if opcode in DIVISIONS:
        return last
    if opcode not in ("lshr", "ashr", "and") or last.integer is None or last.integer < 0:
        return None
    divisor = last.integer + 1 if opcode == "and" else 1 << min(last.integer, 64)
    is_power = 0 < divisor < 2 ** (bits_of(last) - 1) and divisor.bit_count() == 1
    return Value(last.type, str(divisor)) if is_power else None


class StrideSpeculation:
    def __init__(self, function: Function, divergence: Divergence, width: int) -> None:
        self.definitions, self._actual = function.definitions(), divergence.lane_stride
        self._width = width
        self._found: dict[Value, tuple[Rule, LaneStride]] = {}
        self._depths: dict[Value, int] = {}
        for value, instruction in self.definitions.items():
            if self._actual(value) is Variance.IRREGULAR:
                depth = max(map(self.depth, instruction.operands), default=0)
                self._depths[value] = depth = 0 if instruction.opcode == "phi" else 1 + depth
                is_wanted = value.type in LINEAR_TYPES and 0 < depth <= _MAX_DEPTH
                if is_wanted and (found := self._derive(instruction)):
                    self._found[value] = found

    def depth(self, value: Value) -> int:
        """The longest chain of irregular instructions that leads to a value."""
        return self._depths.get(value, 0)

    def lane_stride(self, value: Value) -> LaneStride:
        """The usual one."""
        return self._found[value][1] if value in self._found else self._actual(value)

    def rule(self, value: Value) -> Rule | None:
        return self._found[value][0] if value in self._found else None

    def span(self, value: Value) -> int | None:
        """From the first lane to the last, if that is a constant well within the value's range."""
        stride = self.lane_stride(value)
        if not isinstance(stride, int) or value.type not in LINEAR_TYPES or value.type == PTR:
            return None
        span = (self._width - 1) * stride
        return span if abs(span) < 2 ** (bits_of(value) - 1) else None

    def _derive(self, instruction: Instruction) -> tuple[Rule, LaneStride] | None:
        opcode, operands = instruction.opcode, instruction.operands
        strides = [self.lane_stride(operand) for operand in operands]
        if opcode == "select":
            arms = strides[1:]
            return (Rule.CHOICE, arms[1] or arms[0]) if all(map(is_linear, arms)) else None
        if opcode in ("zext", "sext") and operands[0].type == I1:
            return Rule.FLAG, UNIFORM
        if opcode in ("lshr", "ashr") and operands[1].integer == bits_of(operands[0]) - 1:
            return Rule.SIGN, UNIFORM
        if not all(map(is_linear, strides)):
            return None
        if not any(strides) and opcode in _NEVER_TRAPPING:
            return Rule.CONSTANT, UNIFORM
        if terms := linear_terms(instruction, (stride != UNIFORM for stride in strides)):
            return Rule.SUM, stride_of_terms(terms, self.lane_stride, instruction.type)
        if any(self.span(operand) is None for operand in operands):
            return None
        if builtins.math_function(instruction) in EXTREMES:
            return Rule.EXTREME, strides[1] or strides[0]
        if opcode in ("zext", "sext"):
            return Rule.WIDENING, strides[0]
        return self._divided(instruction) if opcode in INTEGER_OPERATIONS else None

    def _divided(self, instruction: Instruction) -> tuple[Rule, LaneStride] | None:
        dividend, divisor = instruction.operands[0], divisor_of(instruction)
        stride, span = self.lane_stride(dividend), self.span(dividend)
        assert isinstance(stride, int) and span is not None
        if divisor is None or self.lane_stride(divisor) != UNIFORM:
            return None
        if (
            instruction.opcode in ("lshr", "ashr")
            and stride % (factor := divisor.integer or 1) == 0
        ):
            return Rule.SCALING, stride // factor
        if span < 0 or (divisor.integer is not None and divisor.integer <= span):
            return None
        return Rule.DIVISION, stride if instruction.opcode in ("srem", "urem", "and") else UNIFORM
