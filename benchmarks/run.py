"""Times kernels and launches on every back end, beside their peers. Every result is checked."""

import argparse
from functools import partial

import numba
import numpy as np
import opencl
from cases import CASES
from timing import alternate, print_row

import numba_rt as rt

PEER = "OpenCL C"


def on_device(args, device):
    return [rt.to_device(a, device=device) if isinstance(a, np.ndarray) else a for a in args]


def contenders_of(case, sycl):
    """For each contender, its function and the array of its result."""
    found = {}
    for device in filter(None, (rt.Device("host"), sycl)):
        args = on_device(case.args, device)
        found[device.name] = (
            partial(rt.call_kernel, case.kernel, case.space, *args),
            args[-1],
        )
    peers_args = [a for a in case.args if not isinstance(a, rt.LocalAccessor)]
    if sycl:
        args = on_device(peers_args, sycl)
        found[PEER] = opencl.launcher(args[-1].queue, case.opencl, args, case.space), args[-1]
    args = on_device(peers_args, "host")
    views = [np.asarray(a) if isinstance(a, rt.USMArray) else a for a in args]
    found["prange"] = partial(case.prange, *views), args[-1]
    return found


def time_kernel(case, sycl, rounds):
    contenders = contenders_of(case, sycl)
    for name, (run, result) in contenders.items():
        run()
        np.testing.assert_allclose(
            result.to_numpy(), case.expected, 0, case.tolerance, err_msg=name
        )
    return alternate({name: run for name, (run, _) in contenders.items()}, rounds)


@rt.kernel
def add(item, a, b, c):
    i = item.get_id(0)
    c[i] = a[i] + b[i]


@numba.njit
def add_with_njit(a, b, c):
    c[0] = a[0] + b[0]


ADD_IN_OPENCL = """
kernel void k(global const float *a, global const float *b, global float *c) {
    size_t i = get_global_id(0);
    c[i] = a[i] + b[i];
}"""


def time_launch(device, rounds):
    """A blocking launch of one work-item with three arrays, and the least that a peer takes."""

    def arrays():
        values = [np.full(1, value, np.float32) for value in (1, 2, 0)]
        return values if device.name == "host" else on_device(values, device)

    ours, theirs = arrays(), arrays()
    contenders = {"call_kernel": partial(rt.call_kernel, add, rt.Range(1), *ours)}
    if device.name == "host":
        contenders["njit call"] = partial(add_with_njit, *theirs)
    else:
        contenders["SyclQueue.submit"] = opencl.launcher(
            theirs[0].queue, ADD_IN_OPENCL, theirs, rt.Range(1)
        )
    for run, (*_, result) in zip(contenders.values(), (ours, theirs), strict=True):
        run()
        assert float(result[0]) == 3
    return alternate(contenders, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15, help="turns that each contender takes")
    parser.add_argument("--only", default="", help="time only the kernels with this in their name")
    options = parser.parse_args()

    sycl = next((device for device in rt.devices() if device.name.startswith("opencl")), None)
    for device in rt.devices():
        print(f"{device}: {device.description}")
    for make_case in CASES:
        if options.only in make_case.__name__:
            case = make_case(np.random.default_rng(0))
            seconds = time_kernel(case, sycl, options.rounds)
            print_row(case.name, seconds, PEER if sycl else "prange", "ms", 1e3)
    if options.only in "launch":
        for device in rt.devices():
            seconds = time_launch(device, options.rounds)
            print_row(f"launch on {device}", seconds, list(seconds)[-1], "us", 1e6)


if __name__ == "__main__":
    main()
