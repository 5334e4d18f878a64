"""The time of a kernel's first launch in a fresh process, with an empty and a filled disk cache.

    python benchmarks/first_launch.py [--repeats N]

Importing the package, opening the device and making the arrays are not counted.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time

import numpy as np
from timing import printed_number

import numba_rt as rt

SIZE, GROUP = 1024, 64


def saxpy(item, x, y):
    i = item.get_id(0)
    y[i] += 2.0 * x[i]


@rt.device_func
def normal_cdf(value):
    return 0.5 + 0.5 * math.erf(value / math.sqrt(2.0))


def call_price(item, x, y):
    i = item.get_id(0)
    if x[i] <= 0:
        raise ValueError("a price must be positive")
    d = (math.log(x[i]) + 0.04) / 0.2
    y[i] = x[i] * normal_cdf(d) - math.exp(-0.02) * normal_cdf(d - 0.2)


def group_sum(item, x, y):
    total = rt.reduce_over_group(item.get_group(), x[item.get_global_id(0)], rt.plus)
    if item.get_local_id(0) == 0:
        rt.AtomicRef(y, 0).fetch_add(total)


def gather(item, x, y):
    i = item.get_id(0)
    y[i] = x[int(x[i])]


CASES = {
    "saxpy": (saxpy, rt.Range(SIZE)),
    "call_price": (call_price, rt.Range(SIZE)),
    "gather": (gather, rt.Range(SIZE)),
    "group_sum": (group_sum, rt.NdRange((SIZE,), (GROUP,))),
}


def first_launch(case, device):
    function, space = CASES[case]
    x, y = (rt.to_device(np.ones(SIZE, "f4"), device=device) for _ in range(2))
    start = time.perf_counter()
    rt.call_kernel(rt.kernel(function), space, x, y)
    seconds = time.perf_counter() - start

    expected = np.ones(SIZE, "f4")
    rt.kernel_api.call_kernel(function, space, np.ones(SIZE, "f4"), expected)
    np.testing.assert_allclose(y.to_numpy(), expected, rtol=1e-4)
    return seconds


def cold_and_warm(case, device):
    with tempfile.TemporaryDirectory() as folder:
        settings = os.environ | {"NUMBA_RT_CACHE_DIR": folder, "NUMBA_RT_CACHE_SIZE": ""}
        command = [sys.executable, __file__, "--once", case, device]
        return [printed_number(command, settings) for _ in range(2)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repeats", type=int, default=5, help="the median of these is shown")
    parser.add_argument("--once", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        print(first_launch(*options.once))
        return
    print("| kernel | device | cold, ms | warm, ms | ratio |\n|---|---|---|---|---|")
    for device in rt.devices():
        for case in CASES:
            runs = [cold_and_warm(case, device.name) for _ in range(options.repeats)]
            cold, warm = (1e3 * statistics.median(times) for times in zip(*runs, strict=True))
            print(f"| {case} | {device.name} | {cold:.0f} | {warm:.1f} | {cold / warm:.1f} |")


if __name__ == "__main__":
    main()
