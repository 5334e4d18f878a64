"""One scalar instruction, for a gang."""

from collections.abc import Collection

from ....ir import builtins, constants
from ....ir.analysis.addresses import offset_terms
from ....ir.analysis.divergence import UNIFORM, Variance, acts_for_each_lane, is_linear
from ....ir.model import DIVISIONS, Instruction, Value, i64
from ....ir.types import I64, VOID, ArrayType, Type
from ..float16 import CONVERSIONS, conversion_name
from ..polls import POLL, emit_poll
from .atomic_updates import GangUpdates, is_update, update_unlocked
from .checks import emit_check, stop_gang
from .lanes import LaneValues, Mask, Parts, VectorBuilder
from .memory import VECTOR_ELEMENTS, VectorMemory
from .stride_guards import StrideGuards
from .sub_groups import collective
from .thresholds import compare_ids
from .tile_copies import copy_row
from .vector_math import call_vector_math, has_vector_math, refined_cube_root, scalar_name
from .warps import warp_operation

# Intrinsics that take vectors, and how many of their leading operands are vectors.
_VECTOR_INTRINSICS = (
    dict.fromkeys(
        "sqrt fabs floor ceil trunc rint nearbyint round roundeven abs ctpop ctlz cttz bswap "
        "bitreverse is.fpclass fptosi.sat fptoui.sat".split(),
        1,
    )
    | dict.fromkeys(
        "copysign minnum maxnum minimum maximum smin smax umin umax scmp ucmp sadd.sat ssub.sat "
        "uadd.sat usub.sat".split(),
        2,
    )
    | dict.fromkeys(("fma", "fmuladd", "fshl", "fshr"), 3)
)


def is_vector_intrinsic(instruction: Instruction) -> bool:
    name = builtins.math_function(instruction)
    return name in _VECTOR_INTRINSICS or instruction.callee in CONVERSIONS


def is_scalar_math(instruction: Instruction) -> bool:
    """Whether it calls a function of floats that has no vector form here."""
    name = builtins.math_function(instruction)
    is_math = name is not None and instruction.type.is_float
    return is_math and not (
        is_vector_intrinsic(instruction) or has_vector_math(name, instruction.type)
    )


class Widener:
    def __init__(
        self,
        builder: VectorBuilder,
        values: LaneValues,
        ids: Collection[Value],
        nontemporal: Collection[Instruction],
    ) -> None:
        """`ids` rise by one in each lane. The stores in `nontemporal` may skip the caches."""
        self._nontemporal = nontemporal
        self._builder, self._values, self._ids = builder, values, ids
        self._memory = VectorMemory(builder, values, self._recomputed)
        self._updates = GangUpdates(builder, values, self._memory)

    def emit(self, instruction: Instruction, mask: Mask) -> None:
        parts = self._parts(instruction, mask)
        if instruction.result:
            self._values.define(instruction.result, parts)

    def _copy(self, instruction: Instruction, type_: Type, operands: list[Value]) -> Value:
        if instruction.calls(builtins.UNLOCKED_UPDATE):
            return update_unlocked(self._builder, instruction, *operands)
        new = instruction.copy(None, operands)
        if instruction.callee in CONVERSIONS:
            new.callee = conversion_name(instruction.callee, type_)
        elif instruction.calls(builtins.MATH):
            new.callee = scalar_name(builtins.math_function(instruction) or "", instruction.type)
        result = self._builder.append(new, type_)
        if new.callee == "cbrt":
            return refined_cube_root(self._builder, operands[0], result)
        return result

    def _parts(self, instruction: Instruction, mask: Mask) -> Parts:
        builder, values = self._builder, self._values
        if instruction.calls(builtins.WARP):
            return warp_operation(builder, values, instruction, mask)
        if which := builtins.sub_group_call(instruction):
            return self._collective(instruction, which, mask)
        if instruction.callee == builtins.CHECK:
            emit_check(builder, values, instruction, mask)
            return ()
        if instruction.callee == POLL:
            with builder.if_then(emit_poll(builder, *instruction.operands)):
                stop_gang(builder)
            return ()
        if instruction.calls(builtins.COPY_ROW):
            copy_row(builder, values, instruction)
            return ()
        if instruction.opcode == "alloca":
            return (builder.variable(ArrayType(instruction.element_type, builder.width)),)
        is_uniform = all(values.lane_stride(operand) == 0 for operand in instruction.operands)
        if (
            builder.width == 1
            or instruction.opcode == "fence"
            or (is_uniform and not acts_for_each_lane(instruction))
        ):
            scalars = [values.first(operand) for operand in instruction.operands]
            return (self._copy(instruction, instruction.type, scalars),)
        if instruction.result and is_linear(values.lane_stride(instruction.result)):
            return self._linear(instruction, instruction.result)
        if (result := instruction.result) and instruction.opcode in DIVISIONS:
            return (self._division(instruction, result, mask),)
        if is_update(instruction) and (old := self._updates.together(instruction, mask)):
            return (old,)
        return (self._varying(instruction, mask),)

    def _collective(self, call: Instruction, which: builtins.SubGroupCall, mask: Mask) -> Parts:
        if which.kind == "barrier":  # lanes are in step already
            return ()
        if self._builder.width == 1:
            return (self._values.first(call.operands[0]),)
        operands = [
            self._values.vector(call.operands[0]),
            *map(self._values.natural, call.operands[1:]),
        ]
        return (collective(self._builder, which, operands, mask),)

    def _linear(self, instruction: Instruction, result: Value) -> Parts:
        """The first lane may be idle, so no promise such as `nsw` holds for it."""
        builder, values, operands = self._builder, self._values, instruction.operands
        if instruction.opcode == "select":
            arms = zip(*(values.in_form_of(arm, result) for arm in operands[1:]), strict=True)
            return tuple(builder.select(values.first(operands[0]), *pair) for pair in arms)
        firsts = [values.first(operand) for operand in operands]
        if instruction.opcode == "or":
            first = builder.binary("add", firsts[0], firsts[1])
        else:
            first = builder.recompute(instruction, *firsts)
        if values.lane_stride(result) is not Variance.LINEAR:
            return (first,)

        moving = [values.lane_stride(operand) != 0 for operand in operands]
        parts = {v: (values.first(v), values.stride(v)) for v in operands}
        return (first, builder.stride_of(instruction, moving, parts))

    def _division(self, instruction: Instruction, result: Value, mask: Mask) -> Value:
        """CPUs divide integers one lane at a time, but for most gangs once is enough."""
        if not self._values.speculation.rule(result):
            return self._varying(instruction, mask)
        builder, guarded = self._builder, StrideGuards(self._builder, self._values).of(result)
        return builder.either(
            guarded.holds,
            lambda: builder.progression(guarded.first, guarded.stride),
            lambda: self._varying(instruction, mask),
        )

    def _recomputed(self, value: Value, mask: Mask) -> Value:
        """An irregular value's vector, computed here since most gangs pass its guard instead."""
        speculation, chain, pending = self._values.speculation, {}, [value]
        while pending:
            if speculation.depth(link := pending.pop()) and link not in chain:
                chain[link] = speculation.definitions[link]
                pending += chain[link].operands
        with self._values.side_path() as vectors:
            for link in sorted(chain, key=speculation.depth):
                vectors[link] = (self._varying(chain[link], mask),)
            return self._values.vector(value)

    def _varying(self, instruction: Instruction, mask: Mask) -> Value:
        builder, values, operands = self._builder, self._values, instruction.operands
        type_ = builder.wide(instruction.type)
        if acts_for_each_lane(instruction):
            return self._lane_by_lane(instruction, mask)
        match instruction.opcode:
            case "load" if instruction.type in VECTOR_ELEMENTS:
                return self._memory.load(instruction.type, operands[0], mask)
            case "store" if operands[0].type in VECTOR_ELEMENTS:
                value, pointer = operands
                may_skip_caches = instruction in self._nontemporal
                self._memory.store(
                    value.type, values.vector(value), pointer, mask, may_skip_caches=may_skip_caches
                )
                return value
            case "load" | "store":
                return self._lane_by_lane(instruction, mask)
            case "call" if instruction.callee not in CONVERSIONS:
                return self._call(instruction, mask)
            case "icmp" if operands[0] in self._ids and values.lane_stride(operands[1]) == UNIFORM:
                return compare_ids(builder, instruction.int_predicate, *map(values.first, operands))
            case "icmp" if operands[1] in self._ids and values.lane_stride(operands[0]) == UNIFORM:
                bound, first = map(values.first, operands)
                return compare_ids(builder, instruction.int_predicate.mirrored, first, bound)
            case "getelementptr":
                return self._addresses(instruction)
            case "ptrtoint" | "inttoptr":
                vector = values.vector(operands[0])
                resize = "trunc" if instruction.opcode == "ptrtoint" else "zext"
                return vector if vector.type == type_ else builder.emit(resize, type_, vector)
            case "select":
                arms = map(values.vector, operands[1:])
                return self._copy(instruction, type_, [values.natural(operands[0]), *arms])
        vectors = [values.vector(operand) for operand in operands]
        if instruction.opcode in DIVISIONS and mask and operands[1].is_local:
            vectors[1] = builder.select(
                mask, vectors[1], builder.splat(Value(instruction.type, "1"))
            )
        return self._copy(instruction, type_, vectors)

    def _addresses(self, gep: Instruction) -> Value:
        builder = self._builder
        total = self._values.vector(gep.operands[0])
        for index, scale in offset_terms(gep):
            indices = self._values.vector(index)
            indices = indices if index.type == I64 else builder.emit("sext", total.type, indices)
            total = builder.binary(
                "add", total, builder.binary("mul", indices, builder.splat(i64(scale)))
            )
        return total

    def _call(self, call: Instruction, mask: Mask) -> Value:
        builder, values, name = self._builder, self._values, builtins.math_function(call) or ""
        if name in _VECTOR_INTRINSICS:
            count = _VECTOR_INTRINSICS[name]
            operands = [*map(values.vector, call.operands[:count]), *call.operands[count:]]
            return builder.call(f"llvm.{name}", builder.wide(call.type), *operands)
        if has_vector_math(name, call.type):
            return call_vector_math(builder, name, [values.vector(v) for v in call.operands], mask)
        return self._lane_by_lane(call, mask)

    def _lane_by_lane(self, instruction: Instruction, mask: Mask) -> Value:
        builder = self._builder
        readers = [builder.reader(self._values.natural(v)) for v in instruction.operands]
        is_struct = instruction.type.is_aggregate
        members = instruction.type.members if is_struct else (instruction.type,)
        results = [
            (builder.wide(t), builder.variable(builder.wide(t))) for t in members if t != VOID
        ]

        with builder.each_lane(mask) as lane:
            scalars = [read(lane) for read in readers]
            pairs = zip(scalars, instruction.operands, strict=True)
            scalars = [
                v if v.type == original.type else builder.pointers(v) for v, original in pairs
            ]
            outcome = self._copy(instruction, instruction.type, scalars)
            for i, (type_, slot) in enumerate(results):
                member = outcome
                if is_struct:
                    member = builder.extract(outcome, i)
                vector = builder.emit(
                    "insertelement", type_, builder.load(type_, slot), member, lane
                )
                builder.store(vector, slot)

        whole = constants.poison(builder.wide(instruction.type))
        for i, (type_, slot) in enumerate(results):
            vector = builder.load(type_, slot)
            if not is_struct:
                return vector
            whole = builder.insert(whole, vector, i)
        return whole
