"""RTContext, and all that works in compiled host code, which uses it."""

from . import (  # noqa: F401 (they register)
    boxing,
    call_kernel,
    copying,
    creation,
    keywords_in_try,
    local_memory,
    njit_callers,
    parallel_analyses,
    ranges,
    release_pass,
)
