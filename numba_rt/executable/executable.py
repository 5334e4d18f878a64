"""Executables: built code, with its arguments marshalled."""

from __future__ import annotations

import math
import operator
import os
import threading
import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, Self

import numpy as np

from .. import _core
from ..base import ranks
from ..errors import ArgumentError, CaptureError, DeviceError, LaunchError
from ..program.program import Program
from ..runtime.array import USMArray
from ..runtime.device import Device, numpy_device
from ..runtime.queue import Queue, as_queue, choose_queue
from . import bundle, manifest
from .comparison import Raised, ReplayReport
from .parameters import Reference, Value, converted, has_same_layout, leaves, outline_of
from .profile import Profile, collect_spans
from .resizing import check_launch
from .snapshot import Snapshot, named_arrays
from .steps import Launch, Marshalled, Step, references, scalar_bytes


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

    def __init__(self) -> None:
        raise TypeError("executables come from capture, Kernel.bind, Batch.link and load")

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "an executable belongs to one process and cannot be pickled or copied: "
            "write it with its save(path), and read it with numba_rt.Executable.load(path)"
        )

    @classmethod
    def _unfinished(cls) -> Self:
        self = object.__new__(cls)
        self.name, self.check_arrays, self.profiling = "a capture", True, False
        self._lock, self._timings = threading.RLock(), Profile()
        self._runs, self._seconds = 0, 0.0
        self._drop(CaptureError("this capture has not reached the end of its `with` block"))
        return self

    @classmethod
    def _of(
        cls,
        name: str,
        queue: Queue,
        steps: list[Step],
        values: Mapping[str, Value],
        fixed_shapes: Iterable[str] = (),
    ) -> Self:
        self = cls._unfinished()
        self._finish(name, queue, steps, values, fixed_shapes)
        return self

    def _drop(self, refusal: Exception | None) -> None:
        self._refusal = refusal
        self._steps: list[Step] = []
        self._values: dict[str, Value] = {}
        self._recorded: dict[str, Value] = {}
        self._given: dict[str, object] = {}
        self._marshalled: list[Marshalled] | None = None
        self._commands: list = []
        self._held: list[USMArray] = []
        self._snapshot: Snapshot | None = None

    def _finish(
        self,
        name: str,
        queue: Queue,
        steps: list[Step],
        values: Mapping[str, Value],
        fixed_shapes: Iterable[str],
        held: Iterable[USMArray] = (),
    ) -> None:
        self._drop(None)
        self.name, self._queue = name, queue
        self._steps, self._values, self._held = steps, dict(values), list(held)
        self._fixed_shapes = set(fixed_shapes)
        self._recorded = {
            key: outline_of(value) if isinstance(value, USMArray) else value
            for key, value in values.items()
        }
        self._users: dict[str, set[int]] = {name: set() for name in values}
        for position, step in enumerate(steps):
            for reference in references(step):
                self._users[reference.name].add(position)
        self._sliced = {r.name for step in steps for r in references(step) if r.window}

    def _check_open(self) -> None:
        if self._refusal:
            raise type(self._refusal)(*self._refusal.args)

    # What it is

    @property
    def queue(self) -> Queue:
        if isinstance(self._refusal, CaptureError):  # its launches may yet decide the queue
            self._check_open()
        return self._queue

    @property
    def device(self) -> Device:
        return self.queue.device

    @property
    def backend(self) -> str:
        """ "host" or "sycl"."""
        return self.device._driver.backend.name

    @property
    def build_options(self) -> dict[str, dict[str, Any]]:
        """For each kernel, the options that it was compiled with, and those of the driver."""
        driver = self.device._driver
        return {
            name: program.options | {"driver": getattr(program.codes.get(driver), "options", None)}
            for name, program in self._programs().items()
        }

    @property
    def stages(self) -> dict[str, dict[str, str]]:
        """For each kernel, its LLVM modules. It builds nothing: where there is no code for this
        device yet, "device_llvm" is that of the bundle."""
        stored = self._snapshot.device_llvm if self._snapshot else {}
        codes = {
            program: program.codes.get(self.device._driver) for program in self._programs().values()
        }
        return {
            name: {
                "neutral_llvm": program.module.unoptimised,
                "optimised_llvm": program.module.optimised,
                "device_llvm": code.llvm if (code := codes[program]) else stored.get(program, ""),
            }
            for name, program in self._programs().items()
        }

    def _programs(self) -> dict[str, Program]:
        self._check_open()
        launches = [step for step in self._steps if isinstance(step, Launch)]
        found = [s.program_for(self._values) for s in launches if isinstance(s.kernel, Program)]
        named: dict[str, Program] = {}
        for program in dict.fromkeys(found):
            named[program.name + f" #{len(named)}" * (program.name in named)] = program
        return named

    @property
    def parameters(self) -> dict[str, Any]:
        """The present value of each: a NumPy scalar or a USMArray."""
        self._check_open()
        return dict(self._values)

    @property
    def arrays(self) -> dict[str, USMArray]:
        """Every array that it uses, by its Param's name or else the kernel's name for it."""
        self._check_open()
        return named_arrays(self._steps, self._values)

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
        state = "not usable" if self._refusal else f"{len(self._steps)} steps on {self.device}"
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
            if named or self._marshalled is None:
                self._update(named)
            start, tag = time.perf_counter(), self._timings._tag if self.profiling else 0
            done, error = _core.replay(self._queue._handle, self._commands, count, tag)
            self._runs += done
            self._seconds += time.perf_counter() - start
        if tag:
            collect_spans()
        if error is not None:
            try:
                raise error
            finally:
                del error  # or this frame and the exception would hold each other

    def _update(self, given: Mapping[str, object]) -> None:
        self._check_open()
        flat = dict(leaf for name, value in given.items() for leaf in leaves(name, value))
        changes = {
            name: self._checked(name, value)
            for name, value in flat.items()
            if not self._is_unchanged(name, value)
        }
        self._marshal(changes)
        self._given |= flat

    def _is_unchanged(self, name: str, value: object) -> bool:
        current = self._values.get(name)
        if not isinstance(current, USMArray):
            return False
        is_trusted = not self.check_arrays and self._given.get(name, self) is value
        return is_trusted or value is current or _core.is_view_of(current, value)

    def _checked(self, name: str, given: object) -> Value:
        if name not in self._values:
            known = ", ".join(map(repr, self._values)) or "none"
            raise ArgumentError(f"{self.name} has no parameter {name!r}; it has {known}")
        current: Any = self._values[name]
        value: Any = converted(name, given, current)
        if name in self._sliced and not has_same_layout(value, current):
            raise ArgumentError(
                f"views of parameter '{name}' were captured, so it keeps its shape "
                f"{current.shape} and strides {current.strides}, but got {value.shape} and "
                f"{value.strides}"
            )
        return value

    def _marshal(self, changes: Mapping[str, Value] = {}) -> None:
        """Bring the commands up to date, or raise and leave all as it was."""
        values = {**self._values, **changes}
        if self._marshalled is None:
            first = [step.marshal(self._queue, values) for step in self._steps]
            self._check_arrays_suit(values, changes)
            self._marshalled = first
        else:
            stale = {
                i
                for name in changes
                for i in self._users[name]
                if self._uses_memory(i, name, changes)
            }
            fresh = {i: self._marshal_again(i, values, changes) for i in stale}
            self._check_arrays_suit(values, changes)
            for position, marshalled in fresh.items():
                self._marshalled[position] = marshalled
            self._set_scalars(changes)
        self._values = values
        self._commands = [marshalled.commands for marshalled in self._marshalled]

    def _check_arrays_suit(self, values: Mapping[str, Value], changes: Mapping[str, Value]) -> None:
        """Copies and fills are planned again for other arrays, but the rest stays as recorded."""
        arrays = {name: value for name, value in changes.items() if isinstance(value, USMArray)}
        for name, array in arrays.items():
            if name in self._fixed_shapes and array.shape != self._recorded[name].shape:
                raise ArgumentError(
                    f"parameter '{name}' keeps its shape {self._recorded[name].shape}, but got "
                    f"{array.shape}: compiled code, a slice or a new array may have taken its "
                    "size during the capture. Capture again for this shape"
                )
        for position in sorted({i for name in arrays for i in self._users[name]}):
            if isinstance(step := self._steps[position], Launch):
                check_launch(step, self._recorded, values)

    def _uses_memory(self, position: int, name: str, changes: Mapping[str, Value]) -> bool:
        return isinstance(changes[name], USMArray) or not isinstance(self._steps[position], Launch)

    def _marshal_again(self, position: int, values: Mapping, changes: Mapping) -> Marshalled:
        step = self._steps[position]
        try:
            return step.marshal(self._queue, values)
        except LaunchError as error:
            used = (operand for _, operand in step.operands() if isinstance(operand, Reference))
            names = dict.fromkeys(f"'{r.name}'" for r in used if r.name in changes)
            if any(f"parameter {name}" in str(error) for name in names):
                raise
            raise type(error)(f"parameter {' or '.join(names)}: {error}") from None

    def _set_scalars(self, changes: Mapping[str, Value]) -> None:
        numbers = {name: value for name, value in changes.items() if isinstance(value, np.generic)}
        for position in set().union(*map(self._users.__getitem__, numbers)):
            commands, scalars = self._marshalled[position]  # type: ignore[index]
            for slot, reference in scalars:
                if reference.name in numbers:
                    _core.set_scalar(
                        commands, slot, scalar_bytes(reference, numbers[reference.name])
                    )

    def close(self) -> None:
        """Release its arrays. It cannot run again."""
        with self._lock:
            self._drop(LaunchError(f"{self.name} is closed"))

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
        _core.refuse_if_recording("saving an Executable")
        _check_tolerances(rtol, atol)
        if not any_rank and ranks.world_rank() != 0:
            return False
        with self._lock:
            self._update({})
            snapshot = Snapshot.of(self.name, self._queue, self._steps, self._values)
        if error := self._of(self.name, self._queue, snapshot.steps, snapshot.values)._attempt():
            snapshot.raised = Raised.of(error)
            warnings.warn(f"the saved run of {self.name} raises {error!r}", RuntimeWarning, 2)
        snapshot.take_outputs()
        snapshot.fixed_shapes = sorted(self._fixed_shapes)
        snapshot.rtol, snapshot.atol = (
            None if bound is None else float(bound) for bound in (rtol, atol)
        )
        bundle.write(snapshot, path)
        return True

    def _attempt(self) -> Exception | None:
        """Run once, and give what a kernel raised."""
        self._update({})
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
        _core.refuse_if_recording("loading an Executable")
        contents = manifest.read(path, with_files=True)
        is_chosen = device is not None or queue is not None
        home = choose_queue(device, queue) if is_chosen else _recorded_queue(contents, build)
        snapshot = bundle.read(contents, home)
        self = cls._of(snapshot.name, home, snapshot.steps, snapshot.values, snapshot.fixed_shapes)
        self._snapshot = snapshot
        if build:
            self._marshal()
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
        self._update({})
        if snapshot := self._snapshot:
            self._given.clear()
            self._marshal(snapshot.values)
            snapshot.restore_inputs()
        before, error = self._seconds, None
        if snapshot and snapshot.raised:
            error = self._attempt()
        else:
            self.run()
        return self._seconds - before, error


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
