"""How compile time grows with a kernel. Ten times the lines may take 12 times as long."""

import argparse
import itertools
import time

import numpy as np

import numba_rt as rt


def stencil(count):
    taps = itertools.islice(itertools.product(range(-3, 4), repeat=3), count)
    lines = [
        "i, j, k = item.get_id(0) + 3, item.get_id(1) + 3, item.get_id(2) + 3",
        "total = 0.0",
        *(f"total += {n + 1}.5 * x[i + {a}, j + {b}, k + {c}]" for n, (a, b, c) in enumerate(taps)),
        "out[i, j, k] = total",
    ]
    return lines, rt.Range(16, 16, 16), (22, 22, 22)


def barriers(count):
    lines = ["me, group = item.get_local_id(0), item.get_group()"]
    for n in range(count):
        lines += [
            f"if len(x) > {n}:",
            f"    out[item.get_global_id(0)] += x[(me + {n}) & 63]",
            "    rt.group_barrier(group)",
        ]
    return lines, rt.NdRange(64, 64), (64,)


def seconds_to_compile(make, count, device):
    lines, space, shape = make(count)
    names = {"rt": rt}
    exec("\n    ".join(["def kernel(item, x, out):", *lines]), names)
    x, out = (rt.ones(shape, np.float32, device=device) for _ in range(2))
    start = time.perf_counter()
    rt.kernel(names["kernel"], cache=False)[space](x, out)
    return time.perf_counter() - start


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    for device in rt.devices():
        for make, count in (stencil, 34), (barriers, 6):
            seconds_to_compile(make, 2, device)
            short, long = (seconds_to_compile(make, n, device) for n in (count, 10 * count))
            print(
                f"{device.name}, {make.__name__}: {short:.2f} s for {count}, "
                f"{long:.2f} s for {10 * count}: {long / short:.1f} times"
            )
