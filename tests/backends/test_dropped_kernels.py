"""A kernel's code is freed once nothing can run it, and no sooner."""

import ctypes
import gc
import weakref

import numba
import numpy as np
import pytest

import numba_rt as rt
from numba_rt import _core

SOURCE = """
helper = numba.njit(lambda v: v + V)

@rt.kernel(cache=False)
def k(item, x, rounds):
    total = 0.0
    for _ in range(rounds):
        total = total * 0.5 + 1
    if total < 1:
        raise ValueError("no rounds")
    x[0] = helper(total)
"""


def names_with(value):
    exec(SOURCE, names := {"rt": rt, "numba": numba, "V": value})
    return names


def built_kernels():
    rt.zeros(1, device="host").queue.wait()  # a command holds its kernel until it is retired
    gc.collect()
    while gc.collect():  # numba's finalisers drop references of their own
        pass
    return ctypes.CDLL(_core.__file__).numba_rt_kernel_cache_size()


@pytest.mark.slow
def test_a_dropped_kernel_takes_its_globals_and_its_code_along():
    before, names = built_kernels(), names_with(1)
    names["k"][1](x := np.zeros(1), 1)
    assert x[0] == 2 and built_kernels() == before + 1
    references = [weakref.ref(names[name]) for name in ("k", "helper")]
    del names
    assert built_kernels() == before and [each() for each in references] == [None, None]


@pytest.mark.slow
def test_a_sweep_of_a_global_keeps_only_the_last_versions():
    before, names = built_kernels(), names_with(0)
    for names["V"] in range(100, 111):
        names["k"][1](x := np.zeros(1), 1)
        assert x[0] == names["V"] + 1
    assert built_kernels() == before + 8


def test_a_pending_launch_and_its_exception_outlive_the_kernel(device):
    x, k = rt.zeros(1, device=device), names_with(2)["k"]
    k[1](x, 1)
    rt.call_kernel_async(k, 1, [], x, 100_000_000)
    _, failed = rt.call_kernel_async(k, 1, [], x, 0)
    del k
    gc.collect()
    with pytest.raises(ValueError, match="no rounds"):
        failed.wait()
    assert x.to_numpy()[0] == 4


@pytest.mark.slow
def test_an_executable_keeps_its_kernel():
    before, x = built_kernels(), rt.zeros(1, device="host")
    bound = names_with(3)["k"].bind(1, x, 1)
    assert built_kernels() == before + 1
    bound.run()
    assert x.to_numpy()[0] == 4
    del bound
    assert built_kernels() == before


@pytest.mark.slow
def test_an_njit_function_keeps_its_kernel():
    before, x = built_kernels(), np.zeros(1)
    launch = numba.njit(lambda k, x: k[1](x, 1))
    launch(names_with(6)["k"], x)
    assert x[0] == 7 and built_kernels() == before + 1
    del launch
    assert built_kernels() == before


def test_the_bare_address_of_a_cfunc_keeps_its_kernel():
    x, k = np.zeros(1), names_with(7)["k"]
    address = numba.cfunc("void(CPointer(f8))")(lambda p: k[1](numba.carray(p, 1), 1)).address
    k = None
    gc.collect()
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)(x.ctypes.data)
    assert x[0] == 8


@pytest.mark.slow
def test_a_dropped_dpjit_function_frees_its_kernels():
    before = built_kernels()

    @rt.dpjit
    def f(x):
        for i in rt.prange(x.size):
            x[i] = 71

    f(rt.zeros(1, device="host"))
    running = built_kernels()
    del f
    assert built_kernels() == before == running - 1


def test_a_profile_names_a_kernel_that_is_gone():
    x = rt.zeros(1, device="host")
    with rt.profile() as profile:
        names_with(5)["k"][1](x, 1)
        gc.collect()
    assert list(profile.summary) == ["k"]
