"""A damped wave, computed by a kernel on every device and checked against NumPy."""

import math
import timeit
from functools import partial
from typing import Any

import numpy as np

from . import Item, Range, call_kernel, devices, empty_like, kernel, to_device

_POINTS = 4_000_000
_DAMPING = 0.1


@kernel
def damped_wave(item: Item, damping: float, t: Any, out: Any) -> None:
    i = item.get_id(0)
    out[i] = math.exp(-damping * t[i]) * math.sin(t[i])


def _best_milliseconds(run: Any) -> float:
    return 1e3 * min(timeit.repeat(run, number=1, repeat=7))


def demo() -> int:
    t = np.linspace(0, 50, _POINTS, dtype=np.float32)

    def with_numpy() -> np.ndarray:
        return np.exp(-_DAMPING * t) * np.sin(t)

    expected, baseline = with_numpy(), _best_milliseconds(with_numpy)
    print(f"exp(-{_DAMPING} t) sin(t) at {_POINTS:,} float32 points")
    print(f"  {'NumPy':<14} {baseline:7.2f} ms")
    failures = 0
    for device in devices():
        times = to_device(t, device=device)
        out = empty_like(times)
        launch = partial(call_kernel, damped_wave, Range(_POINTS), _DAMPING, times, out)
        compiling = timeit.timeit(launch, number=1)
        best = _best_milliseconds(launch)
        is_right = np.allclose(out.to_numpy(), expected, rtol=0, atol=1e-6)
        failures += not is_right
        print(
            f"  {device.name:<14} {best:7.2f} ms  {baseline / best:5.1f}x NumPy  "
            f"{'correct' if is_right else 'WRONG'}  (first call, compiling: {compiling:.2f} s)"
        )
    return 1 if failures else 0
