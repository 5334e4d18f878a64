"""How a kernel uses its arrays and its work-item ids, read from its neutral module.

Each integer and pointer is taken as a sum of products of symbols. Constants, and what is loaded
from memory, are left out. That is enough to see which id runs along which axis.
"""

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from numba.core.compiler_lock import global_compiler_lock

from ..ir import builtins
from ..ir.builder import Builder, rewrite
from ..ir.model import Function, Instruction, Value
from ..ir.parameters import Parameter
from ..ir.reading import as_model
from ..program.program import Program
from .id_guards import ID_QUERIES, Guards

# A symbol is a parameter's position, or the "id" or the "size" of one dimension of the range.
Symbol = int | tuple[str, int]
Terms = frozenset[frozenset[Symbol]]

_CONSTANT: Terms = frozenset()
_QUERIES = dict.fromkeys(ID_QUERIES, "id") | {"global_size": "size", "group_count": "size"}
_MAX_TERMS = 64  # beyond it a product counts as a sum, so that no hash function blows up


class Sweep(NamedTuple):
    """The id of one dimension indexes an axis of the array at a position among the parameters."""

    dimension: int
    array: int
    axis: int
    inner: tuple[int, ...]
    """The dimensions by whose sizes the id is multiplied, as it is in a linear id."""


@dataclass
class Usage:
    guards: Guards
    sweeps: dict[Sweep, set[str]] = field(default_factory=dict)
    """With the blocks in which each has an access."""
    written: set[int] = field(default_factory=set)
    """The positions of arrays."""


_usages: weakref.WeakKeyDictionary[Program, Usage] = weakref.WeakKeyDictionary()


@global_compiler_lock
def usage_of(program: Program) -> Usage:
    if program not in _usages:
        _usages[program] = _read(program)
    return _usages[program]


def _read(program: Program) -> Usage:
    module = program.module
    # Code for the extents of its small arrays no longer shows which axis an id goes along.
    function = as_model(module.source if module.has_open_extents else module.optimised, "").kernel
    rewrite(function, _first_operand_of_index)
    usage = Usage(Guards(function))
    parameters = enumerate(program.module.parameters)
    arrays = {i: p for i, p in parameters if p.is_array}
    known = _terms(function)
    for label, block in function.blocks.items():
        for instruction in block.instructions:
            if instruction.opcode not in ("load", "store", "atomicrmw", "cmpxchg", "call"):
                continue
            for terms in (known.get(operand, _CONSTANT) for operand in instruction.operands):
                for array in arrays.keys() & _symbols(terms):
                    for sweep in _sweeps(terms, array, arrays[array]):
                        usage.sweeps.setdefault(sweep, set()).add(label)
                    usage.written.update([array] * (instruction.opcode != "load"))
    return usage


def _first_operand_of_index(_: Builder, call: Instruction) -> Value | None:
    return call.operands[0] if call.callee == builtins.INDEX or call.calls(builtins.HINT) else None


def _symbols(terms: Terms) -> frozenset[Symbol]:
    return frozenset().union(*terms)


def _ids(symbols: frozenset[Symbol]) -> list[int]:
    return [dimension for dimension in range(3) if ("id", dimension) in symbols]


def _sweeps(address: Terms, array: int, parameter: Parameter) -> Iterator[Sweep]:
    """An index is multiplied by its axis's stride, or by the extents of the faster axes."""
    extents = range(array + 1, array + 1 + parameter.extent_count)
    for term in address:
        factors = [n for n, position in enumerate(extents) if position in term]
        if parameter.layout == "A":
            axes = [n - parameter.ndim for n in factors if n >= parameter.ndim]
        elif len(factors) < parameter.ndim:
            axes = [len(factors) if parameter.layout == "F" else parameter.ndim - 1 - len(factors)]
        else:
            axes = []
        for dimension in _ids(term):
            inner = tuple(d for d in range(3) if d != dimension and ("size", d) in term)
            yield from (Sweep(dimension, array, axis, inner) for axis in axes)


def _terms(function: Function) -> dict[Value, Terms]:
    known = {value: _single(position) for position, value in enumerate(function.parameters)}
    changed = True
    while changed:
        changed = False
        for instruction in function.instructions():
            if instruction.result and (instruction.type.is_integer or instruction.type.is_pointer):
                earlier = known.get(instruction.result, _CONSTANT)
                known[instruction.result] = terms = earlier | _computed(instruction, known)
                changed |= terms != earlier
    return known


def _single(symbol: Symbol) -> Terms:
    return frozenset([frozenset([symbol])])


def _computed(instruction: Instruction, known: dict[Value, Terms]) -> Terms:
    if (query := builtins.query_of(instruction)) and query[0] in _QUERIES:
        return _single((_QUERIES[query[0]], query[1]))
    opcode = instruction.opcode
    # A remainder stays below its divisor, whatever the id.
    if query or opcode in ("load", "atomicrmw", "icmp", "fcmp", "urem", "srem"):
        return _CONSTANT
    operands = [known.get(value, _CONSTANT) for value in instruction.operands]
    is_choice = opcode == "select" or builtins.math_function(instruction) in ("smin", "umin")
    is_clamp = is_choice and not all(_ids(_symbols(terms)) for terms in operands[-2:])
    if is_clamp and instruction.type.is_integer:
        return frozenset(term for terms in operands for term in terms if not _ids(term))
    if opcode == "mul" and 0 < len(operands[0]) * len(operands[1]) <= _MAX_TERMS:
        return frozenset(left | right for left in operands[0] for right in operands[1])
    return frozenset().union(*operands)
