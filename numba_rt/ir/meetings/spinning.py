"""A CUDA kernel's spin locks, on a device that runs each work-item to a barrier or to its end."""

import dataclasses
import enum

from .. import builtins
from ..analysis.accesses import heeded_atomics
from ..analysis.cfg import ControlFlow
from ..analysis.locks import Locks, writes_a_constant
from ..analysis.places import Places
from ..analysis.waiting_loops import atomic_waits
from ..attributes import Atomicity, Ordering, Scope
from ..builder import Builder, rewrite
from ..model import Function, Instruction, i32
from ..types import I32, PTR, VOID


class Waits(enum.Enum):
    """What a kernel's loops wait for."""

    BRIEF_LOCKS = enum.auto()
    """A lock that its holder frees before any meeting."""
    THE_GROUP = enum.auto()
    """Also a lock that is held for longer, or local memory. So the rest of the group must run."""
    ANYTHING = enum.auto()


def waits_of(optimised: Function) -> Waits:
    """For a kernel that waits, and only with atomics."""
    waits, places = atomic_waits(optimised), Places(optimised)
    beyond_group = list(filter(places.is_global, waits))
    locks = Locks(optimised, beyond_group)
    are_locks = all(map(_closes, locks.takes)) and locks.wait_only_to_take()
    if not (waits and are_locks and locks.are_freed_after_takes()):
        return Waits.ANYTHING

    def is_meeting(call: Instruction) -> bool:
        return call.calls(builtins.BARRIER) or call.calls(builtins.WARP)

    is_brief = locks.are_freed_by_holders() and locks.are_freed_before(is_meeting)
    return Waits.BRIEF_LOCKS if is_brief and waits == beyond_group else Waits.THE_GROUP


def _closes(take: Instruction) -> bool:
    """A compare-exchange may leave any mark, such as its thread's number."""
    if take.opcode != "cmpxchg":
        return writes_a_constant(take)
    _, expected, desired = take.operands
    return not expected.is_local and expected != desired


def spinning_headers(function: Function) -> set[str]:
    """Those of the loops that may wait: the innermost around each atomic whose result is used."""
    heeded, loops = heeded_atomics(function), ControlFlow(function).natural_loops
    labels = [
        label for label, b in function.blocks.items() if not heeded.isdisjoint(b.instructions)
    ]
    nests = ([loop for loop in loops if label in loop.body] for label in labels)
    return {nest[-1].header for nest in nests if nest}


def guard_waits(function: Function, *, yields: bool) -> None:
    """A loop gives up after any work-item's exception, since that may have left a lock closed."""
    blocks = map(function.blocks.__getitem__, spinning_headers(function))
    starts = {block.instructions[len(block.phis)] for block in blocks}
    may_fail = function.calls(builtins.RAISE) or function.calls(builtins.CHECK)

    def guard(builder: Builder, instruction: Instruction) -> None:
        if instruction in starts and may_fail:
            relaxed = Atomicity(Ordering.MONOTONIC, Scope.DEVICE)
            code = builder.load(I32, builder.call(builtins.FAULT_BUFFER, PTR), 4, atomicity=relaxed)
            onward, end = function.new_block(), function.new_block()
            builder.branch(builder.compare("eq", code, i32(0)), onward, end)
            Builder(function, end).emit("ret", VOID)
            builder.block = onward
        if instruction in starts and yields:
            builder.call(builtins.YIELD, VOID)

    rewrite(function, guard)


def acquire_with_atomics(function: Function) -> None:
    """CUDA programs put a fence in front of the atomic that publishes their writes, but seldom one
    behind the atomic that learns of it. So in a kernel with a fence, those atomics acquire."""
    if not any(instruction.opcode == "fence" for instruction in function.instructions()):
        return
    for atomic in heeded_atomics(function):
        if atomic.atomicity and atomic.atomicity.ordering.is_relaxed:
            atomic.atomicity = dataclasses.replace(atomic.atomicity, ordering=Ordering.ACQUIRE)
            if atomic.opcode == "cmpxchg":
                atomic.atomicity = dataclasses.replace(
                    atomic.atomicity, failure_ordering=Ordering.ACQUIRE
                )
