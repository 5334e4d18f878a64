"""The conditions with which a kernel starts, such as `if 0 < i < n`, as bounds on its ids.

Intel's CPU driver turns a leading guard into the bounds of its loop over work-items, which is much
faster than masking them. But it solves many guards wrongly: `n - i > 3`, `np.int8(i) < n`, and
`i <= n` where n is 0. So they are solved here, and the driver is shown only the result.
"""

from collections import Counter
from dataclasses import dataclass

from ....ir import builtins
from ....ir.analysis.divergence import acts_for_each_lane
from ....ir.attributes import Relation
from ....ir.builder import Builder
from ....ir.model import DIVISIONS, FALSE, TRUE, Block, Function, Instruction, Value, i64
from .opaque_values import opaque, seem_to_store
from .workarounds import workaround

_ID_BITS = builtins.ID_LIMIT.bit_length() - 1
_IMMOVABLE = DIVISIONS | {"load", "phi"}


@dataclass(frozen=True)
class _Limit:
    """A global id plus `shift` is in `relation` to `bound`, which all work-items share."""

    dimension: int
    shift: int
    relation: Relation
    bound: Value
    is_unsigned: bool = False


@dataclass(frozen=True)
class _Shared:
    """A condition that all work-items share is `wanted`."""

    condition: Value
    wanted: bool


class LeadingGuards:
    """The blocks at the start of a function that only choose between going on and returning."""

    def __init__(self, function: Function) -> None:
        self._function, self._definitions = function, function.definitions()
        self._own: set[Value] = set()  # values that may differ between work-items
        self._blocks: list[Block] = []
        self._terms: list[_Limit | _Shared] = []
        self.body = function.entry
        """The first block behind them."""
        # A branch on ids would hide from the driver that a whole group reaches a barrier.
        if not function.calls(builtins.BARRIER) and not function.calls(builtins.SUB_GROUP):
            self._find()

    @workaround("leading_guards")
    def _find(self) -> None:
        blocks = self._function.blocks
        entrances = Counter(label for block in blocks.values() for label in block.successors)
        while self._is_movable(block := self.body) and block.terminator.opcode == "br":
            onward = [label for label in block.successors if not self._only_returns(blocks[label])]
            if len(onward) != 1 or entrances[onward[0]] != 1 or blocks[onward[0]].phis:
                return
            terms = self._terms_of(block.terminator.operands, onward[0] == block.successors[0])
            if terms is None:
                return
            self._terms += terms
            self._blocks.append(block)
            self.body = blocks[onward[0]]

    def _is_movable(self, block: Block) -> bool:
        """Whether any work-item may run it. This also notes which of its values differ."""
        for instruction in block.instructions[:-1]:
            if instruction.result is None:  # a store, a fence, or a call such as memset
                return False
            query = builtins.query_of(instruction)
            if instruction.opcode in _IMMOVABLE or (acts_for_each_lane(instruction) and not query):
                return False
            asks_own = query and query[0] not in builtins.SIZE_QUERIES
            is_own = asks_own or instruction.opcode == "alloca"
            if is_own or not self._own.isdisjoint(instruction.operands):
                self._own.add(instruction.result)
        return True

    def _only_returns(self, block: Block) -> bool:
        for _ in self._function.blocks:  # a loop of empty blocks never ends
            if len(block.instructions) > 1 or len(block.successors) != 1:
                break
            block = self._function.blocks[block.successors[0]]
        return len(block.instructions) == 1 and not block.successors

    def _terms_of(self, conditions: list[Value], wanted: bool) -> list[_Limit | _Shared] | None:
        """Terms that all hold just if each condition is `wanted`; None if there are none such."""
        terms: list[_Limit | _Shared] = []
        for condition in conditions:
            if (found := self._terms_of_one(condition, wanted)) is None:
                return None
            terms += found
        return terms

    def _terms_of_one(self, condition: Value, wanted: bool) -> list[_Limit | _Shared] | None:
        if condition not in self._own:
            return [_Shared(condition, wanted)]
        source = self._definitions[condition]
        match source.opcode, wanted, source.operands:
            case ("and", True, _) | ("or", False, _):
                return self._terms_of(source.operands, wanted)
            case "select", True, [_, _, otherwise] if otherwise == FALSE:
                return self._terms_of(source.operands[:2], wanted)
            case "select", False, [_, then, _] if then == TRUE:
                return self._terms_of(source.operands[::2], wanted)
            case "icmp", _, _:
                return self._limits(source, wanted)
        return None

    def _limits(self, comparison: Instruction, wanted: bool) -> list[_Limit | _Shared] | None:
        (own, bound), predicate = comparison.operands, comparison.int_predicate
        if own not in self._own:
            own, bound, predicate = bound, own, predicate.mirrored
        if bound in self._own or (place := self._shifted_id(own)) is None:
            return None
        relation, (dimension, shift) = (predicate if wanted else predicate.negated).relation, place
        if relation is Relation.NE:
            is_positive = bound.integer == shift == 0
            return [_Limit(dimension, 0, Relation.GT, bound)] if is_positive else None
        if not predicate.is_unsigned or not shift:
            return [_Limit(dimension, shift, relation, bound, predicate.is_unsigned)]
        # LLVM's form for a range between constants
        if relation.is_less and bound.integer is not None and bound.integer >= 0:
            return [_Limit(*place, Relation.GE, i64(0)), _Limit(*place, relation, bound)]
        return None

    def _shifted_id(self, value: Value) -> tuple[int, int] | None:
        """The dimension of a global id, and the constant that is added to it."""
        source, shift = self._definitions[value], 0
        if source.opcode == "add" and (term := source.operands[1].integer) is not None:
            source, shift = self._definitions[source.operands[0]], term
        query = builtins.query_of(source)
        is_id = query and query[0] == "global_id" and abs(shift) < builtins.ID_LIMIT
        return (query[1], shift) if query and is_id else None

    def replace(self, builder: Builder, extents: list[Value]) -> list[tuple[Value, Value]]:
        """Moves the guards' arithmetic to `builder`, which must then branch to `body` only for ids
        from the first bound of each dimension up to, and not including, the second."""
        for block in self._blocks:
            builder.block.instructions += self._function.blocks.pop(block.label).instructions[:-1]
        lows, highs = [i64(0)] * len(extents), list(extents)
        for term in self._terms:
            if isinstance(term, _Shared):
                arms = (highs[0], i64(0)) if term.wanted else (i64(0), highs[0])
                highs[0] = builder.select(term.condition, *arms)
                continue
            d = term.dimension
            at = _id_at_bound(builder, term, extents[d])
            after = builder.binary("add", at, i64(1))
            if not term.relation.is_less:
                lows[d] = _pick(builder, "sgt", lows[d], after if term.relation.is_strict else at)
            if term.relation.is_less or term.relation is Relation.EQ:
                highs[d] = _pick(builder, "slt", highs[d], at if term.relation.is_strict else after)
        return list(zip(lows, highs, strict=True))


def _pick(builder: Builder, predicate: str, left: Value, right: Value) -> Value:
    return builder.select(builder.compare(predicate, left, right), left, right)


def _id_at_bound(builder: Builder, limit: _Limit, extent: Value) -> Value:
    """It is kept from -1 to `extent`, where nothing overflows."""
    bound, shift = limit.bound, i64(limit.shift)
    if limit.is_unsigned:
        return _pick(builder, "ult", bound, extent)
    bound = _pick(builder, "slt", bound, builder.binary("add", extent, shift))
    return builder.binary("sub", _pick(builder, "sgt", bound, i64(limit.shift - 1)), shift)


@workaround("leading_guards")
def hide_later_guards(builder: Builder, never_negative: Value) -> None:
    """The driver looks for guards only as far as the first branch that is not one."""
    seem_to_store(builder, never_negative)


def bound_in_tile(builder: Builder, bound: Value, offset: Value) -> Value:
    """For the driver's own ids, which start from zero in each tile.

    If the driver knew anything of the bound, it might change the comparison into another.
    """
    in_tile = builder.binary("sub", _pick(builder, "sgt", bound, offset), offset)
    return opaque(builder, in_tile, builder.binary("ashr", offset, i64(_ID_BITS)))
