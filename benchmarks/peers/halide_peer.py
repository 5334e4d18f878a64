"""Compiles the pipelines of halide_pipelines.py for fixed sizes, once for each vector width."""

import os
from functools import partial
from importlib import metadata

import halide as hl
import numpy as np

from numba_rt.base.settings import host_threads

from .halide_pipelines import INTERIOR_ONLY, PIPELINES
from .program import Program

os.environ["HL_NUM_THREADS"] = str(host_threads())
version = metadata.version("halide")
TARGET = hl.Target("host-no_asserts-no_bounds_query")


def _promise_layout(parameter, array):
    """Halide's dimensions are NumPy's in reverse."""
    for dimension, (extent, stride) in enumerate(
        zip(array.shape[::-1], array.strides[::-1], strict=True)
    ):
        parameter.dim(dimension).set_bounds(0, extent).set_stride(stride // array.itemsize)
    if array.ctypes.data % 64 == 0:
        parameter.set_host_alignment(64)


class _Image(hl.ImageParam):
    def __init__(self, name, array):
        super().__init__(hl.Buffer(array).type(), array.ndim, name)
        _promise_layout(self, array)
        self.extents = array.shape[::-1]


def _input(name, value):
    """Whole numbers stay constants."""
    if isinstance(value, int):
        return value
    if not isinstance(value, np.ndarray):
        return hl.Param(hl.Float(32), name)
    return _Image(name, value)


def _compiled(pipeline, arguments, out, lanes):
    inputs = {name: _input(name, value) for name, value in arguments.items()}
    output = pipeline(lanes, **inputs)
    _promise_layout(output.output_buffer(), out)
    passed = [name for name, value in arguments.items() if not isinstance(value, int)]
    run = output.compile_to_callable([inputs[name] for name in passed], TARGET)
    return partial(run, *(_passed(arguments[name]) for name in passed), hl.Buffer(out))


def _passed(value):
    return hl.Buffer(value) if isinstance(value, np.ndarray) else float(value)


def programs(name, case, arguments):
    if name not in PIPELINES:
        return []
    *inputs, (_, result) = arguments.items()
    out = result[(slice(1, -1),) * result.ndim] if name in INTERIOR_ONLY else result
    natural = TARGET.natural_vector_size(hl.Float(32))
    return [
        Program(
            f"{lanes} lanes", _compiled(PIPELINES[name], dict(inputs), out, lanes), lambda: result
        )
        for lanes in (natural, 2 * natural)
    ]
