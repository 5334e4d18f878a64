"""What an instruction says of its result, where that is no sum of its operands."""

from collections.abc import Iterator

from ... import builtins
from ...model import TRUE, Instruction
from .conditions import Conditions
from .linear import (
    LOOSE,
    Atom,
    Claim,
    Linear,
    Provisos,
    looks_negative,
    maximum,
    minimum,
    product,
    quotient,
)
from .solver import Case, Context, Solver
from .values import Values, operation_of, size_of

_SIZES_OF_IDS = {"global_id": "global_size", "local_id": "local_size", "group_id": "group_count"}
_BYTE = 256  # a table is as long as a byte's range often enough, but seldom as a wider type's


class Definitions:
    """Its methods give bounds of an atom: upper ones if `sign` is 1, and lower ones if it is -1."""

    def __init__(self, conditions: Conditions, values: Values, solver: Solver) -> None:
        self._conditions, self._values, self._solver = conditions, values, solver

    def limits(
        self, atom: Atom, definition: Instruction, sign: int, context: Context
    ) -> Iterator[Claim]:
        """As `Theory.limits` has them."""
        result, name = Linear(0, {atom: 1}), operation_of(definition)
        if name in ("ashr", "lshr", "udiv", "sdiv", "quotient"):
            yield from self._of_quotient(result, name, definition, sign, context)
        for value, provisos in self._bounds(name, definition, sign, context):
            yield Claim((result - value) * sign, provisos)
        end = atom.high if sign > 0 else atom.low
        if abs(end) < builtins.ID_LIMIT - 1:
            is_near = abs(end) < (2**31 if name == "lshr" else _BYTE)
            yield Claim((result - end) * sign, frozenset([] if is_near else [LOOSE]))

    def _at_least(self, claim: Claim, least: int, context: Context) -> Provisos | None:
        needed = self._solver.at_most(-claim.value, -least, context)
        return None if needed is None else needed | claim.provisos

    def _bounds(
        self, name: str, definition: Instruction, sign: int, context: Context
    ) -> Iterator[Claim]:
        def operands() -> list[Claim]:
            return [self._values.of(operand) for operand in definition.operands]

        if query := builtins.query_of(definition):
            if sign > 0 and query[0] in _SIZES_OF_IDS:
                yield Claim(size_of(_SIZES_OF_IDS[query[0]], query[1]) - 1)
        elif name == "range":
            yield from self._of_range(definition, sign, context)
        elif name == "length":
            yield from self._of_length(definition, sign, context)
        elif name == ("smin" if sign > 0 else "smax"):
            yield from operands()
        elif name in ("remainder", "urem"):
            divisor = self._values.of(definition.operands[-1])
            if (needed := self._at_least(divisor, 1, context)) is not None:
                yield Claim(divisor.value - 1 if sign > 0 else Linear(), needed)
        elif name in ("and", "umin"):
            yield from self._of_lesser(name, operands(), sign, context)
        elif name in ("or", "xor") and sign < 0:
            first, second = (self._at_least(operand, 0, context) for operand in operands())
            if first is not None and second is not None:
                yield Claim(Linear(), first | second)
        elif name == "abs":
            yield from self._of_magnitude(definition, sign, context)
        # A guard between the instruction and this place may rule its overflow out.
        if exact := self._values.spelled_out(definition, context):
            yield exact

    def _of_range(self, hint: Instruction, sign: int, context: Context) -> Iterator[Claim]:
        is_valid = self._conditions.original(hint.operands[1])
        if is_valid != TRUE and (is_valid, True) not in context.outcomes:
            return
        start, stop, step = map(self._values.of, hint.operands[2:])
        direction = -1 if looks_negative(step.value) else 1
        stride = step.value * direction
        if (needed := self._at_least(Claim(stride, step.provisos), 1, context)) is None:
            return
        if sign != direction:
            yield Claim(start.value, start.provisos | needed)
            return
        yield Claim(stop.value - direction, stop.provisos | needed)
        span = (stop.value - start.value) * direction - 1
        if stride != Linear(1) and stride.is_shared and span.is_shared:
            last = start.value + product(quotient(span, stride), stride) * direction
            yield Claim(last, start.provisos | stop.provisos | needed)

    def _of_length(self, hint: Instruction, sign: int, context: Context) -> Iterator[Claim]:
        start, stop, step, extent = map(self._values.of, hint.operands[1:])
        yield extent if sign > 0 else Claim(Linear())
        if step.value != Linear(1) or (needed := self._at_least(start, 0, context)) is None:
            return
        needed |= stop.provisos | extent.provisos
        end = extent.value + stop.value if stop.value.high < 0 else stop.value
        end = extent.value if stop.value.low >= extent.value.high else end
        # It is no shorter unless it is cut off at the extent, and no longer unless it is reversed.
        room = extent.value - end if sign < 0 else end - start.value
        sides = [self._solver.at_most(-room, 0, context)]
        sides += [] if stop.value.high < 0 else [self._at_least(stop, 0, context)]
        if None not in sides:
            yield Claim(end - start.value, needed.union(*filter(None, sides)))

    def _of_lesser(
        self, name: str, operands: list[Claim], sign: int, context: Context
    ) -> Iterator[Claim]:
        """Neither result passes an operand that is not negative."""
        value, mask = operands
        if name == "and" and not mask.value.terms and mask.value.constant < 0:
            yield Claim(value.value - (0 if sign > 0 else ~mask.value.constant), value.provisos)
            if sign > 0 and (unit := -mask.value.constant).bit_count() == 1:  # as for `i // 4 * 4`
                end, further = self._solver.upper_bound(value.value, context)
                yield Claim(quotient(end, Linear(unit)) * unit, value.provisos | further)
        for operand in operands:
            if (needed := self._at_least(operand, 0, context)) is not None:
                yield Claim(operand.value if sign > 0 else Linear(), needed)

    def _of_magnitude(self, call: Instruction, sign: int, context: Context) -> Iterator[Claim]:
        value, provisos = self._values.of(call.operands[0])
        if (needed := self._solver.fits(-value, call.type.bits, context)) is None:
            return
        if sign < 0:
            yield Claim(Linear(), provisos | needed)
        else:
            (a, p), (b, q) = (self._solver.upper_bound(side, context) for side in (value, -value))
            yield Claim(maximum(a, b), provisos | needed | p | q)

    def _of_quotient(
        self, result: Linear, name: str, definition: Instruction, sign: int, context: Context
    ) -> Iterator[Claim]:
        dividend, divisor = map(self._values.of, definition.operands[-2:])
        positive = self._at_least(dividend, 0, context)
        # Only these two round a negative dividend down.
        provisos = dividend.provisos if name in ("ashr", "quotient") else positive
        if name in ("ashr", "lshr"):
            shift = definition.operands[1].integer
            if shift is None or shift not in range(definition.type.bits):
                if positive is not None:
                    yield Claim(result - dividend.value if sign > 0 else -result, positive)
                return
            divisor = Claim(Linear(1 << shift))
        if provisos is None or (needed := self._at_least(divisor, 1, context)) is None:
            return
        if not divisor.value.terms:
            remainder = dividend.value - result * divisor.value.constant
            excess = -remainder if sign > 0 else remainder - divisor.value + 1
            yield Claim(excess, provisos | needed)
        elif positive is not None:
            yield Claim(result - dividend.value if sign > 0 else -result, positive | needed)
        if divisor.value.is_shared:  # this keeps the rounding, which the sum above loses
            end, further = self._solver.upper_bound(dividend.value * sign, context)
            limit = quotient(end * sign, divisor.value)
            yield Claim((result - limit) * sign, provisos | needed | further)

    def product_limit(self, atom: Atom, sign: int, context: Context) -> Claim:
        """The greatest of the products of its factors' ends."""
        sides, provisos = [], frozenset[Linear]()
        for factor in atom.operands:
            high, low = (self._solver.upper_bound(factor * s, context) for s in (1, -1))
            sides.append((Claim(-low.value, low.provisos), high))
        if all(low.value.low >= 0 for low, _ in sides):
            corners = [tuple(side[sign > 0] for side in sides)]
            provisos = provisos.union(*(low.provisos for low, _ in sides))
        else:
            corners = [(left, right) for left in sides[0] for right in sides[1]]
        provisos = provisos.union(*(end.provisos for corner in corners for end in corner))
        products = dict.fromkeys(product(left.value, right.value) for left, right in corners)
        limit = (maximum if sign > 0 else minimum)(*products)
        return Claim((Linear(0, {atom: 1}) - limit) * sign, provisos)

    def cases(self, definition: Instruction, sign: int) -> list[Case]:
        """As `Theory.cases` has them. It must not be the phi of a loop."""
        name, operands, conditions = operation_of(definition), definition.operands, self._conditions
        if name == "select":
            arms = zip(operands[1:], (True, False), strict=True)
            return [
                Case(self._values.of(arm), conditions.implied(operands[0], outcome))
                for arm, outcome in arms
            ]
        if name == "phi" and definition.result:
            home = conditions.homes[definition.result]
            return [
                Case(self._values.of(value), conditions.on_edge(source, home))
                for value, source in conditions.arrivals(definition)
            ]
        if name in ("umin", "umax", "smax" if sign > 0 else "smin"):
            return [Case(self._values.of(operand)) for operand in operands]
        return []
