"""Spin locks on Intel's CPU driver.

With its vectoriser off, a thread runs each work-item up to a barrier or to its end. So whoever
holds a lock is running, and frees it. A work-item that has not started yet may never do so.
"""

from ....ir import builtins
from ....ir.analysis.locks import Locks, writes_a_constant
from ....ir.analysis.waiting_loops import atomic_waits, plain_waits
from ....ir.meetings.spinning import Waits
from ....ir.model import Function, Instruction
from ....ir.neutral import NeutralModule
from ....ir.reading import as_model, cuda_waits

_STOPS = (builtins.BARRIER, builtins.CHECK, builtins.RAISE)


def keep_scalar(kernel: Function) -> str:
    """The driver leaves a kernel alone that claims to be vectorised. Gives the metadata's text."""
    kernel.attributes += ("!vec_type_hint !0",)
    return "!0 = !{<4 x i32> poison, i32 1}\n"


def waits_only_for_locks(neutral: NeutralModule) -> bool:
    if neutral.is_cuda:
        return cuda_waits(neutral) is not Waits.ANYTHING
    if plain_waits(as_model(neutral.unoptimised, "").kernel):
        return False
    return has_only_sound_locks(as_model(neutral.optimised, "").kernel)


def has_only_sound_locks(function: Function) -> bool:
    """Whether each loop that waits is for a lock, which only its holder frees, and always does."""
    if not (waits := atomic_waits(function)) or function.calls(builtins.SUB_GROUP.rstrip(".")):
        return False
    locks = Locks(function, waits)
    return (
        all(map(writes_a_constant, [*locks.takes, *locks.frees]))
        and all(free.is_atomic_access for free in locks.frees)
        and locks.wait_only_to_take()
        and locks.are_freed_by_holders()
        and locks.are_freed_before(_stops)
    )


def _stops(instruction: Instruction) -> bool:
    return instruction.opcode in ("ret", "unreachable") or instruction.callee.startswith(_STOPS)
