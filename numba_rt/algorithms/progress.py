"""A progress bar for long work, where there is a terminal to show it on."""

import sys
import time
from collections.abc import Iterator

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.1
_WIDTH = 30


def counting(title: str, total: int, *, shown: bool | None) -> Iterator[int]:
    """`range(total)`. With `shown` None the bar comes on a terminal, once the work has lasted."""
    start = time.monotonic()
    wanted = bool(sys.stderr and sys.stderr.isatty()) if shown is None else shown
    due, is_drawn = start + (0 if shown else _QUIET_SECONDS), False
    try:
        for done in range(total):
            if wanted and time.monotonic() >= due:
                _draw(title, done, total, time.monotonic() - start)
                due, is_drawn = time.monotonic() + _REDRAW_SECONDS, True
            yield done
        if is_drawn:
            _draw(title, total, total, time.monotonic() - start)
    finally:
        if is_drawn:
            print(file=sys.stderr)


def _draw(title: str, done: int, total: int, seconds: float) -> None:
    bar = "#" * (_WIDTH * done // total)
    line = f"\r{title} [{bar:<{_WIDTH}}] {done}/{total} tiles, {seconds:.0f} s"
    print(line, end="", file=sys.stderr, flush=True)
