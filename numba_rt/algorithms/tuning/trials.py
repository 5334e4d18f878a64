"""Runs the candidates of one launch, and ranks them by their time."""

import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import ArgumentError, LaunchError
from ...frontend.builtins.private_arrays import PrivateMemoryError
from ...program.launch import BoundLaunch
from ...runtime.copying import copy
from ...runtime.creation import asarray, empty_like
from ..progress import counting
from .agreement import first_difference
from .candidates import Candidate, shown

_ROUNDS = 10
_SECONDS = 1.0  # for the rounds after the first two
_HOPELESS = 1.5  # times the best, after two rounds


@dataclass(frozen=True)
class Attempt:
    """One launch, to be made with any candidate."""

    kernel: str
    bind: Callable[[Candidate], BoundLaunch]
    run: Callable[[Candidate], None]
    ignored: Collection[str]
    """The parameters whose results may differ."""
    rtol: float | None


def is_misfit(error: Exception) -> bool:
    """Whether it says that a candidate's group or memory does not suit the launch or the device."""
    is_limit = isinstance(error, LaunchError | PrivateMemoryError)
    return is_limit and not isinstance(error, ArgumentError)


def none_fits(kernel: str, reasons: Mapping[str, Exception]) -> LaunchError:
    lines = [f"{name}: {str(error).splitlines()[0]}" for name, error in reasons.items()]
    return LaunchError("\n  ".join([f"{kernel}: no candidate of autotune fits", *lines[:8]]))


class _Originals:
    """The first contents of the arrays that any candidate writes."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Any, Any]] = {}

    def add_written_by(self, launch: BoundLaunch) -> None:
        """All arrays must be as they were at first."""
        parameters, arguments = launch.program.module.parameters, dict(launch.arguments)
        for name in {parameters[p].name for p in launch.program.written} - self._kept.keys():
            array = asarray(arguments[name])
            copy(original := empty_like(array), array).wait()
            self._kept[name] = array, original

    def restore(self) -> None:
        for array, original in self._kept.values():
            copy(array, original).wait()

    def read(self, *, as_at_first: bool = False) -> dict[str, np.ndarray]:
        return {name: np.array(pair[as_at_first].to_numpy()) for name, pair in self._kept.items()}


class Trials:
    def __init__(self, attempt: Attempt, candidates: list[Candidate]) -> None:
        self._attempt, self._candidates = attempt, candidates
        self._originals = _Originals()
        self._reference: tuple[Candidate, dict[str, np.ndarray]] | None = None
        self._seconds: dict[int, float] = {}

    def ranking(self, progress: bool | None) -> list[int]:
        """The positions of the candidates that fit, the fastest first."""
        kernel, reasons = self._attempt.kernel, {}
        title, count = f"tuning {kernel}", len(self._candidates)
        with counting(title, count, unit="candidate", shown=progress) as positions:
            for position in positions:
                candidate = self._candidates[position]
                try:
                    results = self._results(candidate)
                except Exception as error:
                    if not is_misfit(error):
                        error.add_note(f"autotune was trying {shown(candidate)}")
                        raise
                    reasons[shown(candidate)] = error
                else:
                    self._compare(candidate, results)
                    self._seconds[position] = float("inf")
        if not self._seconds:
            raise none_fits(kernel, reasons)
        if len(self._seconds) > 1:
            self._race()
        return sorted(self._seconds, key=self._seconds.__getitem__)

    def _results(self, candidate: Candidate) -> dict[str, np.ndarray]:
        """This first run compiles it too."""
        self._originals.add_written_by(self._attempt.bind(candidate))
        try:
            self._attempt.run(candidate)
            return self._originals.read()
        finally:
            self._originals.restore()

    def _compare(self, candidate: Candidate, results: dict[str, np.ndarray]) -> None:
        if self._reference is None:
            self._reference = candidate, results
        first, wanted = self._reference
        if results.keys() != wanted.keys():  # the first candidate has left those alone
            wanted |= self._originals.read(as_at_first=True) | wanted
        for name, result in results.items():
            if name.partition(".")[0].partition("[")[0] in self._attempt.ignored:
                continue
            if where := first_difference(result, wanted[name], self._attempt.rtol):
                raise LaunchError(
                    f"{self._attempt.kernel}: '{name}' differs between {shown(candidate)} and "
                    f"{shown(first)}, {where}. If that is meant, give autotune ignore= or rtol="
                )

    def _race(self) -> None:
        """They take turns, so that a busy moment of the machine harms all alike."""
        seconds, running, start = self._seconds, list(self._seconds), time.perf_counter()
        for done in range(_ROUNDS):
            if done >= 2:
                limit = _HOPELESS * min(seconds.values())
                running = [position for position in running if seconds[position] <= limit]
                if len(running) == 1 or time.perf_counter() - start > _SECONDS:
                    return
            for position in running:
                seconds[position] = min(seconds[position], self._time(self._candidates[position]))
            start = time.perf_counter() if done == 1 else start

    def _time(self, candidate: Candidate) -> float:
        try:
            start = time.perf_counter()
            self._attempt.run(candidate)
            return time.perf_counter() - start
        finally:
            self._originals.restore()
