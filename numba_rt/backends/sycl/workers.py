"""Compilers that may take their process down, each in a process of its own.

LLVM's SPIR-V back end reports errors by exiting, and its options are process-wide.
"""

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...errors import BackendError

_MAX_REASON = 600


class Killed(BackendError):
    """A worker was ended from outside, which says nothing about the module."""


class Worker:
    """It starts on first need, and again after it has died."""

    def __init__(self, title: str, script: str, arguments: Callable[[], list[str]] = list) -> None:
        self._title, self._script, self._arguments = title, script, arguments
        self._forget()
        atexit.register(self._stop)
        os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._lock = threading.RLock()
        self.process: Any = None

    def start(self) -> None:
        with self._lock:
            if self.process and self.process.poll() is None:
                return
            self._stop()
            self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _stop)
            # Ctrl-C at the terminal reaches a worker too, which takes a while to ignore it.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            try:
                self._spawn()
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _spawn(self) -> None:
        search_path = os.pathsep.join(map(str, filter(None, sys.path)))
        self.process = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name(self._script), *self._arguments()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, "PYTHONPATH": search_path},
            close_fds=False,  # so that it is spawned: a fork disturbs TBB's threads
        )

    def _stop(self) -> None:
        if self.process:
            self.process.kill()
            with contextlib.suppress(BrokenPipeError):
                self.process.communicate()
            self._errors.close()
        self.process = None

    def _ask(self, *request: object) -> Any:
        with self._lock:
            self.start()
            try:
                return self._exchange(request)
            except BaseException:  # after an interruption, the next reply would be this one's
                self._stop()
                raise

    def _send(self, request: object) -> None:
        self.process.stdin.write(pickle.dumps(request))
        self.process.stdin.flush()

    def _exchange(self, request: object) -> Any:
        try:
            self._send(request)
            return pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            status = self.process.wait()
        if -status in (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP):
            raise Killed(f"{self._title} was killed by {signal.Signals(-status).name}")
        self._errors.seek(0)
        reason = self._errors.read().decode(errors="replace").strip()[-_MAX_REASON:]
        raise BackendError(f"{self._title} failed with status {status}: {reason}")


class _Emitter(Worker):
    def emit(self, text: str, *, as_assembly: bool = False) -> bytes:
        return self._ask(text, as_assembly)


emitter = _Emitter("LLVM's SPIR-V back end", "emit_worker.py")
