"""Ctrl-C gives control back from a launch that nothing can stop, and another ends the process."""

import atexit
import faulthandler
import gc
import os
import signal
import threading
import time

import numba
import numpy as np

import numba_rt as rt

faulthandler.dump_traceback_later(100, exit=True)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored


@rt.kernel
def never_end(item, begun, x):
    rt.AtomicRef(begun, 0).store(1)
    while rt.AtomicRef(x, x.size - 1).load() == 0:
        pass


@numba.njit(nogil=True)
def compiled(begun, x):
    rt.call_kernel(never_end, rt.Range(1), begun, x)


def press_soon():
    def press():
        while not seen[0]:
            time.sleep(0.01)
        time.sleep(0.3)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press, daemon=True).start()


def press_during_exit():
    signal.signal(signal.SIGALRM, signal.default_int_handler)  # no thread can start by now
    signal.setitimer(signal.ITIMER_REAL, 0.3)


way, begun = os.environ["WAY"], rt.zeros(1, int, usm_type="shared")
seen = np.asarray(begun)
launch = {"njit": compiled, "replay": lambda *arrays: never_end.bind(1, *arrays).run(times=3)}
press_soon()
try:
    launch.get(way, never_end[1])(begun, rt.zeros(1 << 22, int))
except KeyboardInterrupt:
    print("control is back", flush=True)

gc.collect()
spare = rt.empty(1 << 22, int)
assert not begun.queue.is_idle()
if way == "wait again":
    press_soon()
    begun.queue.wait()
else:
    atexit.register(press_during_exit)
