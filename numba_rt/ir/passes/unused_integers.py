"""Drops integer arithmetic that nothing needs, so that an analysis can count a value's users."""

from .. import builtins
from ..builder import rewrite
from ..model import CASTS, INTEGER_OPERATIONS, Function, Instruction

_COMPUTING = CASTS | INTEGER_OPERATIONS | {"icmp", "select", "phi"}


def _only_computes(instruction: Instruction) -> bool:
    is_pure = instruction.opcode in _COMPUTING or builtins.is_pure(instruction)
    return instruction.type.is_integer and is_pure


def drop_unused_integers(function: Function) -> None:
    definitions = function.definitions()
    pending = [i for i in function.instructions() if not _only_computes(i)]
    needed = set(pending)
    while pending:
        sources = {definitions[v] for v in pending.pop().operands if v in definitions} - needed
        needed |= sources
        pending += sources
    rewrite(function, lambda _, instruction: None if instruction in needed else True)
