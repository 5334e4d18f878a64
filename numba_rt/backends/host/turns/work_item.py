"""The rt_work_item of csrc/core/observer.h, and the builtins that are answered from it."""

from ....ir import builtins
from ....ir.analysis.tile_rows import RowCopy
from ....ir.builder import Builder, rewrite
from ....ir.model import Function, Instruction, Value, i64
from ....ir.types import I1, I64, PTR, VOID
from ..vectorise.sub_groups import combined, identity
from ..vectorise.vector_math import refined_cube_root, scalar_name

SPACE, ITEM = Value(PTR, "%turn.space"), Value(PTR, "%turn.item")
MEET = f"{builtins.PREFIX}meet"
"""`void meet()`: the sub-group waits for its lanes, and then has their offers."""
OBSERVE = "observe"

SUB_GROUP_SIZE = 16
WORDS = {"global_id": 0, "local_id": 3, "group_id": 6} | {
    name: word
    for word, name in enumerate(
        "sub_group_id sub_group_local_id sub_group_size frame offer lanes present has_failed "
        "resume awaited".split(),
        9,
    )
}


def member(builder: Builder, name: str, dimension: int = 0) -> Value:
    """Its address."""
    return builder.element(I64, ITEM, i64(WORDS[name] + dimension))


def observing_function() -> str:
    """As text, since the model has no call through a pointer."""
    parameters = "ptr %observer, ptr %item, i32 %site, ptr %address, i64 %size, i64 %value"
    return f"""
define internal void @{OBSERVE}({parameters}) alwaysinline nounwind {{
  %function = load ptr, ptr %observer
  call void %function({parameters})
  ret void
}}
"""


def note_failures(function: Function) -> None:
    def note(builder: Builder, call: Instruction) -> None:
        if call.calls(builtins.RAISE):
            builder.store(i64(1), member(builder, "has_failed"))

    rewrite(function, note)


def lower_builtins(function: Function, ndim: int) -> None:
    """All that are left, but for barriers and `MEET`."""

    def lower(builder: Builder, call: Instruction) -> Value | bool | None:
        if query := builtins.query_of(call):
            return _answer(builder, *query, ndim)
        if which := builtins.sub_group_call(call):
            return _collective(builder, which, call.operands)
        if call.callee == builtins.IS_COPIER:
            ids = (
                builder.load(I64, member(builder, n))
                for n in ("sub_group_id", "sub_group_local_id")
            )
            return builder.compare("eq", builder.binary("or", *ids), i64(0))
        if call.calls(builtins.COPY_ROW):
            row = RowCopy(call, call.operands)
            with builder.for_range(i64(0), row.count) as index:
                row.copy_element(builder, index)
            return True
        if call.callee == builtins.OBSERVE:
            observer, *operands = call.operands
            builder.call(OBSERVE, VOID, builder.emit("inttoptr", PTR, observer), ITEM, *operands)
            return True
        if call.calls(builtins.MATH):
            call.callee = scalar_name(builtins.math_function(call) or "", call.type)
            if call.callee == "cbrt":
                root = builder.copy(call, *call.operands)
                return refined_cube_root(builder, call.operands[0], root)
        return None

    rewrite(function, lower)


def _answer(builder: Builder, query: str, dimension: int, ndim: int) -> Value:
    def size(first_word: int, dimension: int) -> Value:
        return builder.load(I64, builder.element(I64, SPACE, i64(first_word + dimension)))

    match query:
        case "global_size":
            return size(1, dimension)
        case "local_size":
            return size(4, dimension)
        case "group_count":
            return builder.binary("udiv", size(1, dimension), size(4, dimension))
        case "sub_group_max_size":
            return i64(SUB_GROUP_SIZE)
        case "sub_group_count":
            items = size(4, 0)
            for other in range(1, ndim):
                items = builder.binary("mul", items, size(4, other))
            padded = builder.binary("add", items, i64(SUB_GROUP_SIZE - 1))
            return builder.binary("udiv", padded, i64(SUB_GROUP_SIZE))
    return builder.load(I64, member(builder, query, dimension))


def _collective(
    builder: Builder, which: builtins.SubGroupCall, operands: list[Value]
) -> Value | bool:
    """Each lane computes its own result from the offers of those that have come."""
    if operands:
        builder.store(operands[0], member(builder, "offer"))
    builder.call(MEET, VOID)
    if not operands:
        return True
    type_, lanes = operands[0].type, builder.load(PTR, member(builder, "lanes"))
    if which.kind == "shuffle":
        return builder.load(type_, builder.element(I64, lanes, operands[1]))

    total, end = builder.variable(type_), i64(SUB_GROUP_SIZE)
    builder.store(identity(which.operation, type_), total)
    if which.kind == "scan":
        end = builder.binary(
            "add", builder.load(I64, member(builder, "sub_group_local_id")), i64(1)
        )
    present = builder.load(I64, member(builder, "present"))
    with (
        builder.for_range(i64(0), end) as lane,
        builder.if_then(builder.emit("trunc", I1, builder.binary("lshr", present, lane))),
    ):
        offer = builder.load(type_, builder.element(I64, lanes, lane))
        builder.store(combined(builder, which.operation, builder.load(type_, total), offer), total)
    return builder.load(type_, total)
