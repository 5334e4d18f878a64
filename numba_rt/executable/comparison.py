"""Comparing a replay's arrays with the recorded ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..base.dtypes import is_date, is_half

# About a hundred units in the last place, which covers two devices' math libraries.
# A half is rounded from a float32, so four units are enough.
_RTOL = {"float32": 1e-5, "float64": 1e-13, "float16": 2.0**-8, "bfloat16": 2.0**-5}


@dataclass(frozen=True)
class Raised:
    """What a kernel raised, in a form that outlasts its class."""

    base: str
    """The nearest builtin class."""
    text: str

    @classmethod
    def of(cls, error: BaseException) -> "Raised":
        base = next(c for c in type(error).__mro__ if c.__module__ == "builtins")
        return cls(base.__name__, "\n".join([str(error), *getattr(error, "__notes__", ())]))

    def is_like(self, other: "Raised | None") -> bool:
        """The last line is the source's. Which work-item gets there first may differ."""
        last_lines = {each.text.rpartition("\n")[2] for each in (self, other) if each}
        return other is not None and other.base == self.base and len(last_lines) == 1


@dataclass(frozen=True)
class Mismatch:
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
    exception: BaseException | None = None
    """What it raised, for a bundle whose own run raised. No array is compared then."""
    _recorded: Raised | None = None

    @property
    def ok(self) -> bool:
        if self._recorded:
            return self._recorded.is_like(Raised.of(self.exception) if self.exception else None)
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        verdict = (
            f"{self.compared} arrays match" if self.compared else "ran, with nothing to compare"
        )
        lines = [f"{self.name} on {self.device}: {verdict if self.ok else 'MISMATCH'}"]
        if self._recorded:
            lines[0] = (
                f"{self.name} on {self.device}: {'raises as recorded' if self.ok else 'MISMATCH'}"
            )
            lines += [f"  recorded: {self._recorded.text}"] * (not self.ok)
            lines.append(f"  replayed: {self.exception or 'no exception'}")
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
    if is_half(recorded.dtype):
        rtol = _RTOL[recorded.dtype.name] if rtol is None else rtol
        recorded, replayed = recorded.astype(np.float32), replayed.astype(np.float32)
    if recorded.dtype.kind == "V":
        recorded, replayed = (np.frombuffer(a.tobytes(), np.uint8) for a in (recorded, replayed))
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
    if is_date(recorded.dtype):
        return (recorded == replayed) | (np.isnat(recorded) & np.isnat(replayed))
    if recorded.dtype.kind not in "fc":
        return recorded == replayed
    rtol = _RTOL[recorded.real.dtype.name] if rtol is None else rtol
    if atol is None:  # a value that cancelled is as uncertain as a smallish one
        # A fill value such as 1e20 counts once, however much of the array it takes.
        sizes = np.unique(np.abs(recorded[np.isfinite(recorded) & (recorded != 0)]))
        atol = rtol * float(np.quantile(sizes, 0.1, method="lower")) if sizes.size else 0.0
    return np.isclose(replayed, recorded, rtol, atol, equal_nan=True)


@np.errstate(all="ignore")
def _differences(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind in "fc":
        return np.abs(a.astype(complex) - b)
    return np.maximum(a, b).astype(np.uint64) - np.minimum(a, b).astype(np.uint64)
