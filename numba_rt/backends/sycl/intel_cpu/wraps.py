"""Gives an access whose index may wrap around a second path, for the groups where it cannot.

To a CPU driver's vectoriser, `a[i + (n if i < 0 else 0)]` is a gather. But an index that rises
from one work-item to the next is negative for none of them if it is not for the first.
"""

import functools

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow, sort_blocks
from ....ir.analysis.divergence import UNIFORM, Divergence, query_seeds
from ....ir.attributes import IntPredicate
from ....ir.builder import Builder, rewrite
from ....ir.model import FALSE, Function, Instruction, Value, i64
from ....ir.types import I64
from .access_versioning import element_of, is_plain_access, versioned_access
from .workarounds import workaround

_ARITHMETIC = frozenset(("getelementptr", "add", "sub", "mul", "shl"))
_MAX_DEPTH = 12


@workaround("wrapped_indices")
def separate_wrapped_accesses(function: Function, ndim: int) -> None:
    flow = ControlFlow(function)
    if flow.is_reducible and (wraps := _Wraps(function, flow, ndim)).conditions:
        rewrite(function, wraps.separate)
        sort_blocks(function)


class _Wraps:
    def __init__(self, function: Function, flow: ControlFlow, ndim: int) -> None:
        self._definitions, self._dimension = function.definitions(), ndim - 1
        seeds = query_seeds(function, builtins.rising_queries(ndim - 1))
        self._lane_stride = Divergence(function, flow, seeds).lane_stride
        self.conditions: dict[Value, Value] = {}
        """Of each select that may wrap an index."""
        for value, select in self._definitions.items():
            if select.opcode == "select" and self._lane_stride(select.operands[0]) != UNIFORM:
                condition, _, plain = select.operands
                if self._witnesses(condition, _MAX_DEPTH):
                    self.conditions[value], seeds[value] = condition, self._lane_stride(plain)
        self._plain_lane_stride = Divergence(
            function, flow, seeds if self.conditions else None
        ).lane_stride
        self._behind = functools.cache(self._selects_behind)

    def _witnesses(self, value: Value, depth: int) -> list[Value]:
        """Rising indices, each of which is negative if this condition holds or this value is."""
        definition = self._definitions.get(value)
        if definition is None or not depth:
            return []
        if definition.opcode == "and":
            return [w for part in definition.operands for w in self._witnesses(part, depth - 1)]
        if definition.predicate is IntPredicate.SLT and definition.operands[1].integer == 0:
            return self._witnesses(definition.operands[0], depth - 1)
        is_rising = value.type == I64 and self._lane_stride(value) == 1
        return [value] if is_rising and self._is_plain_sum(value, depth) else []

    def _is_plain_sum(self, value: Value, depth: int) -> bool:
        if self._lane_stride(value) == UNIFORM:
            return True
        definition = self._definitions[value]
        if query := builtins.query_of(definition):
            return query[0] in ("global_id", "local_id")
        is_sum = depth > 0 and definition.opcode in _ARITHMETIC
        return is_sum and all(self._is_plain_sum(v, depth - 1) for v in definition.operands)

    def _for_first_item(self, builder: Builder, value: Value) -> Value:
        if self._lane_stride(value) == UNIFORM:
            return value
        definition = self._definitions[value]
        if query := builtins.query_of(definition):
            names = (builtins.query_name(n, self._dimension) for n in ("group_id", "local_size"))
            origin = builder.binary("mul", *(builder.call(name, I64) for name in names))
            return origin if query[0] == "global_id" else i64(0)
        operands = (self._for_first_item(builder, operand) for operand in definition.operands)
        return builder.binary(definition.opcode, *operands)

    def _selects_behind(self, value: Value, depth: int) -> tuple[Value, ...]:
        if value in self.conditions:
            return (value,)
        definition = self._definitions.get(value)
        if definition is None or definition.opcode not in _ARITHMETIC or not depth:
            return ()
        return tuple({s: 0 for v in definition.operands for s in self._behind(v, depth - 1)})

    def _unwrapped(self, builder: Builder, value: Value, depth: int) -> Value:
        if not self._behind(value, depth):
            return value
        definition = self._definitions[value]
        if value in self.conditions:
            return definition.operands[2]
        operands = [self._unwrapped(builder, v, depth - 1) for v in definition.operands]
        return builder.recompute(definition, *operands)

    def separate(self, builder: Builder, access: Instruction) -> Value | bool | None:
        if not is_plain_access(access):
            return None
        pointer = access.operands[-1]
        selects = self._behind(pointer, _MAX_DEPTH)
        if not selects or self._plain_lane_stride(pointer) != element_of(access).size:
            return None
        may_wrap = FALSE
        for select in selects:
            index = self._witnesses(self.conditions[select], _MAX_DEPTH)[-1]
            # Unsigned and far from the limit, so that the later work-items do not overflow either.
            is_unsafe = builder.compare("uge", self._for_first_item(builder, index), i64(2**62))
            may_wrap = builder.binary("or", may_wrap, is_unsafe)
        unwrapped = functools.partial(self._unwrapped, builder, pointer, _MAX_DEPTH)
        return versioned_access(builder, access, may_wrap, unwrapped)
