"""Turns the race checker on."""

import contextlib
from collections.abc import Iterator
from typing import Any

from numba.core.compiler_lock import global_compiler_lock

from ... import _core
from ...base import settings


@contextlib.contextmanager
def check_races() -> Iterator[None]:
    """Within the block, each launch of any thread is checked, and may raise `RaceError`.

    A checked launch runs on the host, wherever its arrays are, and has finished when its call
    returns. Blocks may be nested. As `@check_races()` it checks a whole function.
    """
    _core.count_race_checks(1)
    try:
        yield
    finally:
        _core.count_race_checks(-1)


def _check_launch(*launch: Any) -> None:
    with global_compiler_lock:  # which a fork waits for
        from .checking import check_launch

    check_launch(*launch)


_core.register_races(check_launch=_check_launch)
_core.count_race_checks(settings.check_races())
