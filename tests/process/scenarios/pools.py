"""Kernels and arrays go to the workers of process pools, and results and exceptions come back."""

import multiprocessing
import pickle
import warnings
from concurrent.futures import ProcessPoolExecutor

import cloudpickle
import numpy as np
import pytest

import numba_rt as rt

NOTEBOOK = """
import numpy as np, numba, numba_rt as rt

TABLE = np.array([10, 20, 30])
doubled = numba.njit(lambda value: 2 * value)

@rt.device_func
def look_up(i):
    return doubled(TABLE[i])

@rt.kernel(boundscheck=True)
def translate(item, x):
    x[item.get_id(0)] = look_up(x[item.get_id(0)])

def task(x):
    translate[x.size](x)
    return x
"""


class NegativeError(ValueError):
    pass


@rt.kernel
def square(item, x):
    if x[item.get_id(0)] < 0:
        raise NegativeError("below zero")
    x[item.get_id(0)] **= 2


def launch(kernel, x):
    kernel[x.size](x)
    return x, id(kernel)


def call_pickled(function, x):
    return pickle.loads(function)(x)


def use(pool, device):
    def result(function, *args):
        return pool.submit(function, *args).result()

    x = rt.to_device(np.arange(3), device=device, usm_type="shared")
    (first, kernel), (second, same_kernel) = result(launch, square, x), result(launch, square, x)
    assert first.to_numpy().tolist() == second.to_numpy().tolist() == [0, 1, 4]
    assert (first.device, first.usm_type) == (x.device, "shared")
    assert kernel == same_kernel  # so it was compiled once
    with pytest.raises(NegativeError, match="below zero"):
        result(launch, square, rt.full(1, -1, device=device))
    with pytest.raises(rt.CompileError, match="complex128"):
        result(launch, square, rt.full(1, 1j, device=device))

    exec(NOTEBOOK, cell := {"__name__": "__main__"})  # it has no file, and no module has it
    task = cloudpickle.dumps(cell["task"])
    assert result(call_pickled, task, x).to_numpy().tolist() == [20, 40, 60]
    with pytest.raises(IndexError):
        result(call_pickled, task, first)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    device, forking = rt.Device(), multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        use(pool, device)

    x = rt.full(2, 3)
    if device.name == "host":
        with ProcessPoolExecutor(1, forking) as pool:
            use(pool, device)
    else:
        with forking.Pool(1) as pool:
            for task in [(launch, (square, x)), (len, (x,)), (np.sum, (x,))]:
                with pytest.raises(rt.BackendError, match="'spawn'"):
                    pool.apply(*task)
            assert pool.apply(launch, (square, x.to_numpy()))[0].tolist() == [9, 9]

    with pytest.raises(TypeError, match="send its device"):
        pickle.dumps(x.queue)
    with pytest.raises(TypeError, match="wait for it first"):
        pickle.dumps(rt.copy(x, 0))
