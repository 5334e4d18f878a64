"""numba-dpex as a contender. It needs older packages, so it runs in an environment of its own."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import llvmlite.binding as llvm


class PeerError(Exception):
    """The peer cannot run a case, or gets it wrong."""


class Dpex:
    def __init__(self, environment):
        environment = Path(environment).absolute()
        self.python = environment / "bin/python"
        has_avx512 = llvm.get_host_cpu_features().get("avx512vl")
        self.settings = os.environ | {
            "OCL_ICD_FILENAMES": str(environment / "lib/libintelocl.so"),
            "LD_LIBRARY_PATH": str(environment / "lib"),
            # Its driver miscompiles for newer CPUs.
            "CL_CONFIG_CPU_TARGET_ARCH": "skx" if has_avx512 else "core-avx2",
        }

    @contextlib.contextmanager
    def prepared(self, name, scale):
        """A contender for `timing.alternate`, whose result has been checked."""
        command = [self.python, Path(__file__).with_name("dpex_worker.py"), name, str(scale)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=self.settings, close_fds=False, **pipes) as process:
            if problem := json.loads(process.stdout.readline() or '"it crashed"'):
                raise PeerError(problem)
            yield _Worker(process)


class _Worker:
    def __init__(self, process):
        self._process = process

    def seconds_per_call(self, calls):
        print(calls, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())
