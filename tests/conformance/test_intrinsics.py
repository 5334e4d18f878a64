"""Users' `@intrinsic`s in kernels: structs and vectors work, and the rest is refused by line."""

import numba
import numpy as np
import pytest
from llvmlite import ir
from numba import float32, int64
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

I1, I8, I16, I32, I64 = map(ir.IntType, (1, 8, 16, 32, 64))
F32, F64 = ir.FloatType(), ir.DoubleType()
N = 37  # so that the last gang is not full
RNG = np.random.default_rng(0)
INTS, OTHERS = RNG.integers(-(2**40), 2**40, (2, N))
QUADS = RNG.integers(-50, 50, (N, 4)).astype("f4")


def lowered(result, *parameters):
    """Makes an intrinsic of `emit(builder, *values)`. An array is given as its data pointer."""

    def decorate(emit):
        def lower(context, builder, signature, args):
            values = [
                context.make_helper(builder, type_, arg).data if hasattr(type_, "ndim") else arg
                for type_, arg in zip(signature.args, args, strict=True)
            ]
            return emit(builder, *values)

        return intrinsic(lambda typing_context, a, b: (result(*parameters), lower))

    return decorate


def named(name, *members, packed=False):
    struct = ir.global_context.get_identified_type(f"test.{name}", packed)
    if struct.is_opaque:
        struct.set_body(*members)
    return struct


def member(builder, pointer, *path):
    return builder.gep(pointer, [I32(0), *(I32(i) if isinstance(i, int) else i for i in path)])


def call(builder, name, result, *operands):
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def vector(builder, *elements):
    result = ir.VectorType(elements[0].type, len(elements))(ir.Undefined)
    for lane, element in enumerate(elements):
        result = builder.insert_element(result, element, I32(lane))
    return result


def constant(builder, name, value):
    variable = cgutils.add_global_variable(builder.module, value.type, name)
    variable.initializer, variable.global_constant, variable.linkage = value, True, "internal"
    return variable


def load_row(builder, data, row, count=4):
    """From an array with four columns."""
    pointer = builder.gep(data, [builder.mul(row, I64(4))])
    type_ = ir.VectorType(F32, count)
    return builder.load(builder.bitcast(pointer, type_.as_pointer()), align=4)


def applying(function):
    @rt.kernel
    def apply(item, a, b, out):
        i = item.get_id(0)
        out[i] = function(a[i], b[i])

    return apply


def applying_to_rows(function):
    @rt.kernel
    def apply(item, rows, out):
        i = item.get_id(0)
        out[i] = function(rows, i)

    return apply


on_integers = lowered(int64, int64, int64)
on_rows = lowered(float32, float32[:, ::1], int64)

PAIR = named("pair", I32, I64)
PACKED = named("packed", I8, I64, I16, packed=True)
NESTED = named("nested", I8, ir.ArrayType(PAIR, 3), PACKED)


# Structs


@on_integers
def struct_as_a_value(builder, a, b):
    first = builder.insert_value(PAIR([I32(3), I64(0)]), a, 1)
    chosen = builder.select(builder.icmp_signed("<", a, b), first, PAIR([I32(5), I64(7)]))
    small, large = cgutils.unpack_tuple(builder, chosen, 2)
    return builder.mul(builder.sext(small, I64), large)


@on_integers
def struct_in_a_loop(builder, a, b):
    slot = cgutils.alloca_once_value(builder, builder.insert_value(PAIR(None), a, 1))
    with cgutils.for_range(builder, builder.and_(b, I64(7))):
        old = builder.load(slot)
        new = builder.add(builder.extract_value(old, 1), b)
        builder.store(builder.insert_value(old, new, 1), slot)
    return builder.load(member(builder, slot, 1))


@on_integers
def nested_struct_on_the_stack(builder, a, b):
    slot = cgutils.alloca_once(builder, NESTED)
    for k in range(3):
        builder.store(builder.add(a, I64(k)), member(builder, slot, 1, k, 1))
    builder.store(b, member(builder, slot, 2, 1), align=1)
    index = builder.urem(builder.and_(b, I64(255)), I64(3))
    chosen = builder.load(member(builder, slot, 1, index, 1))
    return builder.sub(chosen, builder.load(member(builder, slot, 2, 1), align=1))


@on_integers
def packed_structs_in_a_constant(builder, a, b):
    entries = [PACKED([I8(k), I64(10**k), I16(-k)]) for k in range(4)]
    table = constant(builder, "entries", ir.ArrayType(PACKED, 4)(entries))
    entry = builder.load(member(builder, table, builder.and_(a, I64(3))), align=1)
    return builder.add(
        builder.extract_value(entry, 1), builder.sext(builder.extract_value(entry, 2), I64)
    )


@on_integers
def alloca_in_a_loop(builder, a, b):
    total = cgutils.alloca_once_value(builder, I64(0))
    with cgutils.for_range(builder, builder.and_(b, I64(3))) as loop:
        slots = builder.alloca(I64, 2)
        builder.store(a, slots)
        builder.store(b, builder.gep(slots, [I64(1)]))
        chosen = builder.load(builder.gep(slots, [builder.and_(loop.index, I64(1))]))
        builder.store(builder.add(builder.load(total), chosen), total)
    return builder.load(total)


# Vectors


def halves(builder, value):
    return builder.bitcast(value, ir.VectorType(I32, 2))


@on_integers
def integer_arithmetic(builder, a, b):
    left, right = halves(builder, a), halves(builder, b)
    product = builder.mul(builder.add(left, right), left.type([I32(3), I32(3)]))
    return builder.bitcast(
        builder.select(builder.icmp_signed("<", left, right), product, right), I64
    )


@on_integers
def reversed_bytes(builder, a, b):
    both = (builder.bitcast(value, ir.VectorType(I8, 8)) for value in (a, b))
    mask = ir.VectorType(I32, 8)([7, 6, 5, 4, 11, 10, 9, 8])
    return builder.bitcast(builder.shuffle_vector(*both, mask), I64)


@on_integers
def lanes_chosen_at_run_time(builder, a, b):
    words = builder.bitcast(a, ir.VectorType(I16, 4))
    words = builder.insert_element(words, I16(-1), builder.and_(b, I64(3)))
    lane = builder.and_(builder.lshr(b, I64(2)), I64(3))
    return builder.sext(builder.extract_element(words, lane), I64)


@on_integers
def mask_of_comparisons(builder, a, b):
    left, right = (builder.bitcast(value, ir.VectorType(I16, 4)) for value in (a, b))
    return builder.zext(builder.bitcast(builder.icmp_signed(">", left, right), ir.IntType(4)), I64)


@on_integers
def count_of_comparisons(builder, a, b):
    left, right = (builder.bitcast(value, ir.VectorType(I16, 4)) for value in (a, b))
    ones = builder.zext(builder.icmp_signed(">", left, right), ir.VectorType(I64, 4))
    return call(builder, "llvm.vector.reduce.add.v4i64", I64, ones)


@on_integers
def wide_bitcast(builder, a, b):
    words = builder.bitcast(vector(builder, a, b), ir.VectorType(I32, 4))
    return builder.sext(call(builder, "llvm.vector.reduce.smax.v4i32", I32, words), I64)


@on_integers
def vector_in_a_loop(builder, a, b):
    slot = cgutils.alloca_once_value(builder, vector(builder, a, I64(1)))
    with cgutils.for_range(builder, builder.and_(b, I64(7))):
        old = builder.load(slot)
        builder.store(
            builder.add(old, builder.shuffle_vector(old, old, ir.VectorType(I32, 2)([1, 0]))), slot
        )
    return builder.extract_element(builder.load(slot), I32(0))


@on_integers
def vectors_in_structs_in_memory(builder, a, b):
    triple = ir.VectorType(I32, 3)  # which takes 16 bytes
    entry = named("with_vector", I8, triple)
    entries = [entry([I8(k), triple([k, 10 * k, 100 * k])]) for k in range(4)]
    table = constant(builder, "triples", ir.ArrayType(entry, 4)(entries))
    copies = cgutils.alloca_once(builder, ir.ArrayType(entry, 2), zfill=True)
    place = builder.and_(b, I64(1))
    builder.store(
        builder.load(member(builder, table, builder.and_(a, I64(3)))),
        member(builder, copies, place),
    )
    kept = builder.load(member(builder, copies, 1, 1))
    return builder.sext(call(builder, "llvm.vector.reduce.add.v3i32", I32, kept), I64)


def as_lanes(values, dtype):
    return values.view(dtype).reshape(N, -1)


def joined(lanes):
    return np.ascontiguousarray(lanes).view("i8").ravel()


def expected_arithmetic(a, b):
    left, right = as_lanes(a, "i4"), as_lanes(b, "i4")
    return joined(np.where(left < right, 3 * (left + right), right))


def expected_lanes(a, b):
    read = b >> 2 & 3
    return np.where(read == b & 3, -1, as_lanes(a, "i2")[np.arange(N), read])


def greater_words(a, b):
    return as_lanes(a, "i2") > as_lanes(b, "i2")


ORACLES = {
    "struct_as_a_value": lambda a, b: np.where(a < b, 3 * a, 35),
    "struct_in_a_loop": lambda a, b: a + (b & 7) * b,
    "nested_struct_on_the_stack": lambda a, b: a + (b & 255) % 3 - b,
    "packed_structs_in_a_constant": lambda a, b: 10 ** (a & 3) - (a & 3),
    "alloca_in_a_loop": lambda a, b: ((b & 3) + 1) // 2 * a + (b & 3) // 2 * b,
    "integer_arithmetic": expected_arithmetic,
    "reversed_bytes": lambda a, b: joined(
        np.hstack([as_lanes(a, "i1")[:, :3:-1], as_lanes(b, "i1")[:, 3::-1]])
    ),
    "lanes_chosen_at_run_time": expected_lanes,
    "mask_of_comparisons": lambda a, b: greater_words(a, b) @ [1, 2, 4, 8],
    "count_of_comparisons": lambda a, b: greater_words(a, b).sum(1),
    "wide_bitcast": lambda a, b: np.hstack([as_lanes(a, "i4"), as_lanes(b, "i4")]).max(1),
    "vector_in_a_loop": lambda a, b: np.where(b & 7, (a + 1) << (b & 7) >> 1, a),
    "vectors_in_structs_in_memory": lambda a, b: 111 * (a & 3) * (b & 1),
}


@pytest.mark.parametrize("name", ORACLES)
def test_structs_and_vectors_of_integers(launch, name):
    out = launch(applying(globals()[name]), rt.Range(N), INTS, OTHERS, np.zeros(N, "i8"))
    assert_array_equal(out, ORACLES[name](INTS, OTHERS))


@on_rows
def squared_length(builder, data, row):
    quad = load_row(builder, data, row)
    return call(builder, "llvm.vector.reduce.fadd.v4f32", F32, F32(0.5), builder.fmul(quad, quad))


@on_rows
def largest_root(builder, data, row):
    triple = load_row(builder, data, row, 3)
    sizes = call(builder, "llvm.fabs.v3f32", triple.type, triple)
    roots = call(builder, "llvm.sqrt.v3f32", triple.type, sizes)
    return call(builder, "llvm.vector.reduce.fmax.v3f32", F32, roots)


@pytest.mark.parametrize(
    ("function", "expected"),
    [(squared_length, (QUADS**2).sum(1) + 0.5), (largest_root, np.sqrt(abs(QUADS[:, :3])).max(1))],
    ids=["sum", "maximum"],
)
def test_vectors_of_floats_from_an_array(launch, function, expected):
    out = launch(applying_to_rows(function), rt.Range(N), QUADS.copy(), np.zeros(N, "f4"))
    assert_allclose(out, expected, 1e-6)


@pytest.mark.slow
def test_a_vector_is_stored_to_local_memory_and_kept_across_a_barrier(launch):
    @on_rows
    def double_and_reverse(builder, data, row):
        quad = load_row(builder, data, row)
        doubled = builder.fmul(quad, quad.type([2.0] * 4))
        flipped = builder.shuffle_vector(doubled, doubled, ir.VectorType(I32, 4)([3, 2, 1, 0]))
        builder.store(flipped, quad.operands[0], align=4)
        return builder.extract_element(quad, I32(0))

    @rt.kernel
    def k(item, tile, x, out):
        i = item.get_local_id(0)
        tile[i, :] = x[i]
        first = double_and_reverse(tile, i)
        rt.group_barrier(item.get_group())
        for j in range(4):
            out[i, j] = tile[N - 1 - i, j] + first

    tile = rt.LocalAccessor((N, 4), "f4")
    out = launch(k, rt.NdRange((N,), (N,)), tile, QUADS.copy(), np.zeros_like(QUADS))
    assert_array_equal(out, 2 * QUADS[::-1, ::-1] + QUADS[:, :1])


def test_a_packed_struct_over_an_array_of_bytes(launch):
    @lowered(int64, numba.uint8[::1], int64)
    def field_of(builder, data, i):
        entry = builder.load(builder.gep(builder.bitcast(data, PACKED.as_pointer()), [i]), align=1)
        return builder.add(
            builder.extract_value(entry, 1), builder.sext(builder.extract_value(entry, 2), I64)
        )

    entries = np.zeros(N, "i1, i8, i2")
    entries["f1"], entries["f2"] = INTS, np.arange(N) - 9
    out = launch(applying_to_rows(field_of), rt.Range(N), entries.view("u1"), np.zeros(N, "i8"))
    assert_array_equal(out, entries["f1"] + entries["f2"])


def test_the_same_intrinsic_serves_njit_and_a_kernel(launch):
    in_host_code = numba.njit(lambda a, b: vectors_in_structs_in_memory(a, b))
    out = launch(
        applying(vectors_in_structs_in_memory), rt.Range(N), INTS, OTHERS, np.zeros(N, "i8")
    )
    assert out.tolist() == list(map(in_host_code, INTS, OTHERS))


# Refusals


def inline_assembly(builder, a, b):
    return builder.asm(ir.FunctionType(I64, [I64]), "", "=r,0", [a], side_effect=True)


def indirect_call(builder, a, b):
    return builder.call(builder.inttoptr(a, ir.FunctionType(I64, [I64]).as_pointer()), [b])


def recursion(builder, a, b):
    function = ir.Function(builder.module, ir.FunctionType(I64, [I64]), "countdown")
    inner, (n,) = ir.IRBuilder(function.append_basic_block()), function.args
    with inner.if_then(inner.icmp_signed("<", n, I64(1))):
        inner.ret(n)
    inner.ret(inner.sdiv(I64(99), inner.call(function, [inner.sub(n, I64(1))])))
    return builder.call(function, [a])


def half_precision(builder, a, b):
    return builder.fptosi(builder.sitofp(a, ir.HalfType()), I64)


def mutable_global(builder, a, b):
    counter = constant(builder, "counter", I64(0))
    counter.global_constant = False
    builder.store(builder.add(old := builder.load(counter), a), counter)
    return old


def table_of_addresses(builder, a, b):
    numbers = [constant(builder, f"number{k}", I64(k)) for k in range(2)]
    table = constant(builder, "addresses", ir.ArrayType(numbers[0].type, 2)(numbers))
    return builder.load(builder.load(member(builder, table, builder.and_(a, I64(1)))))


def variable_alloca(builder, a, b):
    slots = builder.alloca(I64, a)
    builder.store(a, builder.gep(slots, [b]))
    return builder.load(slots)


def processor_intrinsic(builder, a, b):
    return builder.zext(call(builder, "llvm.nvvm.read.ptx.sreg.tid.x", I32), I64)


def masked_load(builder, a, b):
    pair = ir.VectorType(I64, 2)
    mask = builder.icmp_signed("<", vector(builder, a, b), pair(None))
    operands = builder.inttoptr(a, pair.as_pointer()), I32(8), mask, pair(None)
    loaded = call(builder, "llvm.masked.load.v2i64.p0", pair, *operands)
    return call(builder, "llvm.vector.reduce.add.v2i64", I64, loaded)


def packed_bits(builder, a, b):
    bits = builder.load(builder.inttoptr(a, ir.VectorType(I1, 8).as_pointer()))
    return builder.zext(builder.extract_element(bits, b), I64)


def atomic_nand(builder, a, b):
    return builder.atomic_rmw("nand", builder.inttoptr(a, I64.as_pointer()), b, "monotonic")


def atomic_byte(builder, a, b):
    return builder.zext(
        builder.load_atomic(builder.inttoptr(a, I8.as_pointer()), "acquire", 1), I64
    )


REASONS = {
    inline_assembly: "inline assembly",
    indirect_call: "a call through a function pointer",
    recursion: "the function countdown by its address or recursively",
    half_precision: "the LLVM type half",
    mutable_global: "the mutable global variable counter",
    table_of_addresses: "the constant addresses, which holds an address",
    variable_alloca: "an alloca whose size is not a constant",
    processor_intrinsic: "the intrinsic llvm.nvvm.read.ptx.sreg.tid.x",
    masked_load: "the intrinsic llvm.masked.load on vectors",
    packed_bits: "a <8 x i1> in memory",
    atomic_nand: "the atomic operation nand",
    atomic_byte: "`load atomic` on the type i8",
}


def refusal_of(launch, kernel):
    with pytest.raises(rt.CompileError) as caught:
        launch(kernel, rt.Range(N), INTS, OTHERS, np.zeros(N, "i8"))
    return str(caught.value)


@pytest.mark.parametrize("emit", REASONS, ids=lambda emit: emit.__name__)
def test_what_a_kernel_cannot_do_is_refused_with_the_line(launch, emit):
    message = refusal_of(launch, applying(on_integers(emit)))
    assert f"apply: this line uses {REASONS[emit]}" in message
    assert "out[i] = function(a[i], b[i])" in message


def test_a_refusal_in_a_callee_shows_both_lines(launch):
    assembly = on_integers(inline_assembly)

    @rt.device_func
    def helper(a, b):
        doubled = 2 * a
        return assembly(doubled, b)

    message = refusal_of(launch, applying(helper))
    assert message.index("return assembly(doubled, b)") < message.index("out[i] = function(")


def test_invalid_ir_is_refused(launch):
    @on_integers
    def broken(builder, a, b):
        with builder.if_then(builder.icmp_signed("<", a, b)):
            total = builder.add(a, b)
        return total

    assert "invalid LLVM IR: Instruction does not dominate" in refusal_of(launch, applying(broken))


def test_what_the_optimiser_removes_is_not_refused(launch):
    @on_integers
    def guarded(builder, a, b):
        with builder.if_then(cgutils.false_bit):
            inline_assembly(builder, a, b)
        return a

    assert_array_equal(
        launch(applying(guarded), rt.Range(N), INTS, OTHERS, np.zeros(N, "i8")), INTS
    )


def high_half(builder, a, b):
    wide = ir.IntType(128)
    product = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    return builder.trunc(builder.lshr(product, wide(64)), I64)


def overflows(builder, a, b):
    return builder.zext(builder.extract_value(builder.smul_with_overflow(a, b), 1), I64)


@pytest.mark.parametrize(
    ("emit", "construct", "oracle"),
    [
        (high_half, "i128", lambda product: product >> 64),
        (overflows, "llvm.smul.with.overflow", lambda product: not -(2**63) <= product < 2**63),
    ],
    ids=["i128", "overflow"],
)
def test_what_only_some_devices_have_works_or_is_refused(device, launch, emit, construct, oracle):
    kernel = applying(on_integers(emit))
    if device.name.startswith("opencl"):
        message = refusal_of(launch, kernel)
        assert f"this line needs {construct}, which" in message
        assert "out[i] = function(a[i], b[i])" in message
    else:
        out = launch(kernel, rt.Range(N), INTS, OTHERS >> np.arange(N), np.zeros(N, "i8"))
        products = INTS.astype(object) * (OTHERS >> np.arange(N)).astype(object)
        assert out.tolist() == list(map(oracle, products))
