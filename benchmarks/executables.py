"""Times a captured step against launches from Python, and a batch against single builds."""

import os
import sys
import time

import numpy as np
from timing import alternate, print_row, printed_number, rounds_from_command_line

import numba_rt as rt

KERNELS, SIZE = 20, 256


def adder(term):
    @rt.kernel(cache=False)
    def add(item, x):
        x[item.get_id(0)] += term

    return add


def time_step(device, rounds):
    kernels, x = [adder(term) for term in range(KERNELS)], rt.zeros(SIZE, int, device=device)

    def from_python():
        for kernel in kernels:
            rt.call_kernel(kernel, SIZE, x)

    with rt.capture() as step:
        from_python()
    step.run()
    from_python()
    np.testing.assert_array_equal(x.to_numpy(), 2 * sum(range(KERNELS)))
    seconds = alternate({"Executable.run": step.run, "from Python": from_python}, rounds)
    print_row(f"{KERNELS} small kernels on {device}", seconds, "from Python", "us", 1e6)


def seconds_to_be_ready(device, as_batch):
    """In a process that has compiled one kernel already, so that neither pays for starting up."""
    x = rt.zeros(SIZE, int, device=device)
    adder(-1).bind(SIZE, x)
    launches, start = [(adder(term), SIZE, x) for term in range(KERNELS)], time.perf_counter()
    ready = (
        rt.compile_batch(launches).link() if as_batch else [k.bind(*rest) for k, *rest in launches]
    )
    seconds = time.perf_counter() - start
    for executable in ready:
        executable.run()
    np.testing.assert_array_equal(x.to_numpy(), sum(range(KERNELS)))
    return seconds


def time_batch(device, rounds):
    samples = {"one batch": [], "one by one": []}
    for _ in range(rounds):
        for name, times in samples.items():
            call = f"seconds_to_be_ready({device.name!r}, {name == 'one batch'})"
            command = [sys.executable, "-c", f"from executables import *; print({call})"]
            times.append(printed_number(command, os.environ | {"PYTHONPATH": sys.path[0]}))
    seconds = {name: np.median(times) for name, times in samples.items()}
    print_row(f"{KERNELS} kernels ready on {device}", seconds, "one by one", "s", 1)


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    for device in rt.devices():
        time_step(device, rounds)
        time_batch(device, max(rounds // 5, 1))
