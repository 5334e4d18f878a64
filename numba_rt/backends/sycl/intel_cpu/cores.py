"""Keeps Intel's CPU driver to this rank's share of the node's cores.

The driver pins a thread to each core that the process may use as it starts. A limit on its threads
is not enough: every rank's would be pinned to the same first few cores.
"""

import os
from collections.abc import Callable

from ....base import ranks


def start_on_own_share(start: Callable[[], object]) -> None:
    """Calls `start` as if the launcher had bound this rank, unless there is no need."""
    share = ranks.share_of_cores()
    if share == os.sched_getaffinity(0):
        return
    os.environ.setdefault("DPCPP_CPU_NUM_CUS", str(len(share)))  # one core would get two threads
    # The driver asks about the calling thread and about the main one.
    before = {thread: os.sched_getaffinity(thread) for thread in (0, os.getpid())}
    try:
        for thread in before:
            os.sched_setaffinity(thread, share)
        start()
    finally:
        for thread, cores in before.items():
            os.sched_setaffinity(thread, cores)
