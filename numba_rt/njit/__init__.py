"""RTContext, and all that works in compiled host code, which uses it."""

from . import (  # noqa: F401 (they register)
    boxing,
    copying,
    creation,
    keywords,
    launch,
    local_memory,
    njit_callers,
    parallel,
    ranges,
    releasing,
)
