"""Gives each place that makes arrays its private memory."""

import math

from ...errors import CompileError
from .. import builtins
from ..analysis.cfg import ControlFlow
from ..builder import Builder, rewrite
from ..builtins import LIBRARY_CODE_BITS, MAX_PRIVATE_BYTES
from ..fault_table import FaultTable
from ..model import Function, Instruction, Value, i64
from ..source_lines import refusal
from ..types import I64, ArrayType
from .extents import Extents, calls_of, extents_of
from .lifetimes import Lifetimes

_FUSE = "store or reduce the expression in the statement that computes it"


class NoRoomError(CompileError):
    """A kernel makes an array that cannot be given private memory."""


def _refusal(cause: str, call: Instruction, faults: FaultTable) -> Exception:
    location = faults.locations.get((call.operands[0].integer or 0) >> LIBRARY_CODE_BITS)
    return NoRoomError(str(refusal(cause, [location] if location else [])))


def capacities(function: Function, extents: Extents, faults: FaultTable) -> dict[Instruction, int]:
    """The most elements that each call of `builtins.NEW_ARRAY` can be asked for.

    They hold only if `extents` is left needing no argument.
    """
    found = {}
    for call in calls_of(function, builtins.NEW_ARRAY):
        bounds = list(map(extents.bound, extents_of([call])))
        if None in bounds:
            raise _refusal(
                "this line makes an array whose size is not known at the launch; take its shape "
                f"from constants, arguments and their shapes, bound it as in min(n, 8), or {_FUSE}",
                call,
                faults,
            )
        found[call] = math.prod(bound or 0 for bound in bounds)
    return found


def settle_capacities(function: Function, faults: FaultTable) -> None:
    """Leaves each call of `builtins.NEW_ARRAY` with its capacity as its only extent."""
    extents = Extents(function)
    found = capacities(function, extents, faults)
    assert not extents.needed, "an extent depends on an argument that has not been fixed"
    for call, capacity in found.items():
        call.callee = f"{builtins.NEW_ARRAY}1.{call.callee.rpartition('.')[2]}"
        _require_room(call, capacity * call.operands[1].type.size, 0, faults)
        call.operands[2:] = [i64(capacity)]


def _require_room(call: Instruction, size: int, taken: int, faults: FaultTable) -> None:
    if size + taken > MAX_PRIVATE_BYTES:
        others = f", of which other arrays take {taken}" * bool(taken)
        raise _refusal(
            f"this line needs {size} bytes for a new array, but a work-item has "
            f"{MAX_PRIVATE_BYTES} bytes of private memory{others}; pass an array to work in, "
            f"or {_FUSE}",
            call,
            faults,
        )


def allocate(function: Function, faults: FaultTable) -> None:
    """In a loop, a place has a slot for each of its earlier arrays that may still be in use."""
    lifetimes, allocas = Lifetimes(function), list[Instruction]()
    taken = sum(i.element_type.size for i in function.instructions() if i.opcode == "alloca")

    def place(builder: Builder, call: Instruction) -> Value | None:
        nonlocal taken
        if not call.calls(builtins.NEW_ARRAY):
            return None
        assert call.result
        if call.result in escaping_loops:
            cause = "a loop keeps this line's arrays where they cannot be followed; use variables"
            raise _refusal(cause, call, faults)
        _, sample, capacity = call.operands
        in_use, count = lifetimes.aliases_after(call.result), max(capacity.integer or 0, 1)
        type_ = ArrayType(ArrayType(sample.type, count), len(in_use) + 1)
        _require_room(call, type_.size, taken, faults)
        taken += type_.size
        memory = function.new_value(call.type)
        allocas.append(Instruction("alloca", memory, [], element_type=type_))
        return _free_slot(builder, memory, count * sample.type.size, in_use) if in_use else memory

    escaping_loops = lifetimes.escaped and lifetimes.escaped & _repeated(function)
    rewrite(function, place)
    function.entry.instructions[:0] = allocas


def _repeated(function: Function) -> set[Value | None]:
    flow = ControlFlow(function)
    labels = (label for loop in flow.natural_loops for label in loop.body)
    blocks = map(function.blocks.__getitem__, labels if flow.is_reducible else function.blocks)
    return {instruction.result for block in blocks for instruction in block.instructions}


def _free_slot(builder: Builder, memory: Value, size: int, in_use: list[Value]) -> Value:
    """There is one slot more than there are pointers, so the last is free if no other is."""
    start = builder.emit("ptrtoint", I64, memory)
    # An unset pointer must not seem to be in several slots.
    addresses = [builder.emit("freeze", I64, builder.emit("ptrtoint", I64, p)) for p in in_use]
    offsets = [builder.binary("sub", address, start) for address in addresses]
    chosen = i64(size * len(in_use))
    for slot in range(0, size * len(in_use), size):
        candidate = i64(slot)
        for offset in offsets:
            is_taken = builder.compare("ult", builder.binary("sub", offset, i64(slot)), i64(size))
            candidate = builder.select(is_taken, chosen, candidate)
        chosen = candidate
    return builder.offset(memory, chosen)
