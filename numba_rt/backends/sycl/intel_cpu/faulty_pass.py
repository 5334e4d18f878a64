"""Turns off a pass of Intel's CPU driver that gives wrong results.

With AVX-512, intel-opencl-rt 2026.2 moves chains of scalar integer operations, such as
`max(~a, max(b, c))`, to vector registers, and encodes some of them wrongly. OpenCL C suffers too.
The driver takes LLVM's options from a variable, which it reads once, as its first queue is made.
A driver that does not know one of them hangs, so other programs must not inherit the variable.
"""

import contextlib
import ctypes
import mmap
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..workers import emitter
from .icd import is_loaded

_VARIABLE, _OPTION = "CL_CONFIG_LLVM_OPTIONS", "disable-x86-scalar-to-vector"

WARNING = (
    "Intel's CPU driver started before numba_rt could turn off a faulty pass, so its optimiser is "
    "off and kernels are slow. Import numba_rt before dpctl or dpnp make a queue, or start Python "
    f"with {_VARIABLE}=-{_OPTION}"
)

_PROBE = """
target triple = "spirv64-unknown-unknown"
define spir_kernel void @probe(ptr addrspace(1) %out, i64 %a, i64 %b, i64 %c) {
  %not_a = xor i64 %a, -1
  %b_wins = icmp sgt i64 %b, %c
  %inner = select i1 %b_wins, i64 %b, i64 %c
  %a_wins = icmp sgt i64 %not_a, %inner
  %outer = select i1 %a_wins, i64 %not_a, i64 %inner
  store i64 %outer, ptr addrspace(1) %out
  ret void
}"""


def turn_off(drivers: Sequence[Path]) -> bool:
    """Given the copies of the driver that may be loaded, returns whether it is surely off."""
    if not drivers or not all(map(_knows_option, drivers)):
        return False
    os.putenv(_VARIABLE, f"{os.environ.get(_VARIABLE, '')} -{_OPTION}".lstrip())
    return not any(map(is_loaded, drivers))


def restore_environment() -> None:
    """For when the driver has started. `os.environ` never changed."""
    if _VARIABLE in os.environ:
        os.putenv(_VARIABLE, os.environ[_VARIABLE])
    else:
        os.unsetenv(_VARIABLE)


def is_at_work(queue: Any) -> bool:
    """Tries it out, on one of dpctl's queues."""
    from dpctl.memory import MemoryUSMShared
    from dpctl.program import create_program_from_spirv

    kernel = create_program_from_spirv(queue, emitter.emit(_PROBE)).get_sycl_kernel("probe")
    result, (a, b, c) = MemoryUSMShared(8, queue=queue), (-43, -5, -7)
    queue.submit(kernel, [result, *map(ctypes.c_int64, (a, b, c))], [1])
    return ctypes.c_int64.from_buffer_copy(result.tobytes()).value != max(~a, b, c)


def _knows_option(driver: Path) -> bool:
    with (
        contextlib.suppress(OSError, ValueError),
        driver.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents,
    ):
        return contents.find(_OPTION.encode()) >= 0
    return False
