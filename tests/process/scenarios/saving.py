"""The disk fills up under the cache and under `save`, and savers are killed."""

import contextlib
import errno
import os
import resource
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

import numba_rt as rt

here, cache = Path(sys.argv[0]).parent / "bundles", Path(os.environ["NUMBA_RT_CACHE_DIR"])
warnings.filterwarnings("ignore", "This process .* is multi-threaded")


@rt.kernel
def add(item, x):
    x[item.get_id(0)] += 1


@contextlib.contextmanager
def no_file_above(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def state():
    x.queue.wait()
    return sorted(here.rglob("*")), len(os.listdir("/proc/self/fd")), rt._core.live_handles()


def saver_stopped_midway(path):
    if not (child := os.fork()):
        os.fsync = lambda _: signal.raise_signal(signal.SIGSTOP)
        on_host.save(path)
    assert os.WIFSTOPPED(os.waitpid(child, os.WUNTRACED)[1])
    return child


def kill(child):
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)


def leftovers():
    return list(here.rglob(".saving-*"))


x = rt.zeros(100_000, int)
cached = set(cache.iterdir())
# The cache is no reason for a kernel to fail.
with no_file_above(100), pytest.warns(RuntimeWarning, match=os.strerror(errno.EFBIG)):
    add[x.size](x)
assert (x.to_numpy() == 1).all() and set(cache.iterdir()) == cached

step = add.bind(x.size, x)
step.save(here / "old")
before = state()
for name in ("old", "new"):
    for size in (0, 400_000):
        with no_file_above(size), pytest.raises(OSError, match=os.strerror(errno.EFBIG)):
            step.save(here / name)
        assert state() == before
assert rt.Executable.load(here / "old").replay().ok

if x.device.name == "host":  # a child cannot use the others, and the files are handled alike
    on_host = add.bind(2, np.zeros(2, int))
    for name in ("old", "new"):
        child = saver_stopped_midway(here / name)
        try:
            step.save(here / name if name == "old" else here / "beside")
            assert len(leftovers()) == 1  # that saver may yet go on
        finally:
            kill(child)
        assert rt.Executable.load(here / "old").replay().ok
        step.save(here / name)
        assert not leftovers()

    (elsewhere := here / "old" / f".saving-{'0' * 32}-{'1' * 32}").mkdir()  # another machine's
    (elsewhere / "file").touch()
    step.save(here / "old")
    assert leftovers() == [elsewhere]
    os.utime(elsewhere, (0, time.time() - 25 * 3600))
    step.save(here / "old")
    assert not leftovers()
