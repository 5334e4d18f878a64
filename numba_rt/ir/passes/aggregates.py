"""Splits structs and arrays held in registers into their scalars.

LLVM's SPIR-V back end aborts on a phi or select of a struct, and the host's vectoriser
widens scalars only.
"""

import math
from collections.abc import Iterator

from .. import constants
from ..analysis.cfg import sort_blocks
from ..builder import Builder, rewrite
from ..model import Function, Instruction, Value, i32
from ..types import Type

Path = tuple[int, ...]


def _leaves(type_: Type, path: Path = ()) -> Iterator[tuple[Path, Type]]:
    if not type_.is_aggregate:
        yield path, type_
        return
    for index, member in enumerate(type_.members):
        yield from _leaves(member, (*path, index))


def split_aggregates(function: Function) -> None:
    """Afterwards only a call or a cmpxchg gives an aggregate, and only extractvalue takes one."""
    sort_blocks(function)
    splitter = _Splitter()
    rewrite(function, splitter.split)
    for phi, original, path in splitter.phis:
        phi.operands = [splitter.scalars(operand)[path] for operand in original.operands]
    function.replace_uses(splitter.extracted)


class _Splitter:
    def __init__(self) -> None:
        self._scalars: dict[Value, dict[Path, Value]] = {}
        self.phis: list[tuple[Instruction, Instruction, Path]] = []
        self.extracted: dict[Value, Value] = {}

    def scalars(self, value: Value) -> dict[Path, Value]:
        if not value.type.is_aggregate:
            return {(): value}
        if value.is_local:
            return self._scalars[value]
        return {
            (index, *path): scalar
            for index, member in enumerate(constants.members_of(value))
            for path, scalar in self.scalars(member).items()
        }

    def split(self, builder: Builder, instruction: Instruction) -> bool | None:
        result, operands = instruction.result, instruction.operands
        if instruction.opcode == "store" and operands[0].type.is_aggregate:
            for path, scalar in self.scalars(operands[0]).items():
                pointer = _member_pointer(builder, operands[0].type, operands[1], path)
                builder.store(scalar, pointer, _member_alignment(instruction, path))
            return True
        if result is None or not (result.type.is_aggregate or instruction.opcode == "extractvalue"):
            return None
        if instruction.opcode in ("call", "cmpxchg"):
            builder.block.instructions.append(instruction)
        scalars = {
            path: self._scalar(builder, instruction, path, type_)
            for path, type_ in _leaves(result.type)
        }
        if result.type.is_aggregate:
            self._scalars[result] = scalars
        else:
            self.extracted[result] = scalars[()]
        return True

    def _scalar(self, builder: Builder, instruction: Instruction, path: Path, type_: Type) -> Value:
        """The scalar at `path` in an instruction's result."""
        assert instruction.result
        operands = instruction.operands
        match instruction.opcode:
            case "extractvalue":
                return self.scalars(operands[0])[(*instruction.indices, *path)]
            case "insertvalue":
                prefix = instruction.indices
                if path[: len(prefix)] == prefix:
                    return self.scalars(operands[1])[path[len(prefix) :]]
                return self.scalars(operands[0])[path]
            case "select":
                return builder.select(operands[0], *(self.scalars(v)[path] for v in operands[1:]))
            case "freeze":
                return builder.emit("freeze", type_, self.scalars(operands[0])[path])
            case "load":
                pointer = _member_pointer(builder, instruction.type, operands[0], path)
                return builder.load(type_, pointer, _member_alignment(instruction, path))
            case "phi":
                result = builder.emit("phi", type_)
                builder.block.instructions[-1].labels = list(instruction.labels)
                self.phis.append((builder.block.instructions[-1], instruction, path))
                return result
        return builder.extract(instruction.result, *path)


def _member_pointer(builder: Builder, aggregate: Type, pointer: Value, path: Path) -> Value:
    return builder.element(aggregate, pointer, *map(i32, (0, *path)))


def _member_alignment(access: Instruction, path: Path) -> int | None:
    """None if the member is sure to have its type's own."""
    type_ = (access.result or access.operands[0]).type
    alignment = access.alignment or type_.alignment
    for index in path:
        alignment, type_ = math.gcd(alignment, type_.offset_of(index)), type_.members[index]
    return alignment if alignment < type_.alignment or access.alignment == 1 else None
