"""What lets one piece of host code serve both Python and compiled functions.

A *plan* is a named tuple of kernels, dtypes, numbers and other plans, with a method `run` that
launches them. Python calls that method as it is, and numba compiles it.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.core import types
from numba.extending import overload, register_jitable

from ...kernel_api import NdRange
from ...kernels.decorators import device_func, kernel
from ...runtime.device import Device, devices
from ...types.arrays import USMArrayType
from ...types.elements import element_of

CPU_TILE = 16512
GROUP_SIZE = 128

kept: Callable[[Any], Any] = functools.lru_cache(maxsize=128)
"""For the functions that make plans. A plan that was dropped finds its code in the disk cache."""


def own_kernel(function: Callable) -> Any:
    """One that runs none of the user's code, and so needs no checks."""
    return kernel(function, assume_no_races=True, boundscheck=False, wraparound=False)


def calling_kernel(function: Callable) -> Any:
    """One that may call the user's function, whose indices must be checked."""
    return kernel(function, assume_no_races=True)


helper = device_func


def _is_cpu(device: Device) -> bool:
    return device._driver.info.uses_host_memory


def wants_groups(device: Device) -> bool:
    """Whether neighbouring work-items should read neighbouring elements, as on a GPU."""
    return not _is_cpu(device)


def run(plan: Any, *args: Any) -> Any:
    return plan.run(*args)


@overload(run, strict=False)
def _run(plan: Any, *args: Any) -> Any:
    return plan.instance_class.run


@register_jitable
def tile_count(length: int, tile: int) -> int:
    return (length + tile - 1) // tile


@register_jitable
def groups(tiles: int, size: int) -> NdRange:
    """A work-group for each tile. A CPU's has one item, whose kernel asks only for the group's id,
    so that no compiler makes vectors of items that lie far apart."""
    return NdRange(tiles * size, size)


class _EitherPlan(NamedTuple):
    """Compiled code learns the device only as it runs."""

    gpus: tuple[Device, ...]
    for_gpus: Any
    for_cpus: Any

    def run(self, x: Any, *args: Any) -> Any:
        for gpu in self.gpus:
            if x.device == gpu:
                return run(self.for_gpus, x, *args)
        return run(self.for_cpus, x, *args)


def compiled_plan(x: types.Type, make: Callable[[bool], Any]) -> Any:
    """The plan for an array of this type, as a constant of compiled code.

    `make` is told whether to use work-groups. Their kernels are compiled only where there is a GPU.
    """
    gpus = tuple(filter(wants_groups, devices())) if isinstance(x, USMArrayType) else ()
    return _with_numba_types(_EitherPlan(gpus, make(True), make(False)) if gpus else make(False))


def _with_numba_types(part: Any) -> Any:
    """numba cannot type every dtype of ours."""
    if hasattr(part, "run"):
        return part._make(map(_with_numba_types, part))
    return element_of(part) if isinstance(part, np.dtype) else part


def compiled_form_of(function: Callable) -> Any:
    return overload(function, strict=False, prefer_literal=True)
