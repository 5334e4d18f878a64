"""Emits SPIR-V in a process of its own.

LLVM's SPIR-V back end reports errors by ending the process, and its options are process-wide.
"""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from ...errors import BackendError

_MAX_REASON = 600


class _Worker:
    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by stop)
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, filter(None, sys.path)))},
            close_fds=False,  # so that it is spawned: a fork disturbs numba's and the driver's TBB
        )

    def ask(self, request: object) -> bytes:
        assert self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(pickle.dumps(request))
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self.process.wait()
        self._errors.seek(0)
        reason = self._errors.read().decode(errors="replace").strip()[-_MAX_REASON:]
        raise BackendError(f"LLVM's SPIR-V back end failed with status {status}: {reason}")

    def stop(self) -> None:
        self.process.kill()
        with contextlib.suppress(BrokenPipeError):
            self.process.communicate()
        self._errors.close()


class _Emitter:
    def __init__(self) -> None:
        self.forget_worker()

    def forget_worker(self) -> None:
        self._lock = threading.Lock()
        self.worker: _Worker | None = None

    def stop_worker(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    def emit(self, text: str, *, as_assembly: bool = False) -> bytes:
        with self._lock:
            if self.worker is None or self.worker.process.poll() is not None:
                self.stop_worker()
                self.worker = _Worker()
            try:
                return self.worker.ask((text, as_assembly))
            except BaseException:  # after an interruption, the next reply would be this one's
                self.stop_worker()
                raise


emitter = _Emitter()
atexit.register(emitter.stop_worker)
os.register_at_fork(after_in_child=emitter.forget_worker)
