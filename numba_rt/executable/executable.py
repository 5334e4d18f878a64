"""Executables: built code, with its arguments marshalled."""

from __future__ import annotations

import math
import operator
import os
import threading
import time
import warnings
from collections.abc import Mapping
from typing import Any, NoReturn, Self

import numpy as np

from .. import _core
from ..base import ranks
from ..errors import ArgumentError, CaptureError, DeviceError, LaunchError
from ..runtime.array import USMArray
from ..runtime.device import Device, numpy_device
from ..runtime.queue import Queue, as_queue, choose_queue
from . import bundle, manifest
from .command_list import CommandList
from .comparison import Raised, ReplayReport
from .profile import Profile, collect_spans
from .snapshot import Snapshot, named_arrays


class Executable:
    """Launches, copies and fills that run in one C call. `capture`, `Kernel.bind`, `Batch.link`
    and `Executable.load` make them.

    With `check_arrays` false, an array that is the object last passed for its parameter is taken
    to be unchanged. With `profiling` true, runs add to `timings`.
    """

    name: str
    check_arrays: bool
    profiling: bool
    _lock: Any
    _timings: Profile
    _runs: int
    _seconds: float
    _queue: Queue
    _commands: CommandList | None
    _refusal: Exception
    """Why it cannot be used while it has no commands."""
    _snapshot: Snapshot | None

    def __init__(self) -> None:
        raise TypeError("executables come from capture, Kernel.bind, Batch.link and load")

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "an executable belongs to one process and cannot be pickled or copied: "
            "write it with its save(path), and read it with numba_rt.Executable.load(path)"
        )

    def _open_commands(self) -> CommandList:
        if (commands := self._commands) is None:
            raise type(self._refusal)(*self._refusal.args)
        return commands

    # What it is

    @property
    def queue(self) -> Queue:
        if isinstance(self._refusal, CaptureError):  # its launches may yet decide the queue
            return self._open_commands().queue
        return self._queue

    @property
    def device(self) -> Device:
        return self.queue.device

    @property
    def backend(self) -> str:
        """The name of its device's back end, such as "host" or "sycl"."""
        return self.device._driver.backend.name

    @property
    def build_options(self) -> dict[str, dict[str, Any]]:
        """For each kernel, the options that it was compiled with, and those of the driver."""
        driver = self.device._driver
        return {
            name: program.options | {"driver": getattr(program.codes.get(driver), "options", None)}
            for name, program in self._open_commands().programs().items()
        }

    @property
    def stages(self) -> dict[str, dict[str, str]]:
        """For each kernel, its LLVM modules. It builds nothing: where there is no code for this
        device yet, "device_llvm" is that of the bundle."""
        stored = self._snapshot.device_llvm if self._snapshot else {}
        programs = self._open_commands().programs()
        codes = {program: program.codes.get(self.device._driver) for program in programs.values()}
        return {
            name: {
                "neutral_llvm": program.module.unoptimised,
                "optimised_llvm": program.module.optimised,
                "device_llvm": code.llvm if (code := codes[program]) else stored.get(program, ""),
            }
            for name, program in programs.items()
        }

    @property
    def parameters(self) -> dict[str, Any]:
        """The present value of each: a NumPy scalar or a USMArray."""
        return dict(self._open_commands().values)

    @property
    def arrays(self) -> dict[str, USMArray]:
        """Every array that it uses, by its Param's name or else the kernel's name for it."""
        commands = self._open_commands()
        return named_arrays(commands.steps, commands.values)

    @property
    def runs(self) -> int:
        """How many times it has run, up to an exception or an interruption too."""
        return self._runs

    @property
    def seconds(self) -> float:
        """How long those runs took in all, by the clock on the wall."""
        return self._seconds

    @property
    def timings(self) -> Profile:
        """Each kernel's time and launch overhead, over the runs made with `profiling` set."""
        return self._timings

    def __repr__(self) -> str:
        commands = self._commands
        state = f"{len(commands.steps)} steps on {self.device}" if commands else "not usable"
        return f"<Executable {self.name}, {state}>"

    # Running

    def run(self, values: Mapping | None = None, /, *, times: int = 1, **named: object) -> None:
        """Run it `times` times, and wait. Parameters that are not given keep their last values.

        `values` can name any parameter, even one called "times". If a value is refused, none
        changes and nothing runs.
        """
        count = operator.index(times)
        if count < 0:
            raise ValueError(f"times must not be negative, but is {count}")
        if values is not None:
            if not isinstance(values, Mapping):
                raise ArgumentError("run takes a mapping of parameters, or keywords such as times=")
            named = {**values, **named}
        with self._lock:
            commands: Any = self._commands
            if named or commands is None or commands.handles is None:
                commands = self._updated(named)
            start, tag = time.perf_counter(), self._timings._tag if self.profiling else 0
            done, error = _core.replay(self._queue._handle, commands.handles, count, tag)
            self._runs += done
            self._seconds += time.perf_counter() - start
        if tag:
            collect_spans()
        if error is not None:
            try:
                raise error
            finally:
                del error  # or this frame and the exception would hold each other

    def _updated(self, given: Mapping[str, object]) -> CommandList:
        commands = self._open_commands()
        commands.update(self.name, given, self.check_arrays)
        return commands

    def close(self) -> None:
        """Release its arrays. It cannot run again."""
        with self._lock:
            self._refusal = LaunchError(f"{self.name} is closed")
            self._commands = self._snapshot = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Bundles

    def save(
        self,
        path: str | os.PathLike,
        *,
        rtol: float | None = None,
        atol: float | None = None,
        any_rank: bool = False,
    ) -> bool:
        """Write a folder with the code, the inputs as they are now and the outputs of one run.

        That run is on copies. If a kernel raises in it, that is saved as the outcome, with a
        warning. A bundle that is there already is replaced, unless saving fails. The tolerances
        become the defaults of its `replay`.

        In an MPI job only rank 0 saves, unless `any_rank` is set. Returns whether this one did.
        """
        _core.refuse_if_capturing("saving an Executable")
        _check_tolerances(rtol, atol)
        if not any_rank and ranks.world_rank() != 0:
            return False
        with self._lock:
            commands = self._updated({})
            snapshot = Snapshot.of(self.name, self._queue, commands.steps, commands.values)
        on_copies = CommandList(self._queue, snapshot.steps, snapshot.values)
        if error := new_executable(self.name, on_copies)._attempt():
            snapshot.raised = Raised.of(error)
            warnings.warn(f"the saved run of {self.name} raises {error!r}", RuntimeWarning, 2)
        snapshot.take_outputs()
        snapshot.fixed_shapes = sorted(commands.fixed_shapes)
        snapshot.rtol, snapshot.atol = (
            None if bound is None else float(bound) for bound in (rtol, atol)
        )
        bundle.write(snapshot, path)
        return True

    def _attempt(self) -> Exception | None:
        """Run once, and give what a kernel raised."""
        self._updated({})
        try:
            self.run()
        except Exception as error:
            if "work-item" not in Raised.of(error).text:
                raise
            return error
        return None

    @classmethod
    def load(
        cls,
        path: str | os.PathLike,
        device: object = None,
        *,
        queue: object = None,
        build: bool = True,
    ) -> Self:
        """Read a bundle onto a device, by default the recorded one. Trust it like a program.

        With `build=False` no code is built until it runs, and the host stands in for a recorded
        device that is not there. Raises BundleError if the bundle is damaged.
        """
        _core.refuse_if_capturing("loading an Executable")
        contents = manifest.read(path, with_files=True)
        is_chosen = device is not None or queue is not None
        home = choose_queue(device, queue) if is_chosen else _recorded_queue(contents, build)
        snapshot = bundle.read(contents, home)
        commands = CommandList(home, snapshot.steps, snapshot.values, snapshot.fixed_shapes)
        if build:
            commands.marshal()
        self = unfinished(cls)
        finish(self, snapshot.name, commands)
        self._snapshot = snapshot
        return self

    @staticmethod
    def read_backend(path: str | os.PathLike) -> str:
        """The `backend` on which a bundle was saved. It reads only the manifest."""
        return manifest.read(path).backend

    def replay(
        self, bench_iterations: int = 0, *, rtol: float | None = None, atol: float | None = None
    ) -> ReplayReport:
        """Restore a bundle's inputs, run, and compare the arrays with its outputs.

        Before that it is timed over `bench_iterations` runs, each from the inputs. One that was
        not loaded has nothing to restore or compare: it runs with its last arguments. Floats may
        differ by `rtol` times the recorded value, plus `atol`.
        """
        iterations = operator.index(bench_iterations)
        if iterations < 0:
            raise ValueError(f"bench_iterations must not be negative, but is {iterations}")
        _check_tolerances(rtol, atol)
        with self._lock:
            outcomes = [self._run_from_inputs() for _ in range(iterations + 1)]
            snapshot = self._snapshot
            recorded = snapshot.raised if snapshot else None
            compares = snapshot is not None and recorded is None
            mismatches = snapshot.compare(rtol, atol) if snapshot and compares else []
            compared = len(self.arrays) if compares else 0
        times = [seconds for seconds, _ in outcomes[: max(iterations, 1)]]
        timing = iterations, float(np.median(times)), min(times)
        return ReplayReport(
            self.name, self.device.name, compared, mismatches, *timing, outcomes[-1][1], recorded
        )

    def _run_from_inputs(self) -> tuple[float, Exception | None]:
        commands = self._updated({})
        if snapshot := self._snapshot:
            commands.reset(snapshot.values)
            snapshot.restore_inputs()
        before, error = self._seconds, None
        if snapshot and snapshot.raised:
            error = self._attempt()
        else:
            self.run()
        return self._seconds - before, error


def unfinished(class_: type[Executable] = Executable) -> Any:
    """One that refuses to be used until it has been given to `finish`."""
    new = object.__new__(class_)
    new.name, new.check_arrays, new.profiling = "a capture", True, False
    new._lock, new._timings = threading.RLock(), Profile()
    new._runs, new._seconds = 0, 0.0
    new._commands = new._snapshot = None
    new._refusal = CaptureError("this capture has not reached the end of its `with` block")
    return new


def finish(executable: Executable, name: str, commands: CommandList) -> None:
    executable.name, executable._queue, executable._commands = name, commands.queue, commands


def new_executable(name: str, commands: CommandList) -> Executable:
    finish(executable := unfinished(), name, commands)
    return executable


def _check_tolerances(*bounds: float | None) -> None:
    if any(bound is not None and not 0 <= bound < math.inf for bound in bounds):
        raise ValueError(f"rtol and atol must be finite and not negative, but are {bounds}")


def _recorded_queue(contents: manifest.Manifest, must_be_there: bool) -> Queue:
    try:
        return as_queue(contents.device)
    except DeviceError as error:
        if not must_be_there:
            return as_queue(numpy_device())
        raise DeviceError(f"{error} The bundle was saved on it; name another device.") from None
