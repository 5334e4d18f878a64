"""Global names whose values differ between work-items."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from numba.core import types


@dataclass(frozen=True, eq=False, repr=False)
class DeviceValue:
    """Device code that names it gets a value of that type, which `emit` makes with a builder."""

    name: str
    _numba_type_: types.Type
    emit: Callable[[Any], Any]

    def __repr__(self) -> str:
        return f"<{self.name}, which only device code can read>"

    def __eq__(self, other: object) -> bool:
        """numba would take a global for a constant, and drop the branch of `if laneid == 0`."""
        return bool(self) if isinstance(other, numbers.Number) else other is self

    __hash__ = object.__hash__

    def __bool__(self) -> NoReturn:
        raise TypeError(f"{self.name} has a value only in device code")
