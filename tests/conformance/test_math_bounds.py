"""Every math function against OpenCL's error bound, over its whole domain.

The reference is the C library's function of long doubles, which have 11 more bits than a float64.
"""

import ctypes
import functools
import math
import os
import platform
import sys
from pathlib import Path

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.backends.host.machine import host_cpu

# In units of the last place. Half of one is correct rounding.
UNARY = {
    **dict.fromkeys(["fabs", "rint"], 0),
    "sqrt": 0.5,
    **dict.fromkeys(["cbrt", "log1p"], 2),
    **dict.fromkeys(["exp", "exp2", "expm1", "log", "log2", "log10"], 3),
    **dict.fromkeys(["sin", "cos", "sinh", "cosh", "asin", "acos", "asinh", "acosh"], 4),
    **dict.fromkeys(["tan", "tanh", "atan", "atanh"], 5),
    **dict.fromkeys(["erf", "erfc", "gamma"], 16),
    "lgamma": 16,  # OpenCL sets none, so this is in the last place of 1 for smaller results
}
BINARY = {"copysign": 0, "fmod": 0, "nextafter": 0, "hypot": 4, "atan2": 6, "pow": 16}
# These become products, or other functions. All have the bound of `pow`.
POWERS = ["2.0**x", "10.0**x", "x**3.0", "x**-2.0", "x**16", "x**101", "x**-3", "x**-16", "x**-101"]
NUMPYS_NAMES = {"pow": "power"} | {
    name: f"arc{name[1:]}" for name in [*UNARY, *BINARY] if name.startswith("a")
}


class LongDouble(ctypes.c_longdouble):
    """ctypes does not round a subclass to a Python float."""


def reference(name):
    if ufunc := getattr(np, NUMPYS_NAMES.get(name, name), None):
        return ufunc
    function = getattr(ctypes.CDLL("libm.so.6"), "tgammal" if name == "gamma" else f"{name}l")
    function.restype, function.argtypes = LongDouble, [ctypes.c_longdouble]
    return lambda x: np.frombuffer(b"".join(map(function, x.astype("f8").tolist())), np.longdouble)


def calls(module):
    """Each call that the module can spell, with its bound and its reference."""
    found = {}
    for bounds, arguments in (UNARY, "x"), (BINARY, "x, y"):
        for name, bound in bounds.items():
            spelling = NUMPYS_NAMES.get(name, name) if module == "np" else name
            if hasattr(globals()[module], spelling):
                found[f"{module}.{spelling}({arguments})"] = name, bound
    return found | {power: (power, BINARY["pow"]) for power in POWERS if module == "math"}


def any_bits(rng, dtype, count):
    """Even over the binades, subnormals among them."""
    return np.frombuffer(rng.bytes(count * dtype.itemsize), dtype)


@functools.cache
def arguments(dtype, count):
    """Pairs. The unary functions take the first of each."""
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    largest, least = math.log(info.max), math.log(info.smallest_subnormal)
    special = [0, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan, 0.5, 1, 2, 3, 10]
    special = np.array([*special, *np.negative(special)], dtype)
    # Zeros, poles, thresholds of overflow, and where an argument's reduction changes.
    spots = [1, 1, 1, 2, 0.5, 2 / 3, 4 / 3, 0.5**0.5, 2**0.5, 2**0.5 - 1, 1 - 0.5**0.5, 3, 4]
    spots += [math.log(2) / 2, largest, largest + math.log(2), least, math.log(info.tiny)]
    spots += [info.maxexp, info.minexp, 35, 171.6]

    def signs():
        return rng.choice([-1, 1], count)

    def powers(low, high):
        return signs() * 2 ** rng.uniform(low, high, count)

    with np.errstate(all="ignore"):
        x = [
            any_bits(rng, dtype, count),
            powers(info.minexp - info.nmant, info.minexp + 2),
            powers(-info.nmant - 4, 30),
            powers(-3, 4),
            rng.uniform(-2, 2, count),
            rng.uniform(least - 1, largest + 2, count),
            signs() * rng.choice(spots, count) * (1 + powers(-info.nmant - 1, -2)),
            np.rint(powers(0, 24)) * (math.pi / 2),
            np.rint(powers(0, 9)) / 2 * (1 + powers(-info.nmant - 9, -2)),
        ]
        x = np.concatenate(x, dtype=dtype)
        y = [
            any_bits(rng, dtype, x.size),
            x * rng.uniform(-3, 3, x.size),
            np.rint(rng.normal(0, 9, x.size)),
            rng.uniform(least, largest, x.size) / np.log(abs(x)),  # any finite power
        ]
        y = np.choose(rng.integers(len(y), size=x.size), y).astype(dtype)
        pairs = np.hstack([np.reshape(np.meshgrid(special, special), (2, -1)), [x, y]])
    pairs[np.isnan(pairs)] = np.nan  # no signalling ones
    return pairs


@functools.cache
def exact(name, dtype, count):
    x, y = arguments(dtype, count).astype(np.longdouble)
    if name == "nextafter":
        return np.nextafter(*arguments(dtype, count)).astype(np.longdouble)
    if name in POWERS:
        return eval(name)
    return reference(name)(x, y) if name in BINARY else reference(name)(x)


def errors(got, wanted, least_unit):
    """In units of the last place; infinite for a wrong NaN, or a zero of the wrong sign."""
    info = np.finfo(got.dtype)
    beyond = np.longdouble(2) ** info.maxexp
    ours, theirs = (np.clip(v.astype(np.longdouble), -beyond, beyond) for v in (got, wanted))
    exponents = np.frexp(np.clip(abs(theirs), max(least_unit, info.tiny), info.max))[1]
    found = np.ldexp(abs(ours - theirs), info.nmant + 1 - exponents)
    is_wrong = (np.isinf(wanted) & (got != wanted)) | np.isnan(found)
    is_wrong |= (wanted == 0) & ((got != 0) | (np.signbit(got) != np.signbit(wanted)))
    return np.where(np.isnan(got) & np.isnan(wanted), 0, np.where(is_wrong, np.inf, found))


def beyond_bounds(device, dtype, module, count, *, as_scalars=False):
    """The calls that are, each with its worst error, and the arguments and the result there.

    One work-item that loops over all arguments runs a back end's scalar functions.
    """
    dtype, wanted = np.dtype(dtype), calls(module)
    lines = ["x, y = pairs[0, i], pairs[1, i]"]
    lines += [f"out[{row}, i] = {call}" for row, call in enumerate(wanted)]
    if as_scalars:
        lines = ["for i in range(out.shape[1]):", *(f"    {line}" for line in lines)]
    source = "\n    ".join(["def k(item, pairs, out):", "i = item.get_id(0)", *lines])
    exec(source, namespace := {"math": math, "np": np})
    pairs = arguments(dtype, count)
    out = rt.empty((len(wanted), pairs.shape[1]), dtype, device=device)
    kernel = rt.kernel(namespace["k"])
    kernel[1 if as_scalars else pairs.shape[1]](rt.to_device(pairs, device=device), out)
    for (call, (name, bound)), got in zip(wanted.items(), out.to_numpy(), strict=True):
        with np.errstate(all="ignore"):
            found = errors(got, exact(name, dtype, count), name == "lgamma")
        if found[i := found.argmax()] > bound:
            yield call, float(found[i]), pairs[:, i].tolist(), got[i].item()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("module", ["math", "np"])
@pytest.mark.slow
def test_bounds(device, module, dtype):
    assert list(beyond_bounds(device, dtype, module, 1500)) == []


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("as_scalars", [False, True], ids=["vectors", "scalars"])
@pytest.mark.slow
def test_bounds_densely(device, as_scalars, dtype):
    assert list(beyond_bounds(device, dtype, "math", 40_000, as_scalars=as_scalars)) == []


@pytest.mark.parametrize(("bits", "cpu"), [(128, "x86-64"), (256, "x86-64-v3")])
@pytest.mark.slow
def test_bounds_on_other_kinds_of_host(python, bits, cpu):
    """libmvec has other code for each, and the first has no fused multiply-add."""
    if platform.machine() != "x86_64" or host_cpu().vector_bits < bits:
        pytest.skip("this CPU cannot run that code")
    source = """
        from test_math_bounds import beyond_bounds

        print([*beyond_bounds("host", "f4", "math", 20_000)])
        print([*beyond_bounds("host", "f8", "math", 20_000)])
    """
    search_path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    assert python(source, NUMBA_RT_HOST_CPU=cpu, PYTHONPATH=search_path).stdout == "[]\n[]\n"


def test_float32_log_at_every_number_around_one(launch):
    @rt.kernel
    def k(item, x, out):
        out[item.get_id(0)] = math.log(x[item.get_id(0)])

    x = np.arange(*np.float32([0.85, 1.15]).view("i4"), dtype="i4").view("f4")
    wanted = np.log(x.astype("f8"))
    error = abs(launch(k, x.size, x, np.empty_like(x)) - wanted)
    assert (error <= UNARY["log"] * np.spacing(abs(wanted).astype("f4"))).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whole_results_are_exact(launch, dtype):
    """Programs count bits and digits with these."""

    @rt.kernel
    def k(item, n, twos, tens, out):
        i = item.get_id(0)
        out[0, i], out[1, i] = math.exp2(n[i]), twos[-1] ** int(n[i])
        out[2, i], out[3, i] = math.log2(twos[i]), math.log10(tens[i])

    info = np.finfo(dtype)
    n = np.array([*range(info.minexp - info.nmant, info.maxexp), 1])
    digits = n % (11 if dtype == "f4" else 23)
    twos = np.ldexp(np.ones(n.size, dtype), n)
    tens = np.array([10**d for d in digits.tolist()], dtype)
    out = launch(k, n.size, n.astype(dtype), twos, tens, np.zeros((4, n.size), dtype))
    np.testing.assert_array_equal(out, [twos, twos, n, digits])
