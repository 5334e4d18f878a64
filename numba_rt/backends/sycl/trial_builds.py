"""Builds a module in another process first, since a driver may crash on a valid one."""

import contextlib

from ...errors import BackendError
from .intel_cpu import icd
from .workers import Killed, Worker


class _TrialBuilder(Worker):
    def warm_up(self, device_name: str) -> None:
        """A driver's first build is slow, so a new worker makes one at once, and does not reply."""
        with self._lock, contextlib.suppress(BrokenPipeError):  # the next request reports that
            if self.process is None:
                self.start()
                self._send((device_name,))

    def build_error(self, device_name: str, code: bytes, options: str = "") -> str | None:
        """Why the OpenCL device of this name cannot build a module, or None."""
        try:
            return self._ask(device_name, code, options)
        except Killed as killed:  # else slower code would be built, and kept in the disk cache
            raise BackendError(f"the driver of {device_name} did not answer: {killed}") from None
        except BackendError as crash:
            return str(crash)


trial_builder = _TrialBuilder("its compiler", "build_worker.py", icd.wheels_loader)
