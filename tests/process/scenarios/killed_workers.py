"""The processes that emit and try SPIR-V are killed with a request in hand."""

import os
import signal
from pathlib import Path
from unittest import mock

import pytest

import numba_rt as rt
from numba_rt.backends.sycl.trial_builds import trial_builder
from numba_rt.backends.sycl.workers import emitter


def adder(term):
    @rt.kernel(cache=False)
    def add(item, x):
        x[item.get_id(0)] += term

    return add


def resources():
    """Children that have not been waited for are listed too."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    count = len(children.read_text().split()) if children.exists() else None
    x.queue.wait()
    return count, len(os.listdir("/proc/self/fd")), rt._core.live_handles()


def killing(worker):
    def exchange(request, real=worker._exchange):
        os.kill(worker.process.pid, signal.SIGKILL)
        return real(request)

    return mock.patch.object(worker, "_exchange", exchange)


x = rt.zeros(2, int)
adder(1)[2](x)
before = resources()
for worker, term in [(emitter, 10), (trial_builder, 100)]:
    add = adder(term)
    with killing(worker), pytest.raises(rt.BackendError, match="was killed by SIGKILL"):
        add[2](x)
    add[2](x)
    assert resources() == before
assert x.to_numpy().tolist() == [111, 111]
