"""What a launch, a first launch and the import cost, beside the same for a peer."""

import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numba
import numpy as np
import opencl
from timing import alternate, printed_number

import numba_rt as rt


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
        return values if device.name == "host" else [rt.to_device(v, device=device) for v in values]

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


def _medians(contenders, rounds):
    """Each contender returns its own time."""
    turns = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {name: statistics.median(turn[name] for turn in turns) for name in contenders}


def time_first_launch(devices, dpex, rounds):
    """Of a small kernel in a fresh process, with an empty disk cache."""

    def measure(python, settings, *arguments):
        script = Path(__file__).with_name("cold_launch.py")
        return printed_number([python, script, *arguments], settings)

    def ours(device):
        with tempfile.TemporaryDirectory() as cache:
            return measure(sys.executable, os.environ | {"NUMBA_RT_CACHE_DIR": cache}, device.name)

    contenders = {device.name: partial(ours, device) for device in devices}
    if dpex:
        contenders["numba-dpex"] = partial(measure, dpex.python, dpex.settings)
    return _medians(contenders, rounds)


def time_import(rounds):
    def measure(name):
        timed = (
            f"import time; t = time.perf_counter(); import {name}; print(time.perf_counter() - t)"
        )
        return printed_number([sys.executable, "-c", timed])

    return _medians({name: partial(measure, name) for name in ("numba_rt", "numba")}, rounds)
