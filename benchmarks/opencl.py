"""Kernels in OpenCL C, built and launched through dpctl on the arrays of numba_rt."""

import ctypes
from functools import partial

import numpy as np

import numba_rt as rt


def build(queue, source):
    """The source's kernel `k`."""
    import dpctl.program

    return dpctl.program.create_program_from_source(queue.sycl_queue, source).get_sycl_kernel("k")


def launcher(queue, source, args, space):
    """A function that runs the source's kernel `k` and waits."""
    native, kernel = queue.sycl_queue, build(queue, source)
    parts = [space] if isinstance(space, rt.Range) else [space.global_range, space.local_range]
    sizes = map(list, parts)
    return partial(native.submit, kernel, [_argument(arg) for arg in args], *sizes)


def _argument(value):
    import dpctl.memory

    if isinstance(value, rt.USMArray):
        return dpctl.memory.as_usm_memory(value)
    if type(value) is float:
        return ctypes.c_float(value)
    return np.ctypeslib.as_ctypes_type(np.asarray(value).dtype)(value)
