"""Turns each tile's counts into the places at which it starts to write."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..._core import call_kernel
from ...kernel_api import plus
from .folding import Output
from .folding_gpu import gpu_plan
from .functions import operation_of
from .plans import groups, own_kernel, run


class _SumsByOneItem(NamedTuple):
    """A CPU has few tiles."""

    sum_counts: Any

    def run(self, counts: Any) -> None:
        call_kernel(self.sum_counts, groups(1, 1), counts)


class _SumsByGroups(NamedTuple):
    scan: Any

    def run(self, counts: Any) -> None:
        run(self.scan, counts, (0, len(counts)), 0, False, counts)


@functools.cache
def starts_plan(in_groups: bool) -> Any:
    """It replaces each int64 count by the sum of those before it."""
    if in_groups:
        operation = operation_of("scan", plus, np.dtype(np.int64), None)
        return _SumsByGroups(gpu_plan(operation, Output.EXCLUSIVE))

    @own_kernel
    def sum_counts(item: Any, counts: Any) -> None:
        total = 0
        for i in range(len(counts)):
            counts[i], total = total, total + counts[i]

    return _SumsByOneItem(sum_counts)
