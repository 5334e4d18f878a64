"""Finds the loops that only another work-item can end.

Such a loop has a round that would repeat for ever if its work-item ran alone. A loop that retries
a compare-exchange has none, since alone it would succeed. Neither has one that counts its tries.
A loop that waits for memory which the kernel never writes is waiting for the host, and is left out.
"""

import itertools
from collections.abc import Iterator

from .. import builtins
from ..model import Function, Instruction
from .accesses import heeded_atomics
from .cfg import ControlFlow, Loop
from .lone_rounds import LoneRound
from .places import Places

_MAX_STEPS = 4096  # of the search for the ways round one loop


def plain_waits(function: Function) -> list[Instruction]:
    """The plain loads on which a loop spins. Its indices may still be open."""
    places = Places(function)
    loops = ControlFlow(function).natural_loops
    loads = (load for loop in loops for load in _unchanging_tests(function, loop, places))
    return [load for load in loads if places.is_written_by_kernel(load)]


def _unchanging_tests(function: Function, loop: Loop, places: Places) -> list[Instruction]:
    """The loads that decide a loop's branches, if it changes nothing that decides one."""
    blocks = [block for label, block in function.blocks.items() if label in loop.body]
    inside = [instruction for block in blocks for instruction in block.instructions]
    definitions = {i.result: i for i in inside if i.result}
    carried = function.blocks[loop.header].phis
    pending = [operand for block in blocks for operand in block.terminator.operands[:1]]
    deciding: dict[Instruction, None] = {}
    while pending:
        if (found := definitions.get(pending.pop())) is None or found in deciding:
            continue
        if found in carried or found.is_atomic_access or found.calls(builtins.SUB_GROUP):
            return []
        deciding[found] = None
        pending += found.operands
    loads = [instruction for instruction in deciding if instruction.opcode == "load"]
    is_changed = any(places.is_written(load, inside) for load in loads)
    return [] if is_changed else loads


def atomic_waits(function: Function) -> list[Instruction]:
    """The atomic accesses on which a loop spins. The function should be optimised."""
    heeded, places = heeded_atomics(function), Places(function)
    loops, found = ControlFlow(function).natural_loops, list[Instruction]()
    for loop in loops:
        if all(heeded.isdisjoint(function.blocks[label].instructions) for label in loop.body):
            continue
        inner = [other for other in loops if other.body < loop.body]
        rounds = (LoneRound(function, way, loop, inner, places) for way in _ways(function, loop))
        awaited = (read for each in rounds for read in each.awaited())
        found += itertools.islice(filter(places.is_written_by_kernel, awaited), 1)
    return found


def _ways(function: Function, loop: Loop) -> Iterator[list[str]]:
    """From the header back to it, through no block twice. The shortest come first."""
    ways = [[loop.header]]
    for way in itertools.islice(ways, _MAX_STEPS):
        for label in dict.fromkeys(function.blocks[way[-1]].successors):
            if label == loop.header:
                yield way
            elif label in loop.body and label not in way:
                ways.append([*way, label])
