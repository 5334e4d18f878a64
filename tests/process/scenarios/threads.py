"""Eight threads make first contact with a device at once, then compile and launch."""

import importlib.util
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import numba_rt as rt

THREADS, ROUNDS, SIZE = 8, 20, 70_000
start, finished = threading.Barrier(THREADS), threading.Event()
has_dpnp = "--without-dpnp" not in sys.argv and importlib.util.find_spec("dpnp")
sys.setswitchinterval(1e-5)


@rt.kernel
def add(item, x, term):
    x[item.get_id(0)] += term


@rt.kernel
def fail(item, x, number):
    if number % 2:
        raise IndexError("odd")
    raise KeyError("even")


def multiplier(factor):
    @rt.kernel
    def multiply(item, x):
        x[item.get_id(0)] = x[item.get_id(0)] * factor % 1009

    return multiply


def compute(number, common):
    """Odd threads have a queue of their own. Every thread also adds to one common array."""
    factor = number // 2 + 2
    own, expected = multiplier(factor), 0
    x = rt.zeros(SIZE, int, queue=rt.Queue() if number % 2 else None)
    once = add.bind(SIZE, x, 1)
    for _ in range(ROUNDS):
        add[SIZE](x, number)
        done = rt.call_kernel_async(own, SIZE, [], x)[1]
        rt.call_kernel_async(add, SIZE, [done], common, 1)
        rt.copy(x, rt.to_device(x))
        once.run(times=2)
        expected = (expected + number) * factor % 1009 + 2
    assert (x.to_numpy() == expected).all()


def get_own_exceptions(number, common):
    own = IndexError if number % 2 else KeyError
    for _ in range(10 * ROUNDS):
        try:
            fail[1](common, number)
        except own:
            continue
        raise AssertionError("a kernel's exception was lost")


def work(number, commons):
    start.wait()
    common = commons.setdefault("array", rt.zeros(SIZE, int))
    compute(number, common)
    start.wait()
    get_own_exceptions(number, common)


def keep_dpnp_busy():
    import dpnp

    x, rounds = dpnp.zeros(SIZE, dtype=int), 0
    while not finished.wait(0.01) or not rounds:
        rt.call_kernel_async(add, SIZE, [], x, 1)
        x = x.copy()
        rounds += 1
    assert (dpnp.asnumpy(x) == rounds).all()


with ThreadPoolExecutor(THREADS + 1) as pool:
    commons = {}
    tasks = [pool.submit(work, number, commons) for number in range(THREADS)]
    beside = pool.submit(keep_dpnp_busy if has_dpnp else finished.wait)
    for task in tasks:  # one that fails must not leave the others waiting
        task.add_done_callback(lambda task: task.exception() and start.abort())
    errors = [task.exception() for task in tasks]
    finished.set()
    beside.result()
assert errors == [None] * THREADS, errors
assert np.all(commons["array"].to_numpy() == THREADS * ROUNDS)
