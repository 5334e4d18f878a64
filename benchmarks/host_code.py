"""Times a launch from compiled code against bare C, and a warm allocation against memset."""

import ctypes
import functools
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numba
import numpy as np
import opencl
from overheads import ADD_IN_OPENCL, add
from timing import alternate, print_row, rounds_from_command_line

import numba_rt as rt

LAUNCHES = 1000
SIZE = 64 << 20


@functools.cache
def bare_c():
    source, libraries = Path(__file__).with_name("bare_submit.c"), [rt._core.__file__]
    with open("/proc/self/maps") as maps:
        libraries += {line.split(None, 5)[5].strip() for line in maps if "libDPCTLSycl" in line}
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O2", "-shared", "-fPIC", "-Wl,--no-as-needed", f"-I{rt.get_include()}"]
        subprocess.run(["cc", *flags, source, *libraries, "-o", f"{folder}/bare.so"], check=True)
        return ctypes.CDLL(f"{folder}/bare.so")


@numba.njit(nogil=True)
def launch_repeatedly(a, b, c, times):
    for _ in range(times):
        rt.call_kernel(add, 1, a, b, c)


def bare_launches(arrays):
    queue, times = arrays[0].queue, ctypes.c_int64(LAUNCHES)
    pointers = [ctypes.c_void_p(np.asarray(array).ctypes.data) for array in arrays]
    if queue.sycl_queue is None:
        code = add.compile_for(1, *arrays)
        binary = code.binary, ctypes.c_int64(len(code.binary)), code.entry_name.encode()
        return partial(bare_c().through_the_runtime, *binary, *pointers, times)
    kernel = opencl.build(queue, ADD_IN_OPENCL)

    def run():
        handles = (ctypes.c_void_p(each.addressof_ref()) for each in (kernel, queue.sycl_queue))
        bare_c().through_dpctl(*handles, *pointers, times)

    return run


def time_launch(device, rounds):
    arrays = [rt.full(1, value, "f4", device=device, usm_type="shared") for value in (1, 2, 0)]
    contenders = {
        "call_kernel, njit": partial(launch_repeatedly, *arrays, LAUNCHES),
        "bare C": bare_launches(arrays),
    }
    for run in contenders.values():
        arrays[2][0] = 0
        run()
        assert float(arrays[2][0]) == 3
    seconds = alternate(contenders, rounds)
    print_row(f"launch on {device}", seconds, "bare C", "us", 1e6 / LAUNCHES)


def time_allocation(device, rounds):
    """Some CPUs write zeros three times as fast as other bytes, so each has its own peer."""
    warm = np.ones(SIZE, np.uint8)
    for value in (0, 1.5):
        contenders = {
            "rt.full": partial(rt.full, SIZE // 4, value, "f4", device=device),
            "memset": partial(ctypes.memset, warm.ctypes.data, int(value), SIZE),
        }
        assert (contenders["rt.full"]().to_numpy() == value).all()
        print_row(
            f"64 MB of {value} on {device}", alternate(contenders, rounds), "memset", "ms", 1e3
        )


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    for device in rt.devices():
        time_launch(device, rounds)
        time_allocation(device, rounds)
