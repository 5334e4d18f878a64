"""What the machine can do at best: fused multiply-adds on all cores, and a copy."""

from functools import partial

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from timing import fastest, seconds_per_call

import numba_rt as rt
from numba_rt.base.settings import host_threads

CHAINS = 12  # enough to hide the latency of two units, and few enough for 16 registers
STEPS = 1 << 20


def _lanes(bits):
    features = llvm.get_host_cpu_features()
    return (512 if features.get("avx512f") else 256 if features.get("avx") else 128) // bits


@intrinsic
def _multiply_adds(typing_context, factor):
    """Each of CHAINS whole vectors goes STEPS times through `x * factor + factor`."""

    def generate(context, builder, signature, arguments):
        lanes = _lanes(factor.bitwidth)
        vector = ir.VectorType(arguments[0].type, lanes)
        name = f"llvm.fmuladd.v{lanes}f{factor.bitwidth}"
        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), name
        )
        factors = vector(None)
        for lane in range(lanes):
            factors = builder.insert_element(factors, arguments[0], cgutils.int32_t(lane))
        starts = (vector([float(chain + lane) for lane in range(lanes)]) for chain in range(CHAINS))
        chains = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range(builder, cgutils.intp_t(STEPS)):
            for chain in chains:
                builder.store(builder.call(fma, [builder.load(chain), factors, factors]), chain)
        total = arguments[0].type(0)
        for chain in chains:
            for lane in range(lanes):
                value = builder.extract_element(builder.load(chain), cgutils.int32_t(lane))
                total = builder.fadd(total, value)
        return total

    return factor(factor), generate


@numba.njit(parallel=True)
def _on_all_threads(factors, totals):
    for thread in numba.prange(factors.size):
        totals[thread] = _multiply_adds(factors[thread])


def flops(dtype):
    """Per second, in the best of many short runs."""
    factors, lanes = np.full(host_threads(), 0.5, dtype), _lanes(np.finfo(dtype).bits)
    totals = np.zeros_like(factors)
    run = partial(_on_all_threads, factors, totals)
    seconds = min(seconds_per_call(run, 1) for _ in range(40))
    np.testing.assert_allclose(totals, CHAINS * lanes, 1e-6)  # every lane settles at 1
    return 2 * STEPS * CHAINS * lanes * factors.size / seconds


@numba.njit(parallel=True)
def copy_in_a_loop(source, target):
    for i in numba.prange(target.size):
        target[i] = source[i]


@rt.kernel
def _copy_in_a_kernel(item, source, target):
    target[item.get_id(0)] = source[item.get_id(0)]


def copy(size):
    """The faster of two threaded copies that read and write `size` bytes in all.

    It fits the same caches as a case with as many. Only the kernel has stores that skip them.
    """
    source = rt.to_device(np.arange(size // 8, dtype=np.int32), device="host")
    target = rt.to_device(np.zeros(size // 8, np.int32), queue=source.queue)
    copies = [
        partial(copy_in_a_loop, np.asarray(source), np.asarray(target)),
        partial(rt.call_kernel, _copy_in_a_kernel, rt.Range(size // 8), source, target),
    ]
    for run in copies:
        np.asarray(target)[:] = 0
        run()
        assert np.array_equal(target, source)
    return fastest(copies)
