"""How well the host uses the memory system and the cores."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cases
import numpy as np
from kernels import ours
from peak import copy_in_a_loop
from timing import alternate

import numba_rt as rt
from numba_rt.base.settings import host_threads

BEYOND_CACHES = 64  # times the triad's usual size, which makes arrays of 256 MB


def bandwidths(devices, rounds):
    """Bytes per second that the program asks for: three arrays for a triad, and two for a copy."""
    case, contenders = cases.make("triad", rt, BEYOND_CACHES), {}
    for device in devices:
        contenders[device.name], result = ours(case, rt.kernel(case.kernel), rt.Queue(device))
        contenders[device.name]()
        case.check(result.to_numpy(), device.name)

    source, threads = case.args[1], host_threads()
    target = np.empty_like(source)
    parts = [np.array_split(array, threads) for array in (target, source)]
    with ThreadPoolExecutor(threads) as pool:
        copies = {
            "copy by prange": partial(copy_in_a_loop, source, target),
            "copy by memcpy": lambda: list(pool.map(np.copyto, *parts)),
        }
        for copy in copies.values():
            target[:] = 0
            copy()
            np.testing.assert_array_equal(target, source)
        seconds = alternate(contenders | copies, rounds)
    return {name: (2 if name in copies else 3) * source.nbytes / t for name, t in seconds.items()}


def speed_ups(name, rounds):
    """Of all the host's threads over one; and of as many separate launches, each on one thread."""
    case, threads = cases.make(name, rt, 10), host_threads()
    kernel = rt.kernel(case.kernel)
    queues = [rt.Queue("host"), *(rt.Queue("host", synchronous=True) for _ in range(threads))]
    launches = [ours(case, kernel, queue) for queue in queues]
    for run, result in launches:
        run()
        case.check(result.to_numpy(), "host")
    together, *alone = (run for run, _ in launches)
    with ThreadPoolExecutor(threads) as pool:

        def separately():
            list(pool.map(lambda run: run(), alone))

        seconds = alternate({"all": together, "one": alone[0], "separate": separately}, rounds)
    return {
        "threads": seconds["one"] / seconds["all"],
        "separate launches": threads * seconds["one"] / seconds["separate"],
    }
