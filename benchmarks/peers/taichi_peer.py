"""Compiles the kernels of taichi_kernels.py on fields, whose shapes are constants."""

import contextlib
import ctypes
import os

import numpy as np

from numba_rt.base.settings import host_threads

from .program import Program

# Importing Taichi otherwise prints a banner, and asks a server for the latest version.
os.environ |= {"ENABLE_TAICHI_HEADER_PRINT": "False", "TI_SKIP_VERSION_CHECK": "ON"}

import taichi as ti

from .taichi_kernels import DIVIDING, KERNELS

version = ".".join(map(str, ti.__version__))


def _start(fast_math):
    """Taichi leaves the calling thread flushing subnormals to zero, and the others share it."""
    libm, environment = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(64)
    libm.fegetenv(environment)
    with contextlib.redirect_stdout(None):
        ti.init(
            ti.cpu,
            cpu_max_num_threads=host_threads(),
            fast_math=fast_math,
            offline_cache=False,
            log_level=ti.ERROR,
        )
    libm.fesetenv(environment)


def _to_taichi(value):
    if not isinstance(value, np.ndarray):
        return value if isinstance(value, int) else float(value)
    return ti.field({"float32": ti.f32, "int32": ti.i32}[value.dtype.name], value.shape)


def programs(name, case, arguments):
    """This ends Taichi's program for the previous case."""
    if name not in KERNELS:
        return []
    # Taichi's one switch for fused multiply-adds also allows approximate divisions and roots.
    _start(fast_math=name not in DIVIDING)
    fields = [_to_taichi(value) for value in arguments.values()]
    run = KERNELS[name](*fields)  # before any field is used, so that all share one allocation
    for field, value in zip(fields, arguments.values(), strict=True):
        if isinstance(value, np.ndarray):
            field.from_numpy(value)
    return [Program("", run, fields[-1].to_numpy)]
