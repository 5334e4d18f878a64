"""Comparing a replay's arrays with the recorded ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# About a hundred units in the last place, which covers two devices' math libraries.
_RTOL = {np.dtype(np.float32): 1e-5, np.dtype(np.float64): 1e-13}


class Mismatch(NamedTuple):
    array: str
    differing: int
    """How many elements are beyond the tolerance."""
    largest_difference: float
    position: tuple[int, ...]
    recorded: object
    replayed: object

    def __str__(self) -> str:
        return (
            f"'{self.array}' differs in {self.differing} elements; the largest difference is "
            f"{self.largest_difference:g}, at {list(self.position)}: recorded {self.recorded}, "
            f"replayed {self.replayed}"
        )


@dataclass(frozen=True)
class ReplayReport:
    name: str
    device: str
    compared: int
    """The number of arrays that were compared."""
    mismatches: list[Mismatch]
    iterations: int
    seconds: float
    """The median time of a run, or with no iterations that of the one run."""
    best_seconds: float

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        verdict = (
            f"{self.compared} arrays match" if self.compared else "ran, with nothing to compare"
        )
        lines = [f"{self.name} on {self.device}: {verdict if self.ok else 'MISMATCH'}"]
        lines += [f"  {mismatch}" for mismatch in self.mismatches]
        if self.iterations:
            lines.append(
                f"  {self.iterations} runs: median {self.seconds * 1e6:.1f} us, "
                f"best {self.best_seconds * 1e6:.1f} us"
            )
        return "\n".join(lines)


def mismatches(
    name: str, recorded: np.ndarray, replayed: np.ndarray, rtol: float | None, atol: float | None
) -> Iterator[Mismatch]:
    for field in recorded.dtype.names or ():
        yield from mismatches(f"{name}.{field}", recorded[field], replayed[field], rtol, atol)
    if recorded.dtype.names:
        return
    wrong = np.asarray(~_agree(recorded, replayed, rtol, atol))
    if not wrong.any():
        return
    differences = _differences(recorded[wrong], replayed[wrong])
    worst = int(differences.argmax())  # the first NaN, if there is one
    position = tuple(np.argwhere(wrong)[worst].tolist())
    values = recorded[position].item(), replayed[position].item()
    yield Mismatch(name, len(differences), differences[worst].item(), position, *values)


@np.errstate(all="ignore")
def _agree(
    recorded: np.ndarray, replayed: np.ndarray, rtol: float | None, atol: float | None
) -> np.ndarray:
    if recorded.dtype.kind not in "fc":
        return recorded == replayed
    rtol = _RTOL[recorded.real.dtype] if rtol is None else rtol
    if atol is None:  # a value that cancelled is as uncertain as a usual one
        sizes = np.abs(recorded[np.isfinite(recorded) & (recorded != 0)])
        atol = rtol * float(np.quantile(sizes, 0.5, method="lower")) if sizes.size else 0.0
    return np.isclose(replayed, recorded, rtol, atol, equal_nan=True)


@np.errstate(all="ignore")
def _differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind in "fc":
        return np.abs(a.astype(complex) - b)
    return np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
