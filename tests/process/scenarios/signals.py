"""Handlers outlive a device's start, and Ctrl-C ends every wait for a running kernel."""

import contextlib
import ctypes
import faulthandler
import io
import os
import signal
import threading

import numpy as np
import pytest

import numba_rt as rt


@rt.kernel
def wait_at(item, gate, x):
    rt.AtomicRef(gate, 1).fetch_add(1)
    while rt.AtomicRef(gate, 0).load() == 0:
        pass
    x[0] += 1


@rt.kernel
def add(item, x):
    x[item.get_id(0)] += 1


@rt.kernel
def wait_and_print(item, gate):
    rt.AtomicRef(gate, 1).fetch_add(1)
    while rt.AtomicRef(gate, 0).load() == 0:
        pass
    print("through")


def handlers():
    """As the operating system has them: `signal.getsignal` knows only what Python has set."""
    actions = {number: (ctypes.c_uint64 * 32)() for number in range(1, 32)}
    for number, action in actions.items():
        assert ctypes.CDLL(None).sigaction(number, None, action) == 0
    return {number: action[0] for number, action in actions.items()}


@contextlib.contextmanager
def ctrl_c(*, then=lambda: None):
    """Closes the gate, and sends the signal once a kernel stands at it."""

    def send():
        while not flags[1]:
            os.sched_yield()
        threading.Event().wait(0.05)  # so that the signal nearly always finds the wait begun
        os.kill(os.getpid(), signal.SIGINT)
        then()

    flags[:] = 0
    sender = threading.Thread(target=send)
    with pytest.raises(KeyboardInterrupt):
        sender.start()
        yield
    sender.join()


def open_gate():
    flags[0] = 1


faulthandler.enable()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
received = []
signal.signal(signal.SIGUSR1, lambda number, frame: received.append(number))
before = handlers()
queue = rt.Queue(profiling=True)
gate, x = rt.zeros(2, int, usm_type="shared", queue=queue), rt.zeros(1, int, queue=queue)
flags, once = np.asarray(gate), add.bind(1, x)
once.run(times=0)
spare = rt.empty_like(x)
assert handlers() == before
signal.raise_signal(signal.SIGUSR1)
assert received == [signal.SIGUSR1]

is_host = queue.device.name == "host"
waits = [
    lambda event: event.wait(),
    lambda event: event.profiling_info_end,
    lambda event: queue.wait(),
    lambda event: x.to_numpy(),
    lambda event: rt.copy(spare, x).wait(),
    lambda event: np.asarray(gate),
    lambda event: x.__setitem__(0, 100),
    lambda event: add[1](x),
    lambda event: once.run(times=5),
    lambda event: rt.profile().__enter__(),
]
for count, wait in enumerate(waits, 1):
    with ctrl_c():
        wait(event := rt.call_kernel_async(wait_at, 1, [], gate, x)[1])
    assert is_host or not event.is_done()
    if is_host:
        with pytest.raises(rt.LaunchError, match="interrupted"):
            event.wait()
    open_gate()
    # A driver has run what was pending, the host has dropped it, and the new command has not run.
    assert int(x[0]) == (0 if is_host else count)

# A handler that returns leaves the wait to go on, and may use the runtime itself.
elsewhere = rt.zeros(1, int, device="host")
add[1](elsewhere)
signal.signal(signal.SIGALRM, lambda *_: (add[1](elsewhere), open_gate()))
flags[:] = 0
event = rt.call_kernel_async(wait_at, 1, [], gate, x)[1]
signal.setitimer(signal.ITIMER_REAL, 0.05)
event.wait()
assert event.is_done() and int(elsewhere[0]) == 2

# The first Python code after this signal is that which writes the kernel's text.
with contextlib.redirect_stdout(io.StringIO()) as printed, ctrl_c(then=open_gate):
    wait_and_print[1](gate)
    for _ in range(1000):
        pass
assert printed.getvalue() == "through\n"


def interrupted(executable, times, seconds_at_gate):
    """How many of its commands ran. The signal comes during the first."""
    x[:] = 0
    with ctrl_c(then=lambda: (threading.Event().wait(seconds_at_gate), open_gate())):
        executable.run(times=times)
    assert queue.is_idle() or (seconds_at_gate > 1 and not is_host)
    return int(x[0])


with rt.capture(queue) as step:
    for _ in range(50):
        wait_at[1](gate, x)
assert interrupted(step, 10**12, 0.02) == 50 * step.runs  # a short run is not left half done
assert interrupted(step, 10**12, 1.1) < 10  # a long one is, and few commands were in flight
assert interrupted(wait_at.bind(1, gate, x), 100, 0.05) < 10
x[:] = 0
step.run(times=2)
assert int(x[0]) == 100
