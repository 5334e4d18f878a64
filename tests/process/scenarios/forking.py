"""Forks under pending work, and while other threads compile, allocate and launch."""

import faulthandler
import os
import sys
import threading
import warnings

import numba
import numpy as np
import pytest

import numba_rt as rt

SIZE, BACKLOG = 300_000, 100
warnings.filterwarnings("ignore", "This process .* is multi-threaded")


@rt.kernel
def add(item, x):
    assert x[item.get_id(0)] >= 0
    x[item.get_id(0)] += 1


def in_child(function):
    """The child exits as a script does, through the handlers of Python and of the driver."""
    if not (child := os.fork()):
        faulthandler.dump_traceback_later(100, exit=True)
        function()
        sys.exit()
    assert os.waitpid(child, 0)[1] == 0


def use_the_host():
    assert (on_host.to_numpy() == BACKLOG).all()
    rt.call_kernel_async(add, SIZE, [pending], on_host)[1].wait()
    add[SIZE](on_host)
    assert (on_host.to_numpy() == BACKLOG + 2).all()
    add[3](new := rt.zeros(3, "int8", queue=rt.Queue("host")))  # compiled here
    assert new.to_numpy().tolist() == [1, 1, 1]
    with pytest.raises(AssertionError):
        add[1](np.full(1, -1))


def is_refused(*uses):
    for use in uses:
        with pytest.raises(rt.BackendError, match="'spawn'"):
            use()


def fork_beside(work):
    thread = threading.Thread(target=work)
    thread.start()
    is_working.wait()
    in_child(use_the_host)
    has_forked.set()
    thread.join()
    is_working.clear()
    has_forked.clear()


def compile_slowly():
    def function():
        pass

    @numba.extending.overload(function)
    def while_typing():
        is_working.set()
        has_forked.wait(0.3)
        return lambda: None

    numba.njit(lambda: function())()


def launch():
    queue = rt.Queue("host")
    while not has_forked.is_set():
        add[SIZE](rt.zeros(SIZE, int, queue=queue))
        is_working.set()


is_working, has_forked = threading.Event(), threading.Event()
on_host = rt.zeros(SIZE, int, device="host")
for _ in range(BACKLOG):
    pending = rt.call_kernel_async(add, SIZE, [], on_host)[1]
in_child(use_the_host)

if os.environ["NUMBA_RT_DEVICE"] == "host":
    fork_beside(compile_slowly)
    fork_beside(launch)
else:
    in_child(lambda: add[1](rt.zeros(1, int)))  # no driver is loaded yet, so the child may
    import dpctl

    theirs = dpctl.SyclQueue(os.environ["NUMBA_RT_DEVICE"])
    in_child(lambda: is_refused(rt.Queue, lambda: rt.empty(1, queue=theirs)))

    x = rt.zeros(SIZE, int)
    once = add.bind(SIZE, x)
    rt.empty(1)  # which leaves a block in the pool
    for _ in range(BACKLOG):
        rt.call_kernel_async(add, SIZE, [], x)
    uses = [rt.Queue, x.to_numpy, x.queue.wait, once.run, lambda: rt.empty(1), lambda: add[1](x)]
    in_child(lambda: (is_refused(*uses), use_the_host()))
    assert (x.to_numpy() == BACKLOG).all()
assert (on_host.to_numpy() == BACKLOG).all()
