"""LAUNCHES launches of each kind that nobody waits for leave memory where it was."""

import importlib.util
import os

import numba
import numpy as np

import numba_rt as rt

LAUNCHES, WARM_UP, MOST_PENDING = int(os.environ["LAUNCHES"]), 5000, 4097
# A driver's full backlog takes about 12 MiB, which the warm-up need not have reached.
SLACK = 20 << 20


@rt.kernel
def count(item, x, temporary):
    assert x[0] >= 0
    x[0] += 1


@rt.kernel
def count_aloud(item, x):
    for _ in range(20_000):
        rt.AtomicRef(x, 1).fetch_add(1)
    if x[0] < 0:
        print(x[0])
    x[0] += 1


def chained(x, times):
    """Each launch depends on the last, and is all that holds a new array."""
    done = rt.call_kernel_async(count, 1, [], x, x)[1]
    for _ in range(times - 1):
        done = rt.call_kernel_async(count, 1, [done], x, rt.empty_like(x))[1]


def resident_bytes():
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def address_space():
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[0]) * os.sysconf("SC_PAGE_SIZE")


def check(launch, x):
    launch(x, WARM_UP)
    before = resident_bytes()
    launch(x, LAUNCHES)
    growth, live = resident_bytes() - before, rt._core.live_handles()
    print(f"{type(launch).__name__}, {type(x).__name__}: {growth >> 10} KiB more")
    assert growth < SLACK and max(live["events"], live["allocations"]) < MOST_PENDING + 10, live
    assert rt.asarray(x).to_numpy()[0] == WARM_UP + LAUNCHES


check(chained, rt.zeros(1, int))
check(numba.njit(chained), rt.zeros(1, int))
if rt.Device().name != "host" and importlib.util.find_spec("dpnp"):
    import dpnp

    check(chained, dpnp.asarray(np.zeros(1, int)))

# Each pending launch of a kernel that can print has a mebibyte to print into.
x = rt.zeros(2, int)
rt.call_kernel_async(count_aloud, 1, [], x)[1].wait()
before = address_space()
for _ in range(1500):
    rt.call_kernel_async(count_aloud, 1, [], x)
assert address_space() - before < 400 << 20
assert x.to_numpy()[0] == 1501
