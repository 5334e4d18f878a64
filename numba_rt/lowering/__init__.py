"""RTContext, and the lowering of compiled host code, which uses it."""

from . import (  # noqa: F401 (they register)
    boxing,
    creation,
    keywords,
    launch,
    local_memory,
    njit_callers,
    parallel,
    ranges,
    releasing,
    tables,
)
