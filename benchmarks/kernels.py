"""Times each case on every back end, beside its peers."""

import contextlib
import re
from dataclasses import asdict
from functools import partial
from pathlib import Path

import cases
import numpy as np
import opencl
import peak
from dpex_peer import PeerError
from peers.program import Program
from timing import alternate, fastest

import numba_rt as rt

OPENCL, PRANGE, DPEX = "OpenCL C", "prange", "numba-dpex"
COPY = "a copy of as many bytes"
SCALES = (1, 10)


def ours(case, kernel, queue):
    """A function that launches the case, and the array of its result."""
    arguments = case.launch_arguments(rt, partial(rt.to_device, queue=queue))
    return partial(rt.call_kernel, kernel, *arguments), arguments[-1]


def _without_local_memory(case, device):
    arguments = case.launch_arguments(rt, partial(rt.to_device, device=device))
    return [each for each in arguments if not isinstance(each, rt.LocalAccessor)]


def _peers(name, case, sycl, languages):
    """Each peer's name and its fastest program, which has not yet changed its result."""
    _, *arguments = _without_local_memory(case, "host")  # aligned as ours are
    views = [np.asarray(each) if isinstance(each, rt.USMArray) else each for each in arguments]
    versions = {
        peer: language.programs(name, case, case.named(views))
        for peer, language in languages.items()
    }
    if sycl:
        space, *arguments = _without_local_memory(case, sycl)
        launch = opencl.launcher(arguments[-1].queue, case.opencl, arguments, space)
        yield OPENCL, Program("", launch, arguments[-1].to_numpy)
    yield PRANGE, Program("", partial(case.prange, *views), lambda: views[-1])
    for peer, built in versions.items():
        if programs := list(built):
            chosen = fastest(programs)
            views[-1][...] = case.args[-1]
            yield peer, chosen


def _resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _peak_growth(run):
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _resident("VmRSS")
    run()
    return max(_resident("VmHWM") - before, 0)


def time_case(name, devices, sycl, languages, dpex, rounds):
    """A result for each scale. The first compiles, so only the later show a launch's memory."""
    kernel = None
    for scale in SCALES:
        case = cases.make(name, rt, scale)
        kernel = kernel or rt.kernel(case.kernel)
        found = {"name": name, "scale": scale, "size": case.size, "bytes": {}, "problems": {}}
        found |= {"work": asdict(case.work), "precision": case.precision, "tunings": {}}
        contenders = {}
        for device in devices:
            contenders[device.name], result = ours(case, kernel, rt.Queue(device))
            found["bytes"][device.name] = _peak_growth(contenders[device.name])
            case.check(result.to_numpy(), device.name)
        for peer, program in _peers(name, case, sycl, languages):
            contenders[peer], found["tunings"][peer] = program.run, program.tuning
            program.run()
            case.check(program.result(), peer)
        contenders[COPY] = peak.copy(case.work.bytes)
        with contextlib.ExitStack() as stack:
            try:
                contenders |= (
                    {DPEX: stack.enter_context(dpex.prepared(name, scale))} if dpex else {}
                )
            except PeerError as error:
                found["problems"][DPEX] = str(error)
            yield found | {"seconds": alternate(contenders, rounds)}
