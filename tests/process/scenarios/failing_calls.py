"""Each allocation, thread, build and submit fails in turn, by way of the library INJECTOR.

An operation then gives the right result or an exception with the cause, and leaks nothing.
"""

import collections
import ctypes
import gc
import itertools
import os
import re
import time

import numba
import numpy as np

import numba_rt as rt

NONE, ONE_CALL, ALL_LATER_CALLS, NEW_SITE = range(4)
CAUSES = {
    r"[mc]alloc|aligned_alloc.*|posix_memalign|strdup": "MemoryError",
    r"pthread_create": "BackendError.*cannot start the queue's thread: Resource",
    r"Kernel.*": "BackendError.*cannot build",
    r"(Queue|Event)_Copy": "MemoryError",
    r"Queue_.*": "BackendError.*the driver of .* refused",
}

injector = ctypes.CDLL(os.environ["INJECTOR"])
injector.attach(os.fsencode(rt._core.__file__))
live, mode, spared = (ctypes.c_long.in_dll(injector, name) for name in ("live", "mode", "spared"))
failed = (ctypes.c_char * 1024).in_dll(injector, "failed")
raised = collections.Counter()


def cause_of(function):
    return next(cause for calls, cause in CAUSES.items() if re.fullmatch(calls, function))


def attempt(operation, how, calls_spared=0):
    """Whether a call failed."""
    failed.value, spared.value, mode.value = b"", calls_spared, how
    try:
        operation()
    except (MemoryError, rt.BackendError) as error:
        functions = failed.value.decode().split()
        assert any(re.match(cause_of(each), repr(error)) for each in functions), (functions, error)
        raised[functions[0]] += 1
    finally:
        mode.value = NONE
    return bool(failed.value)


def counts(expected=None):
    """A queue's thread frees its last job a moment after that has finished."""
    rt._core.finish_queues()
    gc.collect()
    for _ in range(2000 if expected else 50):
        if expected and live.value == expected[0]:
            break
        time.sleep(0.001)
    return live.value, rt._core.live_handles(), device.memory_pool.statistics().used_bytes


def adder(term):
    @rt.kernel
    def add(item, x):
        x[item.get_id(0)] += term

    return add


@rt.kernel
def reverse(item, x, tile):
    i = item.get_local_id(0)
    assert x[i] >= 0
    tile[i] = x[i]
    rt.group_barrier(item.get_group())
    x[i] = tile[3 - i]


def launches():
    x = rt.to_device(np.arange(4), queue=rt.Queue())
    rt.call_kernel(reverse, rt.NdRange((4,), (4,)), x, rt.LocalAccessor(4, x.dtype))
    done = rt.call_kernel_async(add, 4, [], x)[1]
    rt.call_kernel_async(add, 4, [done], x)[1].wait()
    assert x.to_numpy().tolist() == [5, 4, 3, 2]


def copies_and_fills():
    x, y = rt.full(5000, 7, queue=rt.Queue()), rt.zeros(5000, int, usm_type="shared")
    rt.copy(y[:4], np.arange(4))
    rt.copy(x[1:], x[:-1], depends_on=[rt.copy(x[:8:2], y[:4])])
    assert x[:6].to_numpy().tolist() == [0, 0, 7, 1, 7, 2]


def executables():
    x = rt.zeros(4, int)
    with rt.capture() as step:
        add[4](x)
        rt.copy(x[2:], np.arange(2))
    with rt.profile() as profile:
        step.run(times=2)
    assert sum(timing.count for timing in profile.summary.values()) == 4
    assert x.to_numpy().tolist() == [2, 2, 0, 1]


@numba.njit
def compiled_steps():
    x = rt.ones(4, np.int64)
    rt.call_kernel_async(add, 4, [], x)[1].wait()
    return x


def compiled_code():
    assert compiled_steps().to_numpy().tolist() == [2] * 4


def with_dpctl():
    """On an out-of-order queue, and behind an event that is not ours."""
    x = rt.zeros(4, int, queue=theirs)
    rt.call_kernel_async(add, 4, [theirs.submit_barrier()], x)
    assert x.to_numpy().tolist() == [1] * 4


def first_launch(term, how):
    """How much more is alive afterwards. What has been built stays, so each place fails once."""
    kernel, x = adder(term), rt.zeros(1, int)
    before = counts()[0]
    while attempt(lambda: kernel[1](x), how):
        pass
    assert int(x[0]) == term
    return counts()[0] - before


while attempt(rt.Queue, NEW_SITE):
    pass
device, add = rt.Device(), adder(1)
for each in (device, rt.Device("host")):
    each.memory_pool.limit = 0  # so that every array asks for its memory
operations = [launches, copies_and_fills, executables, compiled_code]
expected = {"malloc", "strdup", "posix_memalign", "aligned_alloc", "pthread_create"}
if device.name != "host":
    import dpctl

    theirs = dpctl.SyclQueue(device.name)
    operations.append(with_dpctl)
    expected -= {"posix_memalign", "aligned_alloc", "pthread_create"}
    expected |= {"KernelBundle_CreateFromSpirv", "KernelBundle_GetKernel", "Queue_SubmitNDRange"}
    expected |= {"Queue_MemcpyWithEvents", "Queue_SubmitBarrierForEvents", "Queue_Fill64"}
    expected |= {"aligned_alloc_device", "aligned_alloc_shared", "Queue_Create", "Event_Copy"}

growth = first_launch(1, NONE), first_launch(2, NONE), first_launch(3, NEW_SITE)
assert growth[1] == growth[2], growth
for operation in operations:
    while attempt(operation, NEW_SITE):
        pass
    gc.collect()
    gc.freeze()  # which makes the collections below quick
    # The main thread's helper for waits starts when one first finds its command unfinished.
    rt.copy(rt.empty(1 << 22), 1).wait()
    before = counts()
    for how in (ONE_CALL, ALL_LATER_CALLS):
        for calls in itertools.count():
            has_failed = attempt(operation, how, calls)
            assert counts(before) == before, (operation, how, calls, failed.value, counts(), before)
            if not has_failed:
                break
print(dict(raised))
assert raised.keys() >= expected, expected - raised.keys()
