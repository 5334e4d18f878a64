"""What a shared update costs, and the race checker's time and memory on a million work-items."""

import sys
import time
from functools import partial

import numpy as np
from timing import alternate, printed_number

import numba_rt as rt
from numba_rt.kernel_api import call_kernel as simulate

TILE, GROUP, DEPTH = 16, 256, 128
SIDE, SIMULATED_SIDE = 1024, 32


def product(item, a_tile, b_tile, a, b, c):
    i, j = item.get_global_id(0), item.get_global_id(1)
    row, column = item.get_local_id(0), item.get_local_id(1)
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        a_tile[row, column] = a[i, start + column]
        b_tile[row, column] = b[start + row, j]
        rt.group_barrier(item.get_group())
        for k in range(TILE):
            total += a_tile[row, k] * b_tile[k, column]
        rt.group_barrier(item.get_group())
    c[i, j] = total


def transpose(item, tile, a, out):
    group, row, column = item.get_group(), item.get_local_id(0), item.get_local_id(1)
    tile[row, column] = a[item.get_global_id(0), item.get_global_id(1)]
    rt.group_barrier(group)
    top, left = TILE * group.get_group_id(1), TILE * group.get_group_id(0)
    out[top + row, left + column] = tile[column, row]


def tree_sum(item, shares, x, sums):
    me, stride = item.get_local_id(0), GROUP // 2
    shares[me] = x[item.get_global_id(0)]
    while stride:
        rt.group_barrier(item.get_group())
        if me < stride:
            shares[me] += shares[me + stride]
        stride //= 2
    if me == 0:
        sums[item.get_group().get_group_id(0)] = shares[0]


def case(name, side):
    """The function, its index space and arguments, and what the last of those should become."""
    random = partial(np.random.default_rng(0).random, dtype=np.float32)
    square, tile = rt.NdRange((side, side), (TILE, TILE)), rt.LocalAccessor((TILE, TILE), "f4")
    if name == "product":
        a, b = random((side, DEPTH)), random((DEPTH, side))
        return product, square, (tile, tile, a, b, np.ones((side, side), "f4")), lambda: a @ b
    if name == "transpose":
        a = random((side, side))
        return transpose, square, (tile, a, np.ones_like(a)), lambda: a.T
    x = random(side * side)
    arguments = rt.LocalAccessor(GROUP, "f4"), x, np.ones(x.size // GROUP, "f4")
    return tree_sum, rt.NdRange(x.size, GROUP), arguments, lambda: x.reshape(-1, GROUP).sum(1)


def simulated_seconds(name):
    """Its time grows with the work-items, so a small launch stands for the whole."""
    function, space, arguments, _ = case(name, SIMULATED_SIDE)
    start = time.perf_counter()
    simulate(function, space, *arguments)
    return (time.perf_counter() - start) * (SIDE / SIMULATED_SIDE) ** 2


def resident_mib(field):
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024


@rt.check_races()
def extra_mib(name):
    """The peak of one checked launch, over what the process held before it."""
    function, space, arguments, _ = case(name, SIDE // 2)
    (kernel := rt.kernel(function))[space.global_range, space.local_range](*arguments)
    _, space, arguments, _ = case(name, SIDE)
    with open("/proc/self/clear_refs", "w") as peak:
        peak.write("5")
    before = resident_mib("VmRSS")
    rt.call_kernel(kernel, space, *arguments)
    return resident_mib("VmHWM") - before


def counted(item, x, counts):
    counts[x[item.get_id(0)]] += 1


def counted_by_reference(item, x, counts):
    rt.AtomicRef(counts, x[item.get_id(0)]).fetch_add(1)


def histogram_ratio(device):
    """The time of `counts[x[i]] += 1`, over that with an AtomicRef."""
    x = np.random.default_rng(0).integers(0, 256, 4 * SIDE**2, np.int32)
    there, launches = rt.to_device(x, device=device), {}
    for function in (counted, counted_by_reference):
        counts = rt.zeros(256, np.int32, device=device)
        launches[function] = partial(rt.call_kernel, rt.kernel(function), x.size, there, counts)
        launches[function]()
        np.testing.assert_array_equal(counts.to_numpy(), np.bincount(x))
    seconds = alternate(launches, rounds=9)
    return seconds[counted] / seconds[counted_by_reference]


def main():
    for device in rt.devices():
        print(f"a histogram by `+=` over one by AtomicRef, {device}: {histogram_ratio(device):.2f}")
    print("| kernel | launch, ms | checked, ms | checked / launch | simulator / checked |", end="")
    print(" read, MiB | written, MiB | checker, MiB |\n" + "|---" * 8 + "|")
    for name in ("product", "transpose", "tree_sum"):
        function, space, arguments, expected = case(name, SIDE)
        launch = partial(rt.call_kernel, rt.kernel(function), space, *arguments)
        checked = rt.check_races()(launch)
        checked()
        np.testing.assert_allclose(arguments[-1], expected(), rtol=1e-4)
        seconds = alternate({"launch": launch, "checked": checked}, rounds=5)
        *read, written = (a.nbytes / 2**20 for a in arguments if isinstance(a, np.ndarray))
        cells = [1e3 * seconds["launch"], 1e3 * seconds["checked"]]
        cells += [
            seconds["checked"] / seconds["launch"],
            simulated_seconds(name) / seconds["checked"],
        ]
        cells += [sum(read), written, printed_number([sys.executable, __file__, name])]
        print(f"| {name} |", *(f"{cell:.2f} |" for cell in cells), flush=True)


if __name__ == "__main__":
    print(extra_mib(sys.argv[1])) if sys.argv[1:] else main()
