"""How large a kernel's new arrays can be, and which of its arguments decide that."""

import itertools
from collections import Counter
from collections.abc import Iterable

from .. import builtins
from ..model import INTEGER_OPERATIONS, Function, Instruction, Value

_COMPUTING = INTEGER_OPERATIONS | {"icmp", "select", "phi", "freeze", "zext", "sext", "trunc"}
_MAX_DEPTH = 6

Polynomial = Counter[tuple[Value, ...]]


class Extents:
    """The function must not change."""

    def __init__(self, function: Function) -> None:
        self._definitions = function.definitions()
        self._parameters = {value for value in function.parameters if value.type.is_integer}
        self._unfinished: set[Value] = set()
        self.needed: set[Value] = set()
        """The parameters that must become constants for the bounds given so far to hold."""

    def arguments_behind(self, value: Value) -> set[Value] | None:
        """The parameters that a value is computed from. None if anything else goes into it."""
        seen, pending = set(), [value]
        while pending:
            if (value := pending.pop()) in seen or not value.is_local:
                continue
            seen.add(value)
            if value not in self._parameters:
                definition = self._definitions.get(value)
                if definition is None or not _is_arithmetic(definition):
                    return None
                pending += definition.operands
        return seen & self._parameters

    def bound(self, value: Value) -> int | None:
        """What a signed integer never exceeds, or None if there is no telling."""
        if value in self._unfinished:
            return None
        self._unfinished.add(value)
        bounds, seen, pending = [0], set(), [value]
        while pending and None not in bounds:
            if (candidate := pending.pop()) not in seen:
                seen.add(candidate)
                found = self._bound_or_candidates(candidate)
                if isinstance(found, list):
                    pending += found
                else:
                    bounds.append(found)  # type: ignore[arg-type]
        self._unfinished.remove(value)
        return None if None in bounds else max(bounds)

    def _bound_or_candidates(self, value: Value) -> int | list[Value] | None:
        """A list holds values of which it does not exceed the greatest."""
        if not value.is_local:
            return value.integer or 0
        if arguments := self.arguments_behind(value):
            self.needed |= arguments
            return 0
        if (definition := self._definitions.get(value)) is None:
            return None
        operands = definition.operands
        constant = operands[-1].integer if operands else None
        is_hint = definition.calls(builtins.HINT)
        name = builtins.hint_name(definition) if is_hint else builtins.math_function(definition)
        match name or definition.opcode:
            case "select":
                return operands[1:]
            case "phi" | "freeze" | "smax":
                return list(operands)
            case "range":
                return operands[2:4]
            case "length":
                span = self._span(*operands[1:4])
                return operands[4:] if span is None else span
            case "smin" | "umin" | "and" | "urem" | "remainder" if constant and constant > 0:
                return constant
            case "smin":
                return next((b for b in map(self.bound, operands) if b is not None), None)
            case "add" if constant and 0 < constant < 2**31:
                bound = self.bound(operands[0])
                return None if bound is None else bound + constant
        return None

    def _span(self, start: Value, stop: Value, step: Value) -> int | None:
        """The distance between the ends of a slice such as `a[i : i + 3]`. None is longer."""
        if not step.integer:
            return None
        low, high = (start, stop) if step.integer > 0 else (stop, start)
        distance = self._polynomial(high)
        distance.subtract(self._polynomial(low))
        factors = {factor for term, count in distance.items() if count for factor in term}
        arguments = list(map(self.arguments_behind, factors))
        if not all(arguments) or (not factors and not 0 <= distance[()] < 2**31):
            return None
        self.needed.update(*filter(None, arguments))
        return distance[()]

    def _polynomial(self, value: Value, depth: int = 0) -> Polynomial:
        if value.integer is not None:
            return Counter({(): value.integer})
        definition = self._definitions.get(value) if depth < _MAX_DEPTH else None
        if definition is None or definition.opcode not in ("add", "sub", "mul", "shl", "or"):
            return Counter({(value,): 1})
        left, right = (self._polynomial(operand, depth + 1) for operand in definition.operands)
        shift = definition.operands[1].integer
        if definition.opcode == "add" or "disjoint" in definition.flags:
            left.update(right)
        elif definition.opcode == "sub":
            left.subtract(right)
        elif definition.opcode == "mul":
            return _product(left, right)
        elif definition.opcode == "shl" and shift in range(63):
            return _product(left, Counter({(): 1 << (shift or 0)}))
        else:
            return Counter({(value,): 1})
        return left


def _is_arithmetic(instruction: Instruction) -> bool:
    if instruction.calls(builtins.HINT):
        return builtins.hint_name(instruction) not in ("range", "iteration")
    return instruction.opcode in _COMPUTING or instruction.calls("llvm.")


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    result: Polynomial = Counter()
    for (first, a), (second, b) in itertools.product(left.items(), right.items()):
        result[tuple(sorted(first + second, key=str))] += a * b
    return result


def calls_of(function: Function, prefix: str) -> list[Instruction]:
    return [instruction for instruction in function.instructions() if instruction.calls(prefix)]


def extents_of(new_arrays: Iterable[Instruction]) -> list[Value]:
    """Those of some calls of `builtins.NEW_ARRAY`."""
    return [extent for call in new_arrays for extent in call.operands[2:]]
