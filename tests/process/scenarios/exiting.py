"""Exits, in the way that ENDING names, with work of every kind under way."""

import atexit
import os
import signal
import threading

# Registered before numba_rt's handler, so it runs after that.
atexit.register(lambda: ending == "interrupted" or rt.call_kernel_async(show, 1, [], x[1:]))

import numba  # noqa: E402

import numba_rt as rt  # noqa: E402

SIZE, BACKLOG, ending = 500_000, 200, os.environ["ENDING"]


@rt.kernel
def add(item, x):
    x[item.get_id(0)] += 1


@rt.kernel
def show(item, x):
    print("reached", x[0])


@rt.kernel
def never_end(item, x):
    while rt.AtomicRef(x, 0).load() >= 0:
        pass


def launch_for_ever(x, started):
    while True:
        rt.call_kernel_async(add, x.size, [], x)
        started[0] = 1


def start_daemon(function):
    started = memoryview(bytearray(1))
    arguments = rt.zeros(1000, int, queue=rt.Queue()), started
    threading.Thread(target=function, args=arguments, daemon=True).start()
    while not started[0]:
        os.sched_yield()


def interrupt_the_wait_for_pending_work():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.3)


x = rt.zeros(SIZE, int)
show[1](x)
if ending == "interrupted":
    rt.call_kernel_async(never_end, 1, [], rt.zeros(1, int, queue=rt.Queue()))
    atexit.register(interrupt_the_wait_for_pending_work)
    raise SystemExit
if ending == "daemons":
    start_daemon(launch_for_ever)
    start_daemon(numba.njit(launch_for_ever, nogil=True))

events = [rt.call_kernel_async(add, SIZE, [], x)[1]]
other = rt.zeros(SIZE, int, queue=rt.Queue())
for _ in range(BACKLOG - 1):
    events.append(rt.call_kernel_async(add, SIZE, [], x)[1])
    rt.call_kernel_async(add, SIZE, events[-1:], other)
del other  # and its queue, both with work pending
if rt.Device().name != "host":
    import dpctl

    out_of_order = rt.empty(SIZE, int, queue=dpctl.SyclQueue(rt.Device().name))
    events += [rt.call_kernel_async(add, SIZE, [], out_of_order)[1] for _ in range(BACKLOG)]
rt.call_kernel_async(show, 1, [], x)
if ending == "exception":
    raise RuntimeError("uncaught")
