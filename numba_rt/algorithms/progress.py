"""When long work shows a progress bar. tqdm draws it."""

import contextlib
import functools
import sys
from collections.abc import Iterable

from ..base.late_imports import late_import

_QUIET_SECONDS = 1.0


def counting(
    title: str, total: int, *, unit: str, shown: bool | None
) -> contextlib.AbstractContextManager[Iterable[int]]:
    """`range(total)`. With `shown` None the bar comes on a terminal, once the work has lasted."""
    if not sys.stderr or not (sys.stderr.isatty() if shown is None else shown):
        return contextlib.nullcontext(range(total))
    delay = 0 if shown else _QUIET_SECONDS
    return _bar_class()(range(total), desc=title, unit=unit, delay=delay, miniters=1)


@functools.cache
def _bar_class() -> type:
    """A plain tqdm would leave a thread running, and fix multiprocessing's start method."""
    tqdm = late_import("tqdm.std")
    members = {"monitor_interval": 0, "_lock": tqdm.TqdmDefaultWriteLock.th_lock}
    return type("Bar", (tqdm.tqdm,), members)
