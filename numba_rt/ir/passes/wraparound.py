"""Resolves negative-index wraparound, and omits it where an index cannot be negative.

Integer arithmetic in kernels wraps on overflow, so LLVM cannot tell that `i * n + j` is not
negative. But a sum, difference or product that overflowed would be no valid index either. So on the
way from non-negative values to an index, and only there, overflow is ruled out.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .. import builtins
from ..attributes import IntPredicate
from ..builder import Builder, rewrite
from ..model import FALSE, Function, Instruction, Value, i64
from ..types import I64

_MAX_TERMS = 64


def resolve_wraparound(function: Function) -> None:
    if not function.calls(builtins.WRAP_INDEX):
        return
    definitions = function.definitions()
    certain = _greatest_set(definitions, _is_certainly_non_negative)
    usable = _greatest_set(
        definitions, lambda i, known: i.result in certain or _is_index_arithmetic(i, known)
    )

    def doubtful_terms(index: Value) -> list[Value]:
        """Values of which one must be negative for `index` to be."""
        terms: list[Value] = []
        pending = [index]
        while pending and len(terms) + len(pending) < _MAX_TERMS:
            value = pending.pop()
            if value in usable or (value.integer is not None and value.integer >= 0):
                continue
            if value in definitions and _is_sum_or_product(definitions[value]):
                pending += definitions[value].operands
            else:
                terms.append(value)
        return terms + pending

    def resolve(builder: Builder, instruction: Instruction) -> Value | None:
        if not instruction.calls(builtins.WRAP_INDEX):
            return None
        index, extent = instruction.operands
        terms = doubtful_terms(index)
        if not terms:
            return index
        # LLVM folds this away where a branch shows the terms to be non-negative.
        any_negative = FALSE
        for term in terms:
            is_difference = term in definitions and definitions[term].opcode == "sub"
            sides = definitions[term].operands if is_difference else (term, i64(0))
            any_negative = builder.binary("or", any_negative, builder.compare("slt", *sides))
        wraps = builder.binary("and", any_negative, builder.compare("slt", index, i64(0)))
        return builder.select(wraps, builder.binary("add", index, extent), index)

    rewrite(function, resolve)


@dataclass(frozen=True)
class Wrap:
    """`extent if index < 0 else 0`, which is what optimised code adds to an index."""

    is_negative: Value
    index: Value
    extent: Value


def wrap_of(value: Value, definitions: dict[Value, Instruction]) -> Wrap | None:
    select = definitions.get(value)
    if not select or select.opcode != "select" or select.operands[2] != i64(0):
        return None
    condition, extent, _ = select.operands
    test = definitions.get(condition)
    if not test or test.predicate is not IntPredicate.SLT or test.operands[1].integer != 0:
        return None
    return Wrap(condition, test.operands[0], extent)


Known = Callable[[Value], bool]


def _greatest_set(
    definitions: dict[Value, Instruction], holds: Callable[[Instruction, Known], bool]
) -> set[Value]:
    """Starts from every value, so that a loop's counter may vouch for itself."""
    members = set(definitions)

    def known(value: Value) -> bool:
        if value.is_local:
            return value in members
        return value.is_undefined or (value.integer is not None and value.integer >= 0)

    while refuted := {value for value in members if not holds(definitions[value], known)}:
        members -= refuted
    return members


def _is_sum_or_product(instruction: Instruction) -> bool:
    if instruction.type != I64:
        return False
    if instruction.opcode == "shl":  # a long shift is how LLVM writes a narrowing cast
        return (instruction.operands[1].integer or 64) < 32
    return instruction.opcode in ("add", "mul", "or")


def _is_index_arithmetic(instruction: Instruction, known: Known) -> bool:
    if instruction.opcode == "select":
        return all(map(known, instruction.operands[1:]))
    passes_on = instruction.opcode == "phi" or _is_sum_or_product(instruction)
    return passes_on and all(map(known, instruction.operands))


def _is_certainly_non_negative(instruction: Instruction, known: Known) -> bool:
    operands = instruction.operands
    match builtins.math_function(instruction) or instruction.opcode:
        case "zext":
            return True
        case "lshr":
            return bool(operands[1].integer) or known(operands[0])
        case "sext" | "ashr" | "udiv" | "srem" | "freeze":
            return known(operands[0])
        case "and" | "smax" | "umin" | "urem":
            return any(map(known, operands))
        case "phi" | "or" | "xor" | "sdiv" | "smin" | "umax":
            return all(map(known, operands))
        case "select":
            return all(map(known, operands[1:]))
        case "add" if "nsw" in instruction.flags:  # the counter of a range
            return all(map(known, operands))
    return builtins.query_of(instruction) is not None
