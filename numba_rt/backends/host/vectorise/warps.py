"""The operations of a warp that is one gang."""

from ....ir import constants
from ....ir.analysis.divergence import UNIFORM
from ....ir.builtins import WARP_SIZE
from ....ir.meetings.warp_calls import Kind, kind_of, mode_of
from ....ir.model import TRUE, Instruction, Value, i32, i64
from ....ir.types import I32, I64, ArrayType
from .lanes import LaneValues, Mask, Parts, VectorBuilder

_LANES = range(WARP_SIZE)


def warp_operation(
    builder: VectorBuilder, values: LaneValues, call: Instruction, mask: Mask
) -> Parts:
    """The lanes that are running are those that meet."""
    if not call.result:  # they are in step already
        return ()
    operands, lanes = call.operands, mask or builder.all_lanes
    is_uniform = values.lane_stride(call.result) == UNIFORM
    match kind_of(call):
        case Kind.ACTIVE:
            return (builder.bits(lanes),)
        case Kind.BALLOT:
            bits = builder.bits(builder.within(mask, values.vector(operands[1])))
            if is_uniform:
                return (builder.binary("and", bits, values.first(operands[0])),)
            return (builder.binary("and", builder.splat(bits), values.vector(operands[0])),)
        case Kind.MATCH:
            matches = _matches(builder, _offers(builder, values, operands[1], mask), lanes)
            return (builder.binary("and", matches, values.vector(operands[0])),)
        case Kind.LEAST:
            return (builder.call("llvm.vector.reduce.umin", I32, values.vector(operands[1])),)
    offers, amount = _offers(builder, values, operands[1], mask), values.natural(operands[2])
    shuffled = _shuffled(builder, mode_of(call), offers, amount)
    return (builder.lane(shuffled, i32(0)) if is_uniform else shuffled,)


def _offers(builder: VectorBuilder, values: LaneValues, value: Value, mask: Mask) -> Value:
    """Frozen, since a lane that has no use for its result may offer an unset variable."""
    vector = values.vector(value)
    vector = builder.emit("freeze", vector.type, vector)
    return builder.select(mask, vector, constants.zero(vector.type)) if mask else vector


def _matches(builder: VectorBuilder, offers: Value, lanes: Value) -> Value:
    """A loop over the values that differ."""
    found, rest = builder.variable(builder.wide(I32)), builder.variable(I32)
    builder.store(constants.zero(builder.wide(I32)), found)
    builder.store(builder.bits(lanes), rest)
    offer_of = builder.reader(offers)
    top, after = builder.function.new_block(), builder.function.new_block()
    builder.jump(top)
    builder.block = top
    left = builder.load(I32, rest)
    first = offer_of(builder.emit("zext", I64, builder.call("llvm.cttz", I32, left, TRUE)))
    same = builder.within(lanes, builder.compare("eq", offers, builder.splat(first)))
    bits = builder.bits(same)
    builder.store(
        builder.select(same, builder.splat(bits), builder.load(builder.wide(I32), found)), found
    )
    builder.store(left := builder.binary("xor", left, bits), rest)
    builder.branch(builder.compare("ne", left, i32(0)), top, after)
    builder.block = after
    return builder.load(builder.wide(I32), found)


def _constant_source(mode: str, lane: int, amount: int) -> int:
    source = {"index": amount, "up": lane - amount, "down": lane + amount, "xor": lane ^ amount}
    return source[mode] if source[mode] in _LANES else lane


def _shuffled(builder: VectorBuilder, mode: str, offers: Value, amount: Value) -> Value:
    """`amount` is a scalar if it is the same in all lanes."""
    if amount.integer is not None:
        fixed = [_constant_source(mode, lane, amount.integer % WARP_SIZE) for lane in _LANES]
        return builder.shuffle(fixed, offers)
    amount = builder.emit("freeze", amount.type, amount)
    if amount.type == I32 and mode == "index":
        source = builder.emit("zext", I64, builder.binary("and", amount, i32(WARP_SIZE - 1)))
        return builder.splat(builder.reader(offers)(source))

    last, own = builder.splat(i32(WARP_SIZE - 1)), builder.numbers(I32, _LANES)
    sources = builder.binary("and", builder.splat(amount) if amount.type == I32 else amount, last)
    if mode != "index":
        sources = builder.binary({"up": "sub", "down": "add", "xor": "xor"}[mode], own, sources)
    is_inside = builder.compare("ule", sources, last)
    if amount.type == I32 and mode != "xor":
        return builder.select(
            is_inside, _moved(builder, offers, builder.lane(sources, i32(0))), offers
        )
    sources, result = builder.select(is_inside, sources, own), constants.poison(offers.type)
    offer_of, source_of = builder.reader(offers), builder.reader(sources)
    for lane in _LANES:
        offer = offer_of(builder.emit("zext", I64, source_of(i64(lane))))
        result = builder.emit("insertelement", offers.type, result, offer, i32(lane))
    return result


def _moved(builder: VectorBuilder, offers: Value, distance: Value) -> Value:
    """Each lane gets the offer of the one so far above it, if there is one."""
    element, slot = offers.type.scalar, builder.variable(ArrayType(offers.type, 3))
    middle = builder.element(offers.type, slot, i64(1))
    builder.store(offers, middle)
    start = builder.element(element, middle, builder.emit("sext", I64, distance))
    return builder.load(offers.type, start, element.size)
