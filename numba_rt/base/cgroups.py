"""What the process's control groups allow it, as in a container or a batch job."""

import functools
import math
from typing import Any

from .late_imports import late_import


@functools.cache
def _limits() -> Any:
    return late_import("proclimits").describe()


def memory_limit() -> float:
    """In bytes; infinite or huge where there is none."""
    return _limits().raw_memory_limit or math.inf


def cpu_quota() -> float:
    """In cores' worth of time; infinite where there is none. A cpuset shows in the affinity."""
    return _limits().raw_cpu_quota or math.inf
