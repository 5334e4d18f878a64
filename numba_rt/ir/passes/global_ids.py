"""Finds the global ids and sizes that a kernel computes from its group's.

CUDA programs write `blockIdx.x * blockDim.x + threadIdx.x`. The prover knows more of the id itself.
"""

import functools

from .. import builtins
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value
from ..types import I64
from .unused_integers import drop_unused_integers

_MAX_DEPTH = 5


def use_global_ids(function: Function) -> None:
    """Afterwards the function asks only the queries whose answers it uses."""
    definitions = function.definitions()

    def query(value: Value) -> tuple[str, int] | None:
        return builtins.query_of(definitions[value]) if value in definitions else None

    def times_local_size(value: Value | None, name: str) -> int | None:
        """The dimension, if the value is that query times the group's size."""
        definition = definitions.get(value) if value else None
        if not definition or definition.opcode != "mul":
            return None
        factors = set(map(query, definition.operands))
        return next((d for d in range(3) if factors == {(name, d), ("local_size", d)}), None)

    def terms(value: Value, depth: int = _MAX_DEPTH) -> list[Value]:
        definition = definitions.get(value)
        if not depth or not definition or definition.opcode != "add":
            return [value]
        return [term for operand in definition.operands for term in terms(operand, depth - 1)]

    def joined(builder: Builder, instruction: Instruction) -> Value | None:
        if (dimension := times_local_size(instruction.result, "group_count")) is not None:
            return builder.call(builtins.query_name("global_size", dimension), I64)
        if instruction.opcode != "add":
            return None
        left, right = map(terms, instruction.operands)
        for starts, ids in ((left, right), (right, left)):
            for start in starts:
                dimension = times_local_size(start, "group_id")
                if own := next((v for v in ids if query(v) == ("local_id", dimension)), None):
                    starts.remove(start)
                    ids.remove(own)
                    whole = builder.call(builtins.query_name("global_id", dimension or 0), I64)
                    add = functools.partial(builder.binary, "add")
                    return functools.reduce(add, starts + ids, whole)
        return None

    rewrite(function, joined)
    drop_unused_integers(function)
