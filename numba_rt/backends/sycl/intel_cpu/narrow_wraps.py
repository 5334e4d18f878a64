"""Wraps an int32 index around in 32 bits, where the array's extent fits them.

A CPU gathers twice as many elements at once by 32-bit offsets, but the sum of an index and an
extent has 64.
"""

from typing import NamedTuple

from ....ir.analysis.cfg import ControlFlow, sort_blocks
from ....ir.analysis.divergence import UNIFORM
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i32, i64
from ....ir.passes.barriers import divergence_within
from ....ir.passes.wraparound import Wrap, wrap_of
from ....ir.types import I32, I64, VOID, Type
from .access_versioning import is_plain_access, versioned_access
from .workarounds import workaround


class _Element(NamedTuple):
    """`base[wrap.index]`, among elements of the LLVM type `type`."""

    base: Value
    type: Type
    wrap: Wrap


@workaround("narrow_wraps")
def narrow_wrapped_indices(function: Function) -> None:
    flow, definitions = ControlFlow(function), function.definitions()
    elements = {
        access: element
        for access in filter(is_plain_access, function.instructions())
        if (element := _wrapped_element(access.operands[-1], definitions))
    }
    if not elements or not flow.is_reducible:
        return
    lane_stride = divergence_within(function, flow).lane_stride

    def narrow(builder: Builder, access: Instruction) -> Value | bool | None:
        if access not in elements:
            return None
        base, type_, wrap = elements[access]
        index, extent = wrap.index, wrap.extent
        if (
            lane_stride(index) == UNIFORM
            or lane_stride(base) != UNIFORM
            or lane_stride(extent) != UNIFORM
        ):
            return None

        def pointer() -> Value:
            addend = builder.select(wrap.is_negative, builder.emit("trunc", I32, extent), i32(0))
            offset = builder.emit("sext", I64, builder.binary("add", index, addend))
            return builder.element(type_, base, offset)

        return versioned_access(
            builder, access, builder.compare("uge", extent, i64(2**31)), pointer
        )

    rewrite(function, narrow)
    sort_blocks(function)


def _wrapped_element(pointer: Value, definitions: dict[Value, Instruction]) -> _Element | None:
    """LLVM adds the index and the extent to the base in either order, or first to each other."""

    def operands_of(value: Value, opcode: str, element: Type = VOID) -> list[Value]:
        found = definitions.get(value)
        return (
            found.operands
            if found and (found.opcode, found.element_type) == (opcode, element)
            else []
        )

    type_ = definitions[pointer].element_type if pointer in definitions else VOID
    if len(last := operands_of(pointer, "getelementptr", type_)) != 2:
        return None
    if terms := operands_of(last[1], "add"):
        base = last[0]
    elif len(first := operands_of(last[0], "getelementptr", type_)) == 2:
        base, terms = first[0], [first[1], last[1]]
    for addend, index in zip(terms, reversed(terms), strict=True):
        wrap = wrap_of(addend, definitions)
        if wrap and wrap.index.type == I32 and operands_of(index, "sext") == [wrap.index]:
            return _Element(base, type_, wrap)
    return None
