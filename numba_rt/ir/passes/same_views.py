"""Makes sure that a group's work-items all give `group_copy` the same views."""

from .. import builtins
from ..analysis.cfg import ControlFlow, unify_returns
from ..analysis.divergence import UNIFORM
from ..builder import Builder, rewrite
from ..model import TRUE, Function, Instruction, Value, i32, i64
from ..types import I64, PTR, VOID
from .barriers import divergence_within
from .implicit_arguments import SCRATCH_SLOTS_OFFSET

# Odd and unrelated, so that changes of the two addresses do not cancel in a digest.
_ADDRESS_FACTORS = 0x2545F4914F6CDD1D, 0x369DEA0F31A53F85


def resolve_same_views(function: Function, optimised: Function, ndim: int) -> None:
    """They are compared as the kernel runs, unless its optimised form shows them to be the same."""
    must_compare = _views_may_differ(optimised)

    def resolve(builder: Builder, call: Instruction) -> Value | None:
        if not call.calls(builtins.SAME_VIEWS):
            return None
        return _matches_leader(builder, call, ndim) if must_compare else TRUE

    rewrite(function, resolve)


def _calls(function: Function) -> list[Instruction]:
    return [i for i in function.instructions() if i.calls(builtins.SAME_VIEWS)]


def _views_may_differ(function: Function) -> bool:
    unify_returns(function)
    flow = ControlFlow(function)
    if not flow.is_reducible:
        return True
    lane_stride = divergence_within(function, flow).lane_stride
    return any(
        lane_stride(value) != UNIFORM for call in _calls(function) for value in call.operands
    )


def _matches_leader(builder: Builder, call: Instruction, ndim: int) -> Value:
    line, *pointers, digest = call.operands
    for pointer, factor in zip(pointers, _ADDRESS_FACTORS, strict=True):
        address = builder.emit("ptrtoint", I64, pointer)
        digest = builder.binary("add", digest, builder.binary("mul", address, i64(factor)))
    missed = builder.binary("or", line, i32(builtins.MISSED_BARRIER))
    slot = builder.offset(builder.call(builtins.SCRATCH, PTR), i64(SCRATCH_SLOTS_OFFSET))
    with builder.if_then(builder.compare("eq", builtins.linear_id(builder, "local", ndim), i64(0))):
        builder.store(digest, slot)
    builder.call(builtins.BARRIER, VOID, missed)
    # The copy's own barrier follows, before anything else can use the slot.
    return builder.compare("eq", builder.load(I64, slot), digest)
