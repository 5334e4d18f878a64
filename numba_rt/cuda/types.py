"""numba's types, which the package numba-cuda offers under this name too."""

from typing import Any

from numba.core import types as _types
from numba.core.types import *  # noqa: F403

__all__ = _types.__all__


def __getattr__(name: str) -> Any:
    if name.startswith("__"):  # with `__path__`, numba's modules would be imported a second time
        raise AttributeError(name)
    return getattr(_types, name)
