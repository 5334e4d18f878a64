"""Random NumPy statements on USM arrays, against NumPy itself.

    python tests/fuzz/random_numpy.py FIRST_SEED COUNT [no-dpnp]

A case is a statement about the arrays `a` and `b`. Its result, the arrays afterwards and the class
of its exception must be NumPy's.
"""

import sys
import warnings

import numpy as np

import numba_rt as rt

DTYPES = "bool int8 uint8 int32 int64 uint64 float16 float32 float64 complex128".split()
OPERATORS = "+ - * / // % ** & | ^ << >> < <= == != >".split()
UNARY = "abs negative sqrt exp sin floor rint sign square isnan logical_not conjugate".split()
BINARY = "maximum minimum fmax copysign hypot logical_xor divmod".split()
REDUCTIONS = "sum prod min max mean any all argmin argmax var std ptp count_nonzero".split()
NUMBERS = "2 -3 0 300 0.5 True np.float32(1.5) np.int16(2) np.float64(3)".split()
VIEWS = ("{}", "{}", "{}[::-1]", "{}.T.copy().T", "{}[..., ::-1]")
ERRORS = (np.linalg.LinAlgError, IndexError, OverflowError, TypeError, ValueError)


def values(rng, shape, dtype):
    """Multiples of a half, so that sums are exact, and zeros to divide by."""
    numbers = rng.integers(-6, 7, shape)
    if np.dtype(dtype).kind not in "fc":
        return (numbers if np.dtype(dtype).kind == "i" else abs(numbers) % 5).astype(dtype)
    if np.dtype(dtype).kind == "c":
        return (numbers / 2 + 1j * rng.integers(1, 4, shape)).astype(dtype)
    return np.where(rng.random(shape) < 0.03, np.nan, numbers / 2).astype(dtype)


def elementwise(rng, shape):
    a, operator = rng.choice(VIEWS).format("a"), rng.choice(OPERATORS)
    other = rng.choice([rng.choice(VIEWS).format("b"), "b[:1]", "b.max()", rng.choice(NUMBERS)])
    return rng.choice(
        [
            f"r = {a} {operator} {other}",
            f"r = ({other}) {operator} {a}",
            f"r = np.{rng.choice(UNARY)}({a})",
            f"r = np.{rng.choice(BINARY)}({a}, {other})",
            f"r = np.where(b > 0, {a}, {other})",
            f"r = np.clip({a}, 1, {other})",
            f"r = np.abs(a == b).astype('{rng.choice(DTYPES)}')",
            f"r = {a} @ b.T",
            f"a[1:] {rng.choice(['+', '-', '*', '//'])}= {rng.choice(['a[:-1]', 'b[1:]', '2'])}",
            f"r = np.add({a}, {other}, out=a, where={rng.choice(['True', 'b > 0'])})",
        ]
    )


def reduction(rng, shape):
    name, a = rng.choice(REDUCTIONS), rng.choice(VIEWS).format("a")
    axes = [None, *range(-1, len(shape) + 1), *[(0, -1)] * (not name.startswith("arg"))]
    options = f"axis={axes[rng.integers(len(axes))]}, keepdims={rng.random() < 0.3}"
    if name in ("sum", "min", "max") and rng.random() < 0.3:
        options += ", initial=1, where=b != 0"
    if name in ("mean", "var", "std") and rng.random() < 0.3:
        options += ", where=b != 0"
    ufunc = rng.choice(["maximum", "fmin", "logical_xor"])
    return rng.choice(
        [
            *[f"r = np.{name}({a}, {options})"] * 4,
            f"r = np.{ufunc}.{rng.choice(['reduce', 'accumulate'])}({a})",
            f"r = np.subtract.outer({a}, b[:1]) if a.dtype != bool else None",
        ]
    )


def key(rng, shape):
    """Sometimes with an index out of bounds, and often with one that comes twice."""
    parts, axis, count = [], 0, rng.integers(1, 4)
    while axis < len(shape) and (not parts or rng.random() < 0.8):
        reach = max(shape[axis] + (rng.random() < 0.05), 1)
        indices = rng.integers(-reach, reach, rng.choice([count, 1]))
        spanned = rng.integers(1, len(shape) - axis + 1)
        mask = (rng.random(shape[axis : axis + spanned]) < 0.6).tolist()
        part, covered = [
            (f"{indices[0]}", 1),
            (f"{indices.tolist()}", 1),
            (f"np.array({indices.tolist()}, like=a)", 1),
            (f"np.array({indices[:, None].tolist()}, 'int32', like=a)", 1),
            (f"np.array({mask}, bool, like=a)", spanned),
            (rng.choice([":", "1:", "::-1"]), 1),
            ("None", 0),
            ("...", len(shape) - axis - 1) if "..." not in parts else ("True", 0),
        ][rng.integers(8)]
        parts.append(part)
        axis += covered
    return ", ".join(parts)


def indexing(rng, shape):
    chosen = key(rng, shape)
    counted = f"np.arange(a[{chosen}].size, like=a).reshape(a[{chosen}].shape)"
    return rng.choice(
        [
            *[f"r = a[{chosen}]"] * 2,
            f"a[{chosen}] = {counted}",
            f"a[{chosen}] = {rng.choice(['1', 'b.sum() > 0', '[1, 0]'])}",
            f"a[{chosen}] += a[{chosen}]",
            f"np.add.at(a, np.s_[{chosen}], True)",
        ]
    )


def case(kind, seed, dtypes=DTYPES):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([0, 1, 2, 3, 4], rng.integers(1, 4), p=[0.03, 0.12, 0.25, 0.3, 0.3]))
    shape = tuple(map(int, shape))
    return str(kind(rng, shape)), {name: values(rng, shape, rng.choice(dtypes)) for name in "ab"}


def outcome(statement, arrays):
    names = {"np": np, "r": None, **arrays}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(statement, names)
    except ERRORS as error:
        return error
    return names["r"]


def assert_same(got, expected, queue):
    if isinstance(expected, Exception):
        kind = next(kind for kind in ERRORS if isinstance(expected, kind))
        assert isinstance(got, kind) and "cannot run on" not in str(got), (got, expected)
    elif isinstance(got, Exception):
        raise got
    elif isinstance(expected, tuple | list):
        assert type(got).__name__ == type(expected).__name__
        for pair in zip(got, expected, strict=True):
            assert_same(*pair, queue)
    elif isinstance(expected, np.ndarray | np.generic):
        assert isinstance(got, rt.USMArray) and got.queue is queue
        got, expected = got.to_numpy(), np.asarray(expected)
        if expected.dtype.kind in "fc":
            error = np.finfo(expected.dtype).eps * (2 if expected.itemsize == 2 else 32)
            np.testing.assert_allclose(got, expected, error, error, strict=True)
        else:
            np.testing.assert_array_equal(got, expected, strict=True)
    else:
        assert type(got) is type(expected) and got == expected


def check(statement, arrays, device):
    ours = {name: rt.to_device(array, device=device) for name, array in arrays.items()}
    theirs = {name: array.copy(order="K") for name, array in arrays.items()}
    queue = next(iter(ours.values())).queue
    try:
        assert_same(outcome(statement, ours), outcome(statement, theirs), queue)
        assert_same(list(ours.values()), list(theirs.values()), queue)
    except Exception as error:
        error.add_note(f"{statement}\nwith {arrays}")
        raise


def main(first, count, *options):
    kinds = [elementwise, reduction, indexing]
    if "no-dpnp" in options:
        sys.modules["dpnp"] = None
        kinds.remove(indexing)
    failures = 0
    for seed in range(int(first), int(first) + int(count)):
        for kind in kinds:
            for device in rt.devices():
                try:
                    check(*case(kind, seed), device)
                except Exception as error:
                    failures += 1
                    print(f"{kind.__name__} {seed} on {device}: {error!r}", *error.__notes__)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
