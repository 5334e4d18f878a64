"""The kernels in ispc/, each built for two gang widths and the switches that its file names."""

import ctypes
import itertools
import re
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
from cases.cooperating import GROUP

from numba_rt.base.settings import host_threads

from .program import Program

FOLDER = Path(__file__).with_name("ispc")
SOURCES = {
    "triad": "triad",
    "Black-Scholes f32": "black_scholes",
    "Black-Scholes f64": "black_scholes",
    "stencil 2-D": "stencil_2d",
    "stencil 3-D": "stencil_3d",
    "clamped stencil": "clamped_stencil",
    "convolution": "convolution",
    "n-body": "n_body",
    "Mandelbrot": "mandelbrot",
    "naive matmul": "matmul",
    "tiled matmul": "matmul",
    "reduction": "reduction",
    "scan": "scan",
    "histogram": "histogram",
    "CSR product": "sparse_product",
    "k-means step": "k_means",
    "transpose": "transpose",
    "gather": "gather",
    "scatter": "scatter",
    "binary search": "binary_search",
}


def _output(*command):
    """Without close_fds the process is spawned; a fork would disturb TBB's threads."""
    return subprocess.check_output(command, text=True, close_fds=False)


def _tunings(source):
    isa = "avx512skx" if llvm.get_host_cpu_features().get("avx512vl") else "avx2"
    switches = re.findall(r"^// Tried with and without: (.*)", source.read_text(), re.MULTILINE)
    choices = [([], [switch]) for line in switches for switch in line.split()]
    for width, *chosen in itertools.product((8, 16), *choices):
        yield [f"--target={isa}-i32x{width}", *itertools.chain(*chosen)]


def _macros(case, arguments):
    constants = {"N": case.space[0][0], "GROUP": GROUP, "THREADS": host_threads()}
    for name, value in arguments.items():
        if isinstance(value, int):
            constants[name.upper()] = value
        elif isinstance(value, np.ndarray):
            constants[f"{name.upper()}_LENGTH"] = len(value)
    if case.precision == "float64":
        constants["FLOAT64"] = 1
    return [f"-D{name}={value}" for name, value in constants.items()]


def _to_c(value):
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return np.ctypeslib.as_ctypes_type(value.dtype)(value)


class Ispc:
    def __init__(self, compiler):
        self._compiler = compiler
        self._folder = tempfile.TemporaryDirectory()
        self._builders = ThreadPoolExecutor(host_threads())
        self._numbers = itertools.count()
        self._tasks = Path(self._folder.name, "tasks.so")
        options = ["-O2", "-fPIC", "-shared", "-pthread", f"-DTHREADS={host_threads()}"]
        _output(shutil.which("cc"), *options, FOLDER / "tasks.c", "-o", self._tasks)
        self.version = re.search(r"\d+\.\d+\.\d+", _output(compiler, "--version"))[0]

    def _build(self, source, options):
        code = Path(self._folder.name, f"{next(self._numbers)}.o")
        library = code.with_suffix(".so")
        _output(self._compiler, source, "-O3", "--pic", "--wno-perf", *options, "-o", code)
        _output(shutil.which("cc"), "-shared", code, self._tasks, "-lm", "-o", library)
        return ctypes.CDLL(library).run

    def programs(self, name, case, arguments):
        """They are built in the background, while the other contenders compile."""
        source, macros = FOLDER / f"{SOURCES[name]}.ispc", _macros(case, arguments)
        values = [_to_c(value) for value in arguments.values() if not isinstance(value, int)]
        *_, result = arguments.values()

        def program(tuning):
            run = self._build(source, macros + tuning)
            return Program(" ".join(tuning), partial(run, *values), lambda: result)

        return self._builders.map(program, _tunings(source))
