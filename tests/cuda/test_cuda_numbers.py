"""Intrinsics, halves, vector types, and the types that CUDA gives to `math`."""

import math
import operator

import numpy as np
import pytest
from numba.types import float16

import numba_rt as rt
from numba_rt import cuda

pytestmark = pytest.mark.usefixtures("cuda_device")


def test_bits_count_in_their_own_width():
    @cuda.jit(device=True)
    def counts(x):
        return cuda.popc(x), cuda.clz(x), cuda.ffs(x)

    @cuda.jit
    def k(x, out):
        i = cuda.grid(1)
        out[i, 0], out[i, 1], out[i, 2] = counts(np.int8(x[i]))
        out[i, 3], out[i, 4], out[i, 5] = counts(np.int32(x[i]))
        out[i, 6], out[i, 7], out[i, 8] = counts(x[i])
        out[i, 9], out[i, 10] = cuda.brev(np.uint32(x[i])), cuda.brev(x[i])
        out[i, 11] = cuda.selp(x[i] & 1, i, 13)
        cuda.nanosleep(100)

    x = np.array([0, 1, 2**63, 2**64 - 1, 2**32, 0x80, 0x1234_5678_9ABC_DEF0], np.uint64)
    k[1, len(x)](x, out := np.zeros((len(x), 12), np.uint64))
    for i, value in enumerate(x.tolist()):
        texts = [f"{value % 2**width:0{width}b}" for width in (8, 32, 64)]
        wanted = [(t.count("1"), f"{t}1".index("1"), t[::-1].find("1") + 1) for t in texts]
        turned = [int(text[::-1], 2) for text in texts[1:]]
        assert out[i].tolist() == [*sum(wanted, ()), *turned, i if value & 1 else 13]


def test_a_mask_keeps_its_bits_in_a_signature_of_the_other_sign():
    @cuda.jit("void(i4, u4, i8[:])")
    def k(signed, unsigned, out):
        out[0], out[1] = signed, unsigned

    k[1, 1](0xFFFF_FFFE, -1, out := np.zeros(2, np.int64))
    assert out.tolist() == [-2, 2**32 - 1]


def test_math_has_the_types_of_numba_cuda():
    @cuda.jit
    def k(x, three, out):
        single, huge, nan = x[0], x[1], x[2]
        out[0], out[1], out[2] = math.floor(huge), math.ceil(-huge), math.trunc(nan)
        out[3], out[4] = max(nan, single), min(nan, 0.1)
        out[5], out[6] = round(single, 3), math.pow(single, three) - single * single * single
        out[7], out[8] = math.floor(2**53 + three - 2), cuda.cbrt(-np.float32(8))
        out[9] = cuda.fma(single, single, -(single * single))

    x, out = np.array([0.3425, 1e30, np.nan], np.float32), np.zeros(10)
    k[1, 1](x, np.int32(3), out)
    wanted = [x[1], -x[1], np.nan, x[0], 0.1, np.float32(0.343), 0, 2**53, -2]
    np.testing.assert_array_equal(np.delete(out[:9], 6), np.delete(wanted, 6))
    assert abs(out[6]) < 1e-8 and out[6] == np.float32(out[6])
    assert out[9] == float(x[0]) ** 2 - float(x[0] * x[0]) != 0


def test_halves_meet_other_numbers_as_numpys_arrays_do():
    @cuda.jit("void(f2, i1, i2, i8, f8[:])")
    def k(h, byte, short, long, out):
        out[0], out[1], out[2], out[3], out[4] = h * byte, h * short, h * long, h * 0.1, h * 77
        out[5], out[6], out[7] = math.sqrt(h), math.tan(h), h if long < 0 else 100_001
        kept = cuda.local.array(1, float16)
        kept[0] = long / 3
        out[8], out[9] = kept[0], math.floor(h / float16(0))

    h, out = np.float16(0.7), np.zeros(10)
    k[1, 1](h, 77, 77, 77, out)
    products = [h * n for n in (np.int8(77), np.int16(77), np.int64(77), np.float64(0.1))]
    wanted = [*products, products[2], np.sqrt(h), 100_001, np.float16(77 / 3), np.inf]
    assert np.delete(out, 6).tolist() == list(map(float, wanted))
    assert out[6] == pytest.approx(math.tan(h), rel=1e-6)


@np.errstate(all="ignore")
def test_the_functions_of_fp16():
    binary = {
        "hadd": np.add,
        "hsub": np.subtract,
        "hmul": np.multiply,
        "hdiv": np.divide,
        "hmax": lambda a, b: np.where(a > b, a, b),
        "hmin": lambda a, b: np.where(a < b, a, b),
        "hne": lambda a, b: (a < b) | (a > b),
        **{f"h{name}": getattr(operator, name) for name in "eq ge gt le lt".split()},
    }
    exact = {"hneg": np.negative, "hrcp": np.reciprocal, "hfma": lambda a: a * a - 1}
    exact |= {f"h{name}": getattr(np, name) for name in "abs sqrt floor ceil rint trunc".split()}
    close = {f"h{name}": getattr(np, name) for name in "sin cos log log2 log10 exp exp2".split()}
    close |= {"hexp10": lambda a: 10**a, "hrsqrt": lambda a: 1 / np.sqrt(a)}
    operands = dict.fromkeys(binary, "a[i], b[i]") | {"hfma": "a[i], a[i], -1"}
    lines = [
        f"out[{row}, i] = cuda.fp16.{name}({operands.get(name, 'a[i]')})"
        for row, name in enumerate(binary | exact | close)
    ]
    exec("; ".join(["def k(a, b, out): i = cuda.grid(1)", *lines]), names := dict(globals()))

    a, b = np.random.default_rng(0).normal(0, 2, (2, 64)).astype(np.float16)
    a[:5], b[:5] = (np.nan, 1, 0, np.inf, 2.5), (1, np.nan, 0, 1, 2.5)
    cuda.jit(names["k"])[1, 64](a, b, out := np.zeros((len(lines), 64)))
    wanted = [f(a, b) for f in binary.values()] + [f(a.astype("f8")) for f in exact.values()]
    np.testing.assert_array_equal(out[: len(wanted)], np.float16(wanted))
    near = np.float16([f(a.astype("f8")) for f in close.values()])
    np.testing.assert_allclose(out[len(wanted) :], near, rtol=2**-10)


def test_vectors_are_made_joined_and_passed_on():
    @cuda.jit(device=True)
    def turned(v):
        return cuda.float3(v.y, v.z, v.x)

    @cuda.jit
    def k(out):
        i = cuda.grid(1)
        v = cuda.float32x3(cuda.float2(i, 0.1), cuda.float1(2))
        for _ in range(i):
            v = turned(v)
        whole = cuda.float4(v, cuda.uchar2(i + 255, 0).x)
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = whole.x, whole.y, whole.z, whole.w

    k[1, 5](out := np.zeros((5, 4)))
    wanted = [[*np.roll([i, 0.1, 2], -i), (i + 255) % 256] for i in range(5)]
    np.testing.assert_array_equal(out, np.float32(wanted))
    assert cuda.longlong2 is cuda.long2 is cuda.int64x2


def changes_a_component(out):
    v = cuda.float2(1, 2)
    v.x = 3
    out[0] = v.x


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda out: cuda.float3(1, 2), "takes 3 components"),
        (lambda out: cuda.float3(cuda.int2(1, 2), 3), "vectors of float32"),
        (lambda out: cuda.float2(1, 2).z, "attribute 'z'"),
        (changes_a_component, "cannot be changed"),
        (lambda out: cuda.popc(out), r"'popc' cannot be used.*it takes \(int8\)"),
        (lambda out: cuda.libdevice.j0(out[0]), r"lacks libdevice\.j0"),
    ],
)
def test_a_mistake_is_named(function, cause):
    with pytest.raises(rt.CompileError, match=cause):
        cuda.jit(function)[1, 1](np.zeros(1))


def test_fastmath_keeps_nans_infinities_and_the_order_of_sums():
    @cuda.jit(fastmath=True)
    def k(x, out):
        nan, huge = x[0], x[1]
        out[0], out[1], out[2] = math.isnan(nan), math.isinf(huge * huge), (huge + x[2]) - huge
        cuda.atomic.max(out, 3, nan)

    k[1, 1](np.array([np.nan, 1e200, 1]), out := np.zeros(4))
    assert out.tolist() == [1, 1, 0, 0]
