"""Times Intel's CPU driver with and without each workaround that is there for speed.

One whose ratio is near 1 may be removable. Each case takes whether its workaround is on, and gives
a function that runs it and waits, the array that this writes, and what that must then hold.
"""

import contextlib
import ctypes
from functools import partial

import numpy as np
import opencl
from timing import alternate, print_row, rounds_from_command_line

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import workarounds

DEVICE = "opencl:cpu"


def launch_case(function, space, expected, *args):
    moved = [rt.to_device(a, device=DEVICE) if isinstance(a, np.ndarray) else a for a in args]
    out = rt.zeros_like(expected, device=DEVICE)
    return partial(rt.call_kernel, rt.kernel(function), space, *moved, out), out, expected


def doubled(item, x, out):
    out[item.get_id(0)] = 2 * x[item.get_id(0)]


def wrapped_indices(is_on):
    def shifted(item, shift, x, out):
        out[item.get_id(0)] = x[item.get_id(0) + shift]

    x = np.arange(1 << 20, dtype="f4")
    return launch_case(shifted, x.size, np.roll(x, 3), -3, x)


def narrow_wraps(is_on):
    def fetched(item, x, where, out):
        out[item.get_id(0)] = x[where[item.get_id(0)]]

    x = np.arange(4096, dtype="f4")
    where = np.random.default_rng(0).integers(-x.size, x.size, 1 << 20, "i4")
    return launch_case(fetched, where.size, x[where], x, where)


unmasked_checks = narrow_wraps


def group_sizes(is_on):
    x = np.arange(100_003, dtype="f4")  # a prime
    if is_on:
        return launch_case(doubled, x.size, 2 * x, x)
    source = """kernel void k(global float *x, global float *out) {
        out[get_global_id(0)] = 2 * x[get_global_id(0)];
    }"""
    arrays = rt.to_device(x, device=DEVICE), rt.zeros_like(x, device=DEVICE)
    return opencl.launcher(arrays[0].queue, source, arrays, rt.Range(x.size)), arrays[1], 2 * x


def small_launches(is_on):
    x = np.arange(1000, dtype="f4")
    return launch_case(doubled, x.size, 2 * x, x)


def group_copies(is_on):
    def through_a_tile(item, tile, a, out):
        group = item.get_group()
        i, j = 16 * group.get_group_id(0), 16 * group.get_group_id(1)
        rt.group_copy(group, tile, a[i : i + 16, j : j + 16]).wait()
        rt.group_copy(group, out[i : i + 16, j : j + 16], tile).wait()

    a = np.arange(512 * 512, dtype="f4").reshape(512, 512)
    tile = rt.LocalAccessor((16, 16), a.dtype)
    return launch_case(through_a_tile, rt.NdRange(a.shape, (16, 16)), a, tile, a)


def large_fills(is_on):
    out = rt.zeros(16 << 20, "f4", device=DEVICE)

    def fill():
        with _switch("large_fills", is_on):  # each fill asks for the kernel
            out[:] = 1.5

    return fill, out, np.broadcast_to(np.float32(1.5), out.shape)


def wide_fills(is_on):
    out, value = rt.zeros(1 << 20, "u4", device=DEVICE), 0x01020304
    dpctl = ctypes.CDLL("libDPCTLSyclInterface.so")  # dpctl's Python has no such fill
    dpctl.DPCTLQueue_Fill32.restype = ctypes.c_void_p
    queue = ctypes.c_void_p(out.queue.sycl_queue.addressof_ref())
    data = ctypes.c_void_p(out.__sycl_usm_array_interface__["data"][0])

    def drivers_fill():
        event = dpctl.DPCTLQueue_Fill32(queue, data, value, ctypes.c_size_t(out.size))
        dpctl.DPCTLEvent_Wait(ctypes.c_void_p(event))
        dpctl.DPCTLEvent_Delete(ctypes.c_void_p(event))

    fill = partial(out.__setitem__, slice(None), value) if is_on else drivers_fill
    return fill, out, np.full(out.shape, value, "u4")


def _switch(name, is_on):
    return contextlib.nullcontext() if is_on else workarounds.without(name)


def checked_contenders(name):
    """Each has run once, and given the right result."""
    contenders = {}
    for title, is_on in (("with", True), ("without", False)):
        with _switch(name, is_on):
            run, out, expected = globals()[name](is_on)
            run()
        np.testing.assert_array_equal(out.to_numpy(), expected)
        contenders[title] = run
    return contenders


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    for row in workarounds.WORKAROUNDS:
        if row.kind is workarounds.Kind.SPEED:
            print_row(row.name, alternate(checked_contenders(row.name), rounds), "with", "us", 1e6)
