"""Barriers, sub-group collectives, and the atomics that LLVM's back end gets wrong."""

from ....ir import builtins
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i32
from ....ir.parser import member_path
from .library import call

_WORK_GROUP, _SUB_GROUP = i32(2), i32(3)
_SCOPES = {"device": 1, "workgroup": 2, "subgroup": 3, "singlethread": 4}
_ORDERS = {"monotonic": 0, "acquire": 0x2, "release": 0x4, "acq_rel": 0x8, "seq_cst": 0x10}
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
    words = access.suffix.replace('"', " ").replace(",", " ").split()
    scope = next((_SCOPES[word] for word in words if word in _SCOPES), 0)
    orders = (_ORDERS[word] for word in words if word in _ORDERS)
    return [i32(scope), *(i32(order and order | _LOCAL_AND_GLOBAL) for order in orders)]


def _lower(builder: Builder, instruction: Instruction) -> Value | bool | None:
    operands, type_ = instruction.operands, instruction.type
    words = builtins.sub_group_function(instruction)
    if instruction.calls(builtins.BARRIER) or words == ["barrier"]:
        scope = _SUB_GROUP if words else _WORK_GROUP
        semantics = i32(_ORDERS["seq_cst"] | _LOCAL_AND_GLOBAL)
        call(builder, "__spirv_ControlBarrier", "void", scope, scope, semantics)
        return True
    if words and words[0] == "shuffle":
        return call(builder, "__spirv_GroupNonUniformShuffle", type_, _SUB_GROUP, *operands)
    if words:
        name, kind = f"__spirv_GroupNonUniform{_OPERATIONS[words[1]]}", i32(int(words[0] == "scan"))
        return call(builder, name, type_, _SUB_GROUP, kind, *operands)
    if instruction.opcode == "fence":  # LLVM's would order no kind of memory
        call(builder, "__spirv_MemoryBarrier", "void", *_scope_and_semantics(instruction))
        return True
    if "atomic" in instruction.flags:  # LLVM would make it a plain access
        *value, pointer = operands
        name = "Store" if value else "Load"
        result = _atomic(builder, name, type_, pointer, _scope_and_semantics(instruction), value)
        return True if value else result
    return None


def _atomic(
    builder: Builder,
    name: str,
    type_: str,
    pointer: Value,
    ordering: list[Value],
    values: list[Value],
) -> Value:
    space = f"U3AS{pointer.type[-2]}" if pointer.type != "ptr" else ""
    element = {"i32": "i", "i64": "l"}[values[0].type if values else type_]
    mangled = f"P{space}{element}{'i' * len(ordering)}{element * len(values)}"
    return call(
        builder, f"__spirv_Atomic{name}", type_, pointer, *ordering, *values, mangled=mangled
    )


def _lower_compare_exchanges(function: Function) -> None:
    """LLVM's back end aborts on some uses of the pair that its own instruction gives."""
    outcomes: dict[Value | None, tuple[Value, Value]] = {}

    def lower(builder: Builder, instruction: Instruction) -> Value | bool | None:
        if instruction.opcode == "extractvalue" and instruction.operands[0] in outcomes:
            return outcomes[instruction.operands[0]][member_path(instruction)[0]]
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
