"""RTContext, and all that works in compiled host code.

| to | see |
|---|---|
| call the C runtime | `context`, `c_calls` |
| use arrays | `arrays`, `iteration`, `creation`, `copying`, `boxing` |
| use queues and ranges | `handles`, `ranges` |
| launch a kernel | `call_kernel`, `launch_arguments`, `launch_sites`, `event_lists` |
| release memory after a failure | `release_pass`, `unwinding`, `generators`, `parallel_failures` |
| run no outdated code | `cache_guards`, `following_dispatcher`, `helper_clones`, `njit_callers` |
"""

from . import (  # noqa: F401 (they register)
    boxing,
    call_kernel,
    copying,
    creation,
    halves,
    iteration,
    keywords_in_try,
    local_memory,
    njit_callers,
    parallel_analyses,
    ranges,
    release_pass,
)
