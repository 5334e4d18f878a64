"""Times reduce, scan, sort, select and run_lengths against NumPy on the host, and dpnp elsewhere.

"ours / theirs" should be at most 1, and for pairs on the host at most 0.5. "of a copy" is the bytes
that must move in a second, as a share of those of `rt.copy`; on the host it should reach 80%.
"""

import argparse
import statistics
import time

import numpy as np

import numba_rt as rt

SMALL, LARGE = 4_000_000, 40_000_000
SECONDS = 0.2  # for each contender; one that is slower runs once
PAUSE = 0.03  # lets the last contender's threads sleep
SEGMENT = 100


def seconds_for(run):
    time.sleep(PAUSE)
    times = []
    while sum(times) < SECONDS:
        result = None  # so that its memory is used again, as a copy's target is
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def on_host(array):
    if isinstance(array, rt.USMArray):
        return array.to_numpy()
    return array.asnumpy() if hasattr(array, "asnumpy") else array


def positive(value):
    return value > 0


def cases(xp, x, indices, labels, mask, offsets):
    """For each, its name, our call, theirs, and how often the array's bytes must move."""

    def pairs():
        order = xp.argsort(x, kind="stable")
        return x[order], indices[order]

    def runs():
        starts = xp.nonzero(labels[1:] != labels[:-1])[0] + 1
        ends = xp.concatenate((offsets[:1], starts, offsets[-1:]))
        return labels[ends[:-1]], ends

    yield "reduce, plus", lambda: rt.reduce(x, rt.plus), lambda: xp.sum(x), 1
    yield "reduce, maximum", lambda: rt.reduce(x, rt.maximum), lambda: xp.max(x), 1
    yield "reduce, a lambda", lambda: rt.reduce(x, lambda a, b: a + b, init=0), lambda: xp.sum(x), 1
    rows = x.reshape(-1, SEGMENT)
    yield (
        "reduce, segments",
        lambda: rt.reduce(x, rt.plus, segments=offsets),
        lambda: rows.sum(1),
        0,
    )
    yield "scan", lambda: rt.scan(x), lambda: xp.cumsum(x), 2
    yield "select, a mask", lambda: rt.select(x, mask), lambda: x[mask], 0
    yield "select, a function", lambda: rt.select(x, positive), lambda: x[x > 0], 0
    yield "run_lengths", lambda: rt.run_lengths(labels), runs, 0
    yield "sort", lambda: rt.sort(x), lambda: xp.sort(x, kind="stable"), 0
    if xp is np:
        yield "sort, against unstable", lambda: rt.sort(x), lambda: xp.sort(x), 0
    if xp is np or len(x) == SMALL:  # dpnp would take a minute
        yield "sort, pairs", lambda: rt.sort(x, indices), pairs, 0


def finished(run, device):
    """dpnp returns before its work is done."""

    def wait():
        result = run()
        (result[0] if isinstance(result, tuple) else result).sycl_queue.wait()
        return result

    return run if device.name == "host" else wait


def inputs(device, size, dtype):
    """Small whole numbers would flatter a radix sort, so the keys use all their bits."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal(size, dtype)
    labels = np.cumsum(rng.random(size, "f4") < 1 / SEGMENT, dtype="i4")
    arrays = x, np.arange(size, dtype="i4"), labels, x > 0, np.arange(0, size + 1, SEGMENT)
    if device.name == "host":
        return np, *arrays
    import dpnp

    return dpnp, *(dpnp.asarray(array, device=device.name) for array in arrays)


def report(device, size, dtype):
    xp, x, *others = inputs(device, size, dtype)
    print(f"{size:,} {dtype} on {device}, against {xp.__name__}")
    print(f"  {'':<24}{'ours, ms':>10}{'theirs, ms':>12}{'ours / theirs':>15}{'of a copy':>11}")
    target = rt.zeros_like(x)
    copy = seconds_for(lambda: rt.copy(target, x).wait())[0]
    for name, ours, theirs, moves in cases(xp, x, *others):
        ours()
        mine, got = seconds_for(ours)
        other, wanted = seconds_for(finished(theirs, device))
        for a, b in zip(*(r if isinstance(r, tuple) else (r,) for r in (got, wanted)), strict=True):
            if name.startswith(("reduce", "scan")):  # NumPy's running sum is not accurate
                assert np.abs(on_host(a) - on_host(b)).max() < size * 1e-6, name
            else:
                assert np.array_equal(on_host(a), on_host(b)), name
        share = f"{moves * copy / (2 * mine):.0%}" if moves else ""
        print(f"  {name:<24}{1e3 * mine:10.2f}{1e3 * other:12.2f}{mine / other:15.2f}{share:>11}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only 4 million elements")
    is_quick = parser.parse_args().quick
    for device in rt.devices():
        for dtype in "float32", "float64":
            report(device, SMALL, dtype)
        if not is_quick:  # their stable sorts take many seconds, so one dtype must do
            report(device, LARGE, "float32")
