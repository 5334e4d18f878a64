"""What the tests of the workarounds for Intel's CPU driver share.

Each test checks that numba_rt does right, and then tells `expect_fault` whether the driver did
wrong with the workaround off. Where there is no switch, the driver is used through dpctl alone.
"""

import textwrap
from pathlib import Path

import pytest

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import icd, workarounds

# The start of a script that does not import numba_rt. `out` is `memory` as int64.
_DPCTL_ALONE = """
import ctypes, os, resource, signal, threading
import dpctl
from dpctl.memory import MemoryUSMShared
from dpctl.program import create_program_from_source, create_program_from_spirv

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
queue = dpctl.SyclQueue("opencl:cpu", property="in_order")
memory = MemoryUSMShared(1 << 16, queue=queue)
memory.memset(0)
out = memoryview(memory).cast("q")
WAIT_FOR_OUT = "kernel void k(volatile global long *out) { while (!out[0]); }"

def build(source):
    return create_program_from_source(queue, source).get_sycl_kernel("k")

print("started", flush=True)
"""


def with_dpctl_alone(python, script, *, check=True, **settings):
    """The finished process, whose output is the script's own. The driver must have started."""
    settings = {"OCL_ICD_FILENAMES": str(icd.intels_drivers()[0])} | settings
    done = python(_DPCTL_ALONE + textwrap.dedent(script), check=check, **settings)
    started, _, done.stdout = done.stdout.partition("\n")
    assert started == "started", done.stderr
    return done


def driver_version():
    return rt.Queue("opencl:cpu").sycl_queue.sycl_device.driver_version


def cpu_flags():
    return Path("/proc/cpuinfo").read_text().split()


def expect_fault(name, shows, *, is_a_race=False):
    """A fault that does not show fails the test only where it is known that it must."""
    if shows:
        return
    row, version = workarounds.named(name), driver_version()
    gone = f"driver {version} does not show the fault of {name} ({row.fault})"
    if row.needs and row.needs not in cpu_flags():
        pytest.skip(f"{gone}; it may be removable, but only a CPU with {row.needs} can tell")
    if is_a_race:
        pytest.xfail(f"{gone}; it may be removable, but the fault depends on timing")
    if not version.startswith(tuple(workarounds.RELEASES[each] for each in row.seen_on)):
        pytest.xfail(f"{gone}; the workaround may be removable for this version")
    pytest.fail(f"{gone}, though the table lists this version: mend this test, or the table")
