"""Makes the handler of csrc/xla/ known to XLA."""

import atexit
import time
import traceback

import jax

from .. import _core
from ..runtime.device import numpy_device
from ..runtime.queue import Queue

TARGET = "numba_rt_launch"

queue = Queue(numpy_device())
"""XLA's own, so that its calls neither wait for the user's launches nor get their exceptions."""


def _describe(exception: BaseException) -> bytes:
    text = "".join(traceback.format_exception_only(exception)).rstrip()
    return text.replace("\0", r"\0").encode(errors="backslashreplace")


@atexit.register
def _close() -> None:
    while not _core.close_xla_handler():
        time.sleep(0.001)


_threads = queue.device._driver.info.compute_units
_for_threads = [Queue(queue.device, synchronous=True) for _ in range(_threads)]
jax.ffi.register_ffi_target(TARGET, _core.open_xla_handler(queue, _for_threads, _describe), "cpu")
