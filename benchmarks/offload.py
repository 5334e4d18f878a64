"""@dpjit's loops and expressions against hand-written kernels, and against dpnp's evaluation."""

import argparse
import runpy
from pathlib import Path

import numpy as np
from timing import alternate

import numba_rt as rt

PROGRAMS = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "three_ways.py"))
LIMIT = 1.3


def five_operations(a, b, c):
    return (a * b + c) / (a + 2.0) - b


def compare_forms(size, rounds):
    print(f"| program | device | kernel, ms | prange | expression |\n{'|---' * 5}|")
    for program, arrays in PROGRAMS["inputs"](size).items():
        for device in rt.devices():
            times = alternate(PROGRAMS["checked_forms"](program, arrays, device), rounds)
            ratios = [times.get(form, 0) / times["kernel"] for form in ("prange", "expression")]
            cells = [f"{r:.2f}x{' (over the limit)' * (r > LIMIT)}" if r else "" for r in ratios]
            row = [program, device.name, f"{times['kernel'] * 1e3:.2f}", *cells]
            print(f"| {' | '.join(row)} |", flush=True)


def compare_with_dpnp(size, rounds):
    try:
        import dpnp
    except ImportError:
        return print("\ndpnp is not installed, so there is no comparison with it.")
    values = np.random.default_rng(0).random((3, size * size), np.float32)
    arrays, fused = list(map(dpnp.asarray, values)), rt.dpjit(five_operations)
    np.testing.assert_allclose(fused(*arrays).asnumpy(), five_operations(*values), atol=1e-6)
    contenders = {
        name: lambda function=function: function(*arrays).sycl_queue.wait()
        for name, function in (("dpjit", fused), ("dpnp", five_operations))
    }
    times = alternate(contenders, rounds)
    print(
        f"\nFive operations on {size * size:,} float32s: fused {times['dpjit'] * 1e3:.2f} ms, "
        f"dpnp {times['dpnp'] * 1e3:.2f} ms, ratio {times['dpjit'] / times['dpnp']:.2f}x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--size", type=int, default=1024, help="the side of a square of elements")
    options = parser.parse_args()
    compare_forms(options.size, options.rounds)
    compare_with_dpnp(options.size, options.rounds)
