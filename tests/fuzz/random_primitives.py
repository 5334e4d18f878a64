"""`reduce`, `scan`, `sort`, `select` and `run_lengths` of random arrays, against NumPy.

    python tests/fuzz/random_primitives.py FIRST_SEED COUNT

A seed chooses a primitive, its dtypes and whether it uses a GPU's kernels, which takes a few
seconds to compile. It then tries many lengths, strides and segments on every device.
"""

import contextlib
import sys
from unittest import mock

import numpy as np
from ml_dtypes import bfloat16

import numba_rt as rt
from numba_rt.algorithms.primitives import plans

AFFINE = np.dtype([("scale", "u2"), ("shift", "u4")])  # packed
PAIR = np.dtype([("major", "i1"), ("minor", "f4")], align=True)
INTEGERS = "i1 u1 i2 u2 i4 u4 i8 u8".split()
KEYS = [*INTEGERS, *"? f2 f4 f8 c8 c16 M8[s] m8[D]".split(), bfloat16, PAIR]
OPERATORS = {
    rt.plus: np.add,
    rt.multiplies: np.multiply,
    rt.minimum: np.fmin,
    rt.maximum: np.fmax,
    np.maximum: np.maximum,
    rt.bit_and: np.bitwise_and,
    rt.bit_or: np.bitwise_or,
    rt.bit_xor: np.bitwise_xor,
}
# Around the sizes of blocks, tiles and pieces.
EDGES = [0, 1, 2, 5, 64, 65, 517, 1024, 1025, 1920, 1921, 3841, 16512, 16513, 32768, 33025, 65537]


@rt.device_func
def then(f, g):
    """The map x -> scale * x + shift that is `f` followed by `g`. It does not commute."""
    return f.scale * g.scale, f.shift * g.scale + g.shift & 0xFFFF


def kernels_of_a_gpu(is_wanted=True):
    if not is_wanted:
        return contextlib.nullcontext()
    return mock.patch.object(plans, "_is_cpu", lambda device: False)


# Inputs


def lengths(rng, count):
    yield from (0, 1, int(rng.integers(140_000, 200_000)))
    yield from (int(rng.choice(EDGES) + rng.integers(3) * rng.integers(500)) for _ in range(count))


def elements(rng, dtype, n):
    """With many ties, or a narrow span, or any bits: NaNs, infinities, both zeros and extremes."""
    dtype = np.dtype(dtype)
    if dtype.names or dtype.kind == "c":
        x = np.zeros(n, dtype)
        for part in [x[name] for name in dtype.names] if dtype.names else [x.real, x.imag]:
            part[:] = elements(rng, part.dtype, n)
        return x
    if dtype.kind == "b":
        return rng.random(n) < rng.choice([0, 0.01, 0.5, 1])
    unsigned = np.dtype(f"u{dtype.itemsize}")
    x = rng.integers(0, np.iinfo(unsigned).max, n, unsigned, endpoint=True)
    if rng.random() < 0.5:
        x = (x >> int(rng.integers(8 * dtype.itemsize))) + x[:1] * int(rng.integers(2))
    x = x.view(dtype)
    if rng.random() < 0.5:
        x = rng.choice(x[: 1 + int(rng.integers(40))], n) if n else x
    if rng.random() < 0.5:
        special = np.array([0, 1, 2 ** (8 * dtype.itemsize - 1)], unsigned).view(dtype)
        if dtype.kind in "fV":
            special = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype)
        x = np.where(rng.random(n) < rng.choice([0.0001, 0.2]), rng.choice(special, n), x)
    return x


def offsets_for(rng, n):
    """Empty, short and long segments side by side, some of which end with a tile."""
    cuts = [rng.integers(0, n + 1, rng.integers(4)), rng.choice(EDGES, rng.integers(4))]
    start = rng.integers(n + 1)
    cuts.append(start + np.cumsum(rng.integers(0, rng.choice([2, 9, 300]), rng.integers(200))))
    return np.sort(np.minimum(np.concatenate([[0, n], *cuts]), n))


def placed(x, device, step=1):
    spread = np.zeros(len(x) * abs(step), (x.dtype, x.shape[1:]))
    spread[::step] = x
    return rt.to_device(spread, device=device)[::step]


def same_bits(got, wanted):
    got = got.to_numpy() if isinstance(got, rt.USMArray) else np.asarray(got)
    assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
    for name in got.dtype.names or ():
        same_bits(got[name], wanted[name])
    assert got.dtype.names or got.tobytes() == wanted.tobytes()


# Oracles


def composed(maps):
    """The inclusive scan of `then`, by doubling."""
    scale, shift, step = maps["scale"].astype("i8"), maps["shift"].astype("i8"), 1
    while step < len(maps):
        shift[step:] = shift[:-step] * scale[step:] + shift[step:] & 0xFFFF
        scale[step:] = scale[:-step] * scale[step:] & 0xFFFF
        step *= 2
    return np.asarray(np.rec.fromarrays([scale, shift], dtype=AFFINE)).astype(AFFINE)


def stable_order(keys, descending):
    """NumPy has no descending order. Ours reverses each number's, and leaves NaN last."""
    if keys.dtype == bfloat16:
        keys = keys.astype("f4")
    if not descending:
        return np.argsort(keys, kind="stable")
    columns = [keys[name] for name in keys.dtype.names] if keys.dtype.names else [keys]
    columns = [
        -c.view(c.dtype.str.replace("M", "m")) if c.dtype.kind in "fcmM" else ~c for c in columns
    ]
    return np.argsort(np.rec.fromarrays(columns) if keys.dtype.names else columns[0], kind="stable")


def differences(keys):
    if keys.dtype.names or keys.dtype.kind == "c":
        parts = (
            [keys[name] for name in keys.dtype.names]
            if keys.dtype.names
            else [keys.real, keys.imag]
        )
        return np.logical_or.reduce(list(map(differences, parts)))
    return (keys[1:] != keys[:-1]) & ((keys == keys)[1:] | (keys == keys)[:-1])


# Checks


def check_folds(rng, device, op, dtype, *, has_segments, exclusive, step=1, rounds=8):
    accumulate = composed if op is then else OPERATORS[op].accumulate
    for n in lengths(rng, rounds):
        if op is then:
            x = np.zeros(n + 1, AFFINE)
            x["scale"], x["shift"] = rng.integers(0, 1 << 16, (2, n + 1)) | [[1], [0]]
        elif np.dtype(dtype).kind in "fc":  # whose sums and products are exact in any order
            x = rng.choice([-1, 1], n + 1).astype(dtype)
            x[rng.integers(n + 1, size=2)] = np.nan if op not in (rt.plus, rt.multiplies) else 2
        else:
            x = elements(rng, dtype, n + 1)
        init, x = accumulate(x[:1]), x[1:]
        offsets = offsets_for(rng, n) if has_segments else [0, n]
        parts = np.split(x.astype(init.dtype), offsets[1:-1])
        scans = [accumulate(np.concatenate([init, part])) for part in parts]
        given = {"init": init[0], "segments": placed(offsets, device) if has_segments else None}
        array = placed(x, device, step)

        totals = np.concatenate([scan[-1:] for scan in scans])
        same_values(rt.reduce(array, op, **given), totals if has_segments else totals.reshape(()))
        wanted = np.concatenate([scan[:-1] if exclusive else scan[1:] for scan in scans])
        same_values(rt.scan(array, op, exclusive=exclusive, **given), wanted)
        if not exclusive:
            wanted = np.concatenate([accumulate(part) for part in parts])
            same_values(rt.scan(array, op, segments=given["segments"]), wanted)
        same_bits(array, x)


def same_values(got, wanted):
    got = got.to_numpy() if isinstance(got, rt.USMArray) else np.asarray(got)
    np.testing.assert_array_equal(got, wanted, strict=True)


def check_sort(rng, device, dtype, values, *, has_segments, step=1, rounds=8):
    """`values` is their dtype, which may have a shape, or None."""
    for n in lengths(rng, rounds):
        keys, descending = elements(rng, dtype, n), bool(rng.integers(2))
        offsets = offsets_for(rng, n) if has_segments else [0, n]
        if rng.random() < 0.3:  # in order already, apart from one element at most
            keys = keys[stable_order(keys, descending)]
            if (spoilt := rng.choice(EDGES)) < n:
                keys[spoilt] = keys[0]
        parts = zip(offsets, np.split(keys, offsets[1:-1]), strict=False)
        order = np.concatenate([start + stable_order(part, descending) for start, part in parts])
        array, segments = (
            placed(keys, device, step),
            placed(offsets, device) if has_segments else None,
        )
        if values is None:
            same_bits(rt.sort(array, descending=descending, segments=segments), keys[order])
        else:
            carried = np.frombuffer(rng.bytes(n * np.dtype(values).itemsize), values)
            moved = rt.sort(
                array, placed(carried, device), descending=descending, segments=segments
            )
            same_bits(moved[0], keys[order])
            same_bits(moved[1], carried[order])
        same_bits(array, keys)


def check_selections(rng, device, dtype, *, step=1, rounds=8):
    for n in lengths(rng, rounds):
        x, mask = elements(rng, dtype, n), elements(rng, bool, n)
        same_bits(rt.select(placed(x, device, step), placed(mask, device, step)), x[mask])
        x = x[np.cumsum(mask) - mask]
        starts = np.flatnonzero(np.concatenate([[n > 0], differences(x)]))
        firsts, offsets = rt.run_lengths(placed(x, device, step))
        same_bits(firsts, x[starts])
        same_bits(offsets, np.append(starts, n))


def check_seed(seed, devices):
    choose = np.random.default_rng(seed)

    def one_of(options):
        return options[choose.integers(len(options))]

    options = {"step": one_of([1, 1, -1, 3])}
    if seed % 3 == 0:
        op = one_of([*OPERATORS, then, then])
        floats = [] if op in (rt.bit_and, rt.bit_or, rt.bit_xor) else ["f2", "f4", "f8"] * 2
        dtype = one_of([*INTEGERS, "?", *floats, *["c8", "c16"] * (op in (rt.plus, rt.multiplies))])
        check, arguments = check_folds, (op, dtype)
        options |= {"has_segments": one_of([False, True]), "exclusive": one_of([False, True])}
    elif seed % 3 == 1:
        check, arguments = check_sort, (one_of(KEYS), one_of([None, "u1", "i8", AFFINE, "3f4"]))
        options["has_segments"] = one_of([False, True])
    else:
        check, arguments = check_selections, (one_of(KEYS),)
    in_groups = one_of([False, False, True])
    for device in devices:
        try:
            with kernels_of_a_gpu(in_groups), np.errstate(all="ignore"):
                check(np.random.default_rng(seed), device, *arguments, **options)
        except Exception as error:
            error.add_note(f"seed {seed} on {device}: {arguments}, {options}, {in_groups=}")
            raise


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        check_seed(seed, rt.devices())
    print(f"{count} seeds agree with NumPy")
