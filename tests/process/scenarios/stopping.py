"""Ctrl-C stops endless launches on `host`, however they were started, and the queue lives on."""

import _thread
import contextlib
import faulthandler
import os
import signal
import threading
import time

import numba
import numpy as np
import pytest

import numba_rt as rt

faulthandler.dump_traceback_later(200, exit=True)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored


@rt.kernel
def spin(item, flags, first):
    """The work-items from `first` on never end. The others wait until one of those has begun."""
    if item.get_id(0) >= first:
        rt.AtomicRef(flags, 0).store(1)
        while True:
            pass
    while rt.AtomicRef(flags, 0).load() == 0:
        pass


@rt.kernel
def apart(item, flags):
    rt.AtomicRef(flags, 0).store(1)
    n = item.get_id(0)
    while n != 1:  # zero never gets there
        n = 3 * n + 1 if n % 2 else n // 2
    flags[1] = n


@rt.kernel
def around_a_barrier(item, flags):
    rt.AtomicRef(flags, 0).store(1)
    while flags[1] == 0:
        rt.group_barrier(item.get_group())


@rt.kernel
def no_loop(item, flags):
    rt.AtomicRef(flags, 0).store(1)


@rt.kernel
def add(item, x):
    x[item.get_id(0)] += 1


@rt.kernel
def count(item, sums, rounds):
    i, total = item.get_id(0), 0
    for k in range(rounds):
        total += k ^ i
    sums[i] = total


@numba.njit(nogil=True)
def blocking(flags):
    rt.call_kernel(spin, rt.Range(1), flags, 0)


@numba.njit(nogil=True)
def waiting(flags):
    rt.call_kernel_async(spin, rt.Range(1), (), flags, 0)[1].wait()


@numba.njit(nogil=True)
def behind(flags):
    rt.call_kernel_async(spin, rt.Range(1), (), flags, 0)
    rt.call_kernel(no_loop, rt.Range(1), flags)


@numba.njit(nogil=True)
def short_launches(flags):
    while True:
        rt.call_kernel(no_loop, rt.Range(1), flags)


@rt.dpjit
def offloaded(flags):
    for i in rt.prange(1):
        rt.AtomicRef(flags, i).store(1)
        total = 0
        for k in range(2**62):
            total += (k ^ total) * total + 1
        rt.AtomicRef(flags, 1).store(total)


def press():
    os.kill(os.getpid(), signal.SIGINT)


@contextlib.contextmanager
def ctrl_c(press=press, raises=KeyboardInterrupt):
    """Pressed once a kernel has begun. The queue must work afterwards."""

    def send():
        while not seen[0]:
            time.sleep(0.01)
        time.sleep(0.05)
        press()

    seen[:] = 0
    sender = threading.Thread(target=send, daemon=True)
    with pytest.raises(raises):
        sender.start()
        yield
    sender.join()
    x[:] = 0
    add[4](x)
    assert x.to_numpy().tolist() == [1] * 4


def interrupted():
    return pytest.raises(rt.LaunchError, match="interrupted by Ctrl-C")


def start(*events):
    return rt.call_kernel_async(spin, 1, events, flags, 0)[1]


queue = rt.Queue()
flags, x = rt.zeros(2, int, usm_type="shared", queue=queue), rt.zeros(4, int, queue=queue)
seen = np.asarray(flags)
add[4](x)

launches = [
    lambda: spin[1](flags, 0),
    lambda: apart[64](flags),
    lambda: rt.call_kernel(around_a_barrier, rt.NdRange((128,), (32,)), flags),
    lambda: no_loop[2**55](flags),
    lambda: spin.bind(1, flags, 0).run(),
    lambda: offloaded(flags),
    *(lambda f=f: f(flags) for f in (blocking, waiting, behind, short_launches)),
    lambda: (start(), queue.wait()),
    lambda: (start(), x.to_numpy()),
    lambda: (start(), add[4](x)),
    lambda: [start() for _ in range(10_000)],  # a full queue makes its submitter wait
]
if os.environ["NUMBA_RT_NUM_THREADS"] != "1":  # the main thread's share ends, and not a worker's
    launches.append(lambda: spin[2](flags, 1))
for launch in launches:
    with ctrl_c():
        launch()
with ctrl_c(_thread.interrupt_main):
    spin[1](flags, 0)

# A launch that is asked again and again, and is not stopped, keeps its registers.
sums = rt.zeros(64, int, queue=queue)
count[64](sums, 1)
rounds, began = 1 << 20, time.monotonic()
while time.monotonic() - began < 0.3:
    rounds, began = 2 * rounds, time.monotonic()
    count[64](sums, rounds)
    assert sums.to_numpy().tolist() == [rounds * (rounds - 1) // 2] * 64

# What was dropped never looks finished: on its queue, on one that depends on it, or on a thread.
other = rt.zeros(4, int, queue=rt.Queue())
submitted, go_on, told = threading.Event(), threading.Event(), []


def submit_and_read():
    rt.call_kernel_async(add, 4, [], x)
    submitted.set()
    go_on.wait()
    with interrupted():
        x.to_numpy()
    told.append(x.to_numpy().tolist())


with ctrl_c():
    events = [start(), rt.call_kernel_async(add, 4, [], x)[1]]
    events.append(rt.call_kernel_async(add, 4, events, other)[1])
    (thread := threading.Thread(target=submit_and_read, daemon=True)).start()
    submitted.wait()
    events[0].wait()
with interrupted():
    other.to_numpy()
assert not other.to_numpy().any()
for event in events:
    with interrupted():
        event.wait()
with interrupted():
    rt.call_kernel_async(add, 4, events, x)
go_on.set()
thread.join()
assert told == [[1] * 4]

# A wait gives up what it waits for on other queues too.
with ctrl_c():
    rt.call_kernel_async(add, 4, [start()], other)[1].wait()
assert not other.to_numpy().any()

# The user's handler runs after the launch, and may use the queue. A second Ctrl-C stops the launch.
calls = []
signal.signal(signal.SIGINT, lambda *_: calls.append(add[4](x)))


def press_until_handled():
    while not calls:
        press()
        time.sleep(0.5)


with ctrl_c(press_until_handled):
    spin[1](flags, 0)
assert calls
signal.signal(signal.SIGINT, signal.default_int_handler)

if (child := os.fork()) == 0:
    with ctrl_c():
        spin[1](flags, 0)
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
