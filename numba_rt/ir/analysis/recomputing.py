"""Which values are cheaper to compute again behind a barrier than to keep for each work-item."""

import functools
from collections.abc import Callable, Iterable, Mapping

from .. import builtins
from ..model import DIVISIONS, INTEGER_OPERATIONS, Instruction, Value

_CHEAP = (INTEGER_OPERATIONS | set("getelementptr icmp select trunc zext sext".split())) - DIVISIONS
_MAX_DEPTH = 16


class Recomputing:
    """They come from ids and from values that `is_shared`. `also_cheap` is one more opcode."""

    def __init__(
        self,
        definitions: Mapping[Value, Instruction],
        is_shared: Callable[[Value], bool],
        also_cheap: str,
    ) -> None:
        self._definitions, self._is_shared = definitions, is_shared
        self._cheap = _CHEAP | {also_cheap}
        self._depth = functools.cache(self._find_depth)

    def covers(self, value: Value) -> bool:
        return self._depth(value) > 0

    def ingredients(self, values: Iterable[Value]) -> list[Value]:
        """The values to keep, so as to have these again."""
        found: dict[Value, None] = {}
        pending = list(values)
        while pending:
            if (value := pending.pop()) in self._definitions and value not in found:
                found[value] = None
                pending += self._definitions[value].operands if self.covers(value) else []
        return [value for value in found if not self.covers(value)]

    def _find_depth(self, value: Value) -> int:
        """The longest chain of instructions that gives `value` again; 0 if it must be kept."""
        definition = self._definitions[value]
        if builtins.query_of(definition):
            return 1
        operands = [operand for operand in definition.operands if operand in self._definitions]
        if definition.opcode not in self._cheap:
            return 0
        if not all(self._depth(operand) or self._is_shared(operand) for operand in operands):
            return 0
        depth = 1 + max(map(self._depth, operands), default=0)
        return depth if depth <= _MAX_DEPTH else 0
