"""Barriers, sub-group collectives, and the atomics that LLVM's back end gets wrong."""

from ...compiler.ir import builtins
from ...compiler.ir.builder import Builder, rewrite
from ...compiler.ir.model import Function, Instruction, Value, i32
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


def _scope_and_semantics(access: Instruction) -> tuple[Value, Value]:
    words = access.suffix.replace('"', " ").replace(",", " ").split()
    scope = next((_SCOPES[word] for word in words if word in _SCOPES), 0)
    order = next(_ORDERS[word] for word in words if word in _ORDERS)
    return i32(scope), i32(order and order | _LOCAL_AND_GLOBAL)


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
        name = "__spirv_AtomicStore" if value else "__spirv_AtomicLoad"
        space = pointer.type[-2] if pointer.type != "ptr" else ""
        element = {"i32": "i", "i64": "l"}[value[0].type if value else type_]
        mangled = f"P{space and f'U3AS{space}'}{element}ii{element * len(value)}"
        ordering = _scope_and_semantics(instruction)
        result = call(builder, name, type_, pointer, *ordering, *value, mangled=mangled)
        return True if value else result
    return None
