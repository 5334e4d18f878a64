"""Each test packs many functions into one kernel. Python's numbers are the oracle."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from statistics import NormalDist

import numba
import numpy as np
import pytest

from numba_rt import cuda
from numba_rt.cuda import libdevice

INF, NAN, NORMAL = math.inf, math.nan, NormalDist()


def results(calls, dtype, *columns):
    """For each call of x, y and z, its results on those columns."""
    lines = [f"out[{row}, i] = libdevice.{call}" for row, call in enumerate(calls)]
    head = "def k(xs, ys, zs, out): i = cuda.grid(1); x, y, z = xs[i], ys[i], zs[i]"
    exec("; ".join([head, *lines]), names := dict(globals()))
    out = np.zeros((len(lines), len(columns[0])), dtype)
    cuda.jit(names["k"])[1, out.shape[1]](*(columns * 3)[:3], out)
    return dict(zip(calls, out, strict=True))


def test_it_has_all_of_numbas_names():
    source = Path(numba.__file__).with_name("cuda").joinpath("libdevice.py").read_text()
    names = set(re.findall(r"^def (\w+)", source, re.MULTILINE))
    assert len(names) > 300 and names <= set(libdevice.__all__)
    with pytest.raises(NotImplementedError, match="sinf works only in a CUDA kernel"):
        libdevice.sinf(1.0)


def erfcx(x):
    if x < 20:
        return float(Decimal(math.erfc(x)) * (Decimal(x) ** 2).exp())
    fraction = x
    for n in range(40, 0, -1):  # Laplace's continued fraction
        fraction = x + n / 2 / fraction
    return 1 / fraction / math.sqrt(math.pi)


def sinpi(x):
    whole = round(x)
    return (-1) ** whole * math.sin(math.pi * (x - whole))


def erfinv(p):
    if abs(p) < 1e-3:
        return math.sqrt(math.pi) / 2 * (p + math.pi / 12 * p**3)
    return math.copysign(NORMAL.inv_cdf((1 - abs(p)) / 2), p) / math.sqrt(2)


def normcdf(x):
    scaled = -Decimal(x) / Decimal(2).sqrt()
    near = float(scaled)
    slope = math.exp(-near * near) / math.sqrt(math.pi)
    return math.erfc(near) / 2 - slope * float(scaled - Decimal(near))


# x is any number, y lies between 0 and 1, and z between -1 and 1.
OF_FLOATS = {
    "rsqrt{}(y)": lambda x, y, z: y**-0.5,
    "rcbrt{}(y)": lambda x, y, z: 1 / math.cbrt(y),
    "exp10{}(z)": lambda x, y, z: 10**z,
    "tgamma{}(y)": lambda x, y, z: math.gamma(y),
    "round{}(x)": lambda x, y, z: math.copysign(math.floor(abs(x) + 0.5), x),
    "rint{}(x)": lambda x, y, z: round(x),
    "llround{}(x)": lambda x, y, z: math.copysign(math.floor(abs(x) + 0.5), x),
    "sinpi{}(x)": lambda x, y, z: sinpi(x),
    "cospi{}(x)": lambda x, y, z: sinpi(Fraction(x) + Fraction(1, 2)),
    "sincos{}(x)[1]": lambda x, y, z: math.cos(x),
    "erfinv{}(z)": lambda x, y, z: erfinv(z),
    "erfcinv{}(y)": lambda x, y, z: -NORMAL.inv_cdf(y / 2) / math.sqrt(2),
    "erfcx{}(x)": lambda x, y, z: erfcx(x),
    "normcdf{}(-abs(x))": lambda x, y, z: normcdf(-abs(x)),
    "normcdfinv{}(y)": lambda x, y, z: NORMAL.inv_cdf(y),
    "logb{}(y)": lambda x, y, z: math.floor(math.log2(y)),
    "ilogb{}(y)": lambda x, y, z: math.floor(math.log2(y)),
    "fdim{}(x, z)": lambda x, y, z: max(x - z, 0),
    "powi{}(x, 3)": lambda x, y, z: x**3,
    "scalbn{}(x, -3)": lambda x, y, z: x / 8,
    "frexp{}(x)[1]": lambda x, y, z: math.frexp(x)[1],
    "modf{}(x)[0]": lambda x, y, z: math.modf(x)[0],
    "remainder{}(x, 2)": lambda x, y, z: math.remainder(x, 2),
}


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "f"), [(np.float64, ""), (np.float32, "f")])
def test_functions_of_floats(cuda_device, dtype, f):
    least, eps = np.finfo(dtype).tiny * 2, np.finfo(dtype).eps
    x = np.array([-8.75, -2.5, -1, -0.3, 0, 0.5, 1.5, 2, 3.1, 11.7, 25.9, 26.5, 1e6 + 0.25], dtype)
    y = np.array([least, 1e-20, 1e-5, 0.01, 0.2, 0.25, 0.3, 0.49, 0.5, 0.6, 0.75, 0.8, 0.9], dtype)
    z = np.array([eps - 1, -0.9, -0.5, -1e-5, 0, 1e-30, 0.3, 0.5, 0.51, 0.7, 0.8, 0.9, 0.99], dtype)
    # The error functions of a float32 are those of a float64.
    oracles = {c: o for c, o in OF_FLOATS.items() if not (f and c.startswith(("erf", "norm")))}
    got = results([call.format(f) for call in oracles], np.float64, x, y, z)
    for call, oracle in oracles.items():
        wanted = dtype(list(map(oracle, x.tolist(), y.tolist(), z.tolist())))
        np.testing.assert_allclose(got[call.format(f)], wanted, 16 * eps, least, err_msg=call)


@pytest.mark.slow
def test_the_ends_of_domains_and_conversions(cuda_device):
    low, high, up, down = -(2**31), 2**31 - 1, 1 + 2.0**-23, 1 - 2.0**-24
    x, y = np.array([NAN, -INF, -1, 0, 1, 2, INF]), np.array([NAN, -3e9, -1.5, 0.4, 2.5, 3e9, 5e9])
    z = np.array([1 + 1e-9, 1 - 1e-9, -1 - 1e-9, 1, 0, 1e300, -0.0])
    top, single = float(np.finfo("f4").max), np.float32(y).astype("f8")
    wanted = {
        "erfinv(x)": [NAN, NAN, -INF, 0, INF, NAN, NAN],
        "erfcinv(x)": [NAN, NAN, NAN, INF, 0, -INF, NAN],
        "normcdfinv(x)": [NAN, NAN, NAN, -INF, INF, NAN, NAN],
        "normcdf(x * 1e9)": [NAN, 0, 0, 0.5, 1, 1, 1],
        "erfcx(x * INF)": [NAN, INF, INF, NAN, 0, 0, 0],
        "logb(x)": [NAN, INF, 0, -INF, 0, 1, INF],
        "ilogb(x)": [low, high, 0, low, 0, 1, high],
        "saturatef(x)": [0, 0, 0, 0, 1, 1, 1],
        "isnand(x) + 2 * libdevice.isinff(x) + 4 * libdevice.finitef(x)": [1, 2, 4, 4, 4, 4, 2],
        "signbitd(z)": [0, 0, 1, 0, 0, 0, 1],
        "float2int_rn(y)": [0, low, -2, 0, 2, high, high],
        "double2int_rd(y)": [low, low, -2, 0, 2, high, high],
        "float2uint_ru(y)": [0, 0, 0, 1, 3, 3e9 - 2**32, -1],
        "double2ull_rz(y)": [-(2**63), 0, 0, 0, 2, 3e9, 5e9],
        "double2float_rd(z)": [1, down, -up, 1, 0, top, 0],
        "double2float_ru(z)": [up, 1, -1, 1, 0, INF, 0],
        "double2float_rz(z)": [1, down, -1, 1, 0, top, 0],
        "uint2double_rn(-i)": [0, *(2**32 - i for i in range(1, 7))],
        "half2float(libdevice.float2half_rn(y))": [NAN, -INF, -1.5, np.float16(0.4), 2.5, INF, INF],
        "int_as_float(libdevice.float_as_int(y) ^ 2**31)": -single,
        "hiloint2double(libdevice.double2hiint(z), libdevice.double2loint(z))": z,
        "fadd_rn(libdevice.fmul_rn(y, y), -np.float32(0.16))": np.float32(y) ** 2 - 0.16,
        "dadd_rn(libdevice.dmul_rn(y, y), -0.16)": y * y - 0.16,
    }
    for call, got in results(wanted, np.float64, x, y, z).items():
        np.testing.assert_array_equal(got, wanted[call], err_msg=call)


def signed(value, bits=32):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def permuted(x, y, z):
    source = (x % 2**32 + y % 2**32 * 2**32).to_bytes(8, "little")
    return int.from_bytes(bytes(source[z >> shift & 7] for shift in (0, 4, 8, 12)), "little")


U32, U64 = 2**32, 2**64
OF_INT32 = {
    "abs(x)": lambda x, y, z: abs(x),
    "min(x, y)": lambda x, y, z: min(x, y),
    "umax(x, y)": lambda x, y, z: max(x % U32, y % U32),
    "hadd(x, y)": lambda x, y, z: (x + y) // 2,
    "urhadd(x, y)": lambda x, y, z: (x % U32 + y % U32 + 1) // 2,
    "mulhi(x, y)": lambda x, y, z: x * y // U32,
    "umulhi(x, y)": lambda x, y, z: (x % U32) * (y % U32) // U32,
    "mul24(x, y)": lambda x, y, z: signed(x, 24) * signed(y, 24),
    "umul24(x, y)": lambda x, y, z: (x % 2**24) * (y % 2**24),
    "sad(x, y, z)": lambda x, y, z: abs(x - y) + z,
    "usad(x, y, z)": lambda x, y, z: abs(x % U32 - y % U32) + z,
    "byte_perm(x, y, z)": permuted,
    "popc(x)": lambda x, y, z: (x % U32).bit_count(),
}
OF_INT64 = {
    "mul64hi(x, y)": lambda x, y, z: x * y // U64,
    "umul64hi(x, y)": lambda x, y, z: (x % U64) * (y % U64) // U64,
    "ullmin(x, y)": lambda x, y, z: min(x % U64, y % U64),
    "clzll(x)": lambda x, y, z: 64 - (x % U64).bit_length(),
    "ffsll(x)": lambda x, y, z: (x & -x).bit_length(),
}


@pytest.mark.slow
def test_functions_of_integers(cuda_device):
    columns = np.random.default_rng(0).integers(-(2**63), 2**63, (3, 50))
    columns[:2, :5] = [0, -1, 2**31, -(2**63), 2**31 - 1]
    for call, got in results(OF_INT32 | OF_INT64, np.int64, *columns).items():
        oracle, bits = (OF_INT32[call], 32) if call in OF_INT32 else (OF_INT64[call], 64)
        rows = ([signed(value, bits) for value in row] for row in columns.T.tolist())
        assert got.tolist() == [signed(oracle(*row), bits) for row in rows], call
