"""What a getelementptr adds to its pointer."""

from collections.abc import Iterator

from ..model import Instruction, Value, i64
from ..types import ArrayType, VectorType


def offset_terms(gep: Instruction) -> Iterator[tuple[Value, int]]:
    """For each index, two factors of the bytes that it adds."""
    type_ = gep.element_type
    for index in gep.operands[1:2]:
        yield index, type_.size
    for index in gep.operands[2:]:
        if isinstance(type_, ArrayType | VectorType):
            type_ = type_.element
            yield index, type_.size
        else:
            yield i64(1), type_.offset_of(index.integer or 0)
            type_ = type_.members[index.integer or 0]
