"""Runs one case under numba-dpex. It prints any problem as JSON, and then for each number that
it reads the seconds per call over so many calls."""

import json
import os
import sys
from functools import partial

import cases
import dpnp
import numba_dpex
import numpy as np
from timing import seconds_per_call


def prepare(name, scale):
    case = cases.make(name, numba_dpex, int(scale))
    if not any(getattr(argument, "dtype", None) == np.float64 for argument in case.args):
        # Its users write np.float32(0.5), since a plain literal widens the arithmetic there.
        code = case.kernel.__code__
        constants = (np.float32(c) if type(c) is float else c for c in code.co_consts)
        case.kernel.__code__ = code.replace(co_consts=tuple(constants))
    arguments = case.launch_arguments(numba_dpex, dpnp.asarray)
    run = partial(numba_dpex.call_kernel, numba_dpex.kernel(case.kernel), *arguments)
    run()
    case.check(dpnp.asnumpy(arguments[-1]), "numba-dpex")
    return run


try:
    run = prepare(*sys.argv[1:])
except Exception as error:
    print(json.dumps(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"), flush=True)
else:
    print(json.dumps(None), flush=True)
    for line in sys.stdin:
        print(seconds_per_call(run, int(line)), flush=True)
os._exit(0)  # numba-dpex often aborts at exit
