"""Times each case on every back end, beside its peers."""

import contextlib
import re
from functools import partial
from pathlib import Path

import cases
import numpy as np
import opencl
from dpex_peer import PeerError
from timing import alternate

import numba_rt as rt

OPENCL, PRANGE, DPEX = "OpenCL C", "prange", "numba-dpex"
SCALES = (1, 10)


def ours(case, kernel, queue):
    """A function that launches the case, and the array of its result."""
    arguments = case.launch_arguments(rt, partial(rt.to_device, queue=queue))
    return partial(rt.call_kernel, kernel, *arguments), arguments[-1]


def _peers(case, sycl):
    def without_local_memory(device):
        arguments = case.launch_arguments(rt, partial(rt.to_device, device=device))
        return [each for each in arguments if not isinstance(each, rt.LocalAccessor)]

    if sycl:
        space, *arguments = without_local_memory(sycl)
        result = arguments[-1]
        yield OPENCL, opencl.launcher(result.queue, case.opencl, arguments, space), result
    _, *arguments = without_local_memory("host")  # aligned as ours are
    views = [np.asarray(each) if isinstance(each, rt.USMArray) else each for each in arguments]
    yield PRANGE, partial(case.prange, *views), arguments[-1]


def _resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _peak_growth(run):
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _resident("VmRSS")
    run()
    return max(_resident("VmHWM") - before, 0)


def time_case(name, devices, sycl, dpex, rounds):
    """A result for each scale. The first compiles, so only the later show a launch's memory."""
    kernel = None
    for scale in SCALES:
        case = cases.make(name, rt, scale)
        kernel = kernel or rt.kernel(case.kernel)
        found = {"name": name, "scale": scale, "size": case.size, "bytes": {}, "problems": {}}
        contenders = {}
        for device in devices:
            contenders[device.name], result = ours(case, kernel, rt.Queue(device))
            found["bytes"][device.name] = _peak_growth(contenders[device.name])
            case.check(result.to_numpy(), device.name)
        for peer, contenders[peer], result in _peers(case, sycl):
            contenders[peer]()
            case.check(result.to_numpy(), peer)
        with contextlib.ExitStack() as stack:
            try:
                contenders |= (
                    {DPEX: stack.enter_context(dpex.prepared(name, scale))} if dpex else {}
                )
            except PeerError as error:
                found["problems"][DPEX] = str(error)
            yield found | {"seconds": alternate(contenders, rounds)}
