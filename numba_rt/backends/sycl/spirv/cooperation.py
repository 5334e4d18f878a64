"""Barriers, sub-group collectives, and the atomics that LLVM's back end gets wrong."""

from ....ir import builtins
from ....ir.attributes import Ordering, Scope
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i32
from ....ir.types import I32, I64, VOID, PointerType, Type
from .library import call

_WORK_GROUP, _SUB_GROUP = i32(2), i32(3)
_SCOPES = {
    Scope.SYSTEM: 0,
    Scope.DEVICE: 1,
    Scope.WORK_GROUP: 2,
    Scope.SUB_GROUP: 3,
    Scope.WORK_ITEM: 4,
}
_ORDERS = {
    Ordering.UNORDERED: 0,
    Ordering.MONOTONIC: 0,
    Ordering.ACQUIRE: 0x2,
    Ordering.RELEASE: 0x4,
    Ordering.ACQ_REL: 0x8,
    Ordering.SEQ_CST: 0x10,
}
_LOCAL_AND_GLOBAL = 0x300

_OPERATIONS = dict(
    zip(
        builtins.OPERATIONS,
        "IAdd IMul SMin SMax UMin UMax BitwiseAnd BitwiseOr BitwiseXor FAdd FMul FMin FMax".split(),
        strict=True,
    )
)


def lower_cooperation(function: Function) -> None:
    """Pointers must have their address spaces by now."""
    rewrite(function, _lower)
    _lower_compare_exchanges(function)


def _scope_and_semantics(access: Instruction) -> list[Value]:
    assert access.atomicity
    scope = _SCOPES[access.atomicity.scope]
    orders = (_ORDERS[ordering] for ordering in access.atomicity.orderings)
    return [i32(scope), *(i32(order and order | _LOCAL_AND_GLOBAL) for order in orders)]


def _lower(builder: Builder, instruction: Instruction) -> Value | bool | None:
    operands, type_ = instruction.operands, instruction.type
    kind, operation = builtins.sub_group_call(instruction) or ("", "")
    if instruction.calls(builtins.BARRIER) or kind == "barrier":
        scope = _SUB_GROUP if kind else _WORK_GROUP
        semantics = i32(_ORDERS[Ordering.SEQ_CST] | _LOCAL_AND_GLOBAL)
        call(builder, "__spirv_ControlBarrier", VOID, scope, scope, semantics)
        return True
    if instruction.callee == builtins.IN_ALL_LANES:
        return call(
            builder, "__spirv_GroupNonUniformAll", type_, _SUB_GROUP, *operands, mangled="ib"
        )
    if kind == "shuffle":
        return call(builder, "__spirv_GroupNonUniformShuffle", type_, _SUB_GROUP, *operands)
    if kind:
        name = f"__spirv_GroupNonUniform{_OPERATIONS[operation]}"
        return call(builder, name, type_, _SUB_GROUP, i32(int(kind == "scan")), *operands)
    if instruction.opcode == "fence":  # LLVM's would order no kind of memory
        call(builder, "__spirv_MemoryBarrier", VOID, *_scope_and_semantics(instruction))
        return True
    # LLVM would make this a plain access.
    if instruction.atomicity and instruction.opcode in ("load", "store"):
        *value, pointer = operands
        name = "Store" if value else "Load"
        result = _atomic(builder, name, type_, pointer, _scope_and_semantics(instruction), value)
        return True if value else result
    return None


def _atomic(
    builder: Builder,
    name: str,
    type_: Type,
    pointer: Value,
    ordering: list[Value],
    values: list[Value],
) -> Value:
    assert isinstance(pointer.type, PointerType)
    space = f"U3AS{pointer.type.address_space}" if pointer.type.address_space else ""
    element = {I32: "i", I64: "l"}[values[0].type if values else type_]
    mangled = f"P{space}{element}{'i' * len(ordering)}{element * len(values)}"
    return call(
        builder, f"__spirv_Atomic{name}", type_, pointer, *ordering, *values, mangled=mangled
    )


def _lower_compare_exchanges(function: Function) -> None:
    """LLVM's back end aborts on some uses of the pair that its own instruction gives."""
    outcomes: dict[Value | None, tuple[Value, Value]] = {}

    def lower(builder: Builder, instruction: Instruction) -> Value | bool | None:
        if instruction.opcode == "extractvalue" and instruction.operands[0] in outcomes:
            return outcomes[instruction.operands[0]][instruction.indices[0]]
        if instruction.opcode != "cmpxchg":
            return None
        pointer, expected, desired = instruction.operands
        ordering = _scope_and_semantics(instruction)
        old = _atomic(
            builder, "CompareExchange", expected.type, pointer, ordering, [desired, expected]
        )
        outcomes[instruction.result] = old, builder.compare("eq", old, expected)
        return True

    rewrite(function, lower)
