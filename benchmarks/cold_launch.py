"""Prints the seconds of a process's first launch: on numba_rt's device of the name given, or with
none under numba-dpex. Opening the device and making the arrays are not counted."""

import os
import sys
import time
from functools import partial

import numpy as np

if sys.argv[1:]:
    import numba_rt as api

    to_device, to_numpy = partial(api.to_device, device=sys.argv[1]), api.USMArray.to_numpy
else:
    import numba_dpex as api
    from dpnp import asarray as to_device
    from dpnp import asnumpy as to_numpy


def add(item, a, b, c):
    i = item.get_id(0)
    c[i] = a[i] + b[i]


arrays = [to_device(np.full(1024, value, np.float32)) for value in (1, 2, 0)]
start = time.perf_counter()
api.call_kernel(api.kernel(add), api.Range(1024), *arrays)
seconds = time.perf_counter() - start
assert (to_numpy(arrays[2]) == 3).all()
print(seconds, flush=True)
os._exit(0)  # numba-dpex often aborts at exit
