"""The pieces of state that a function's code depends on."""

import dataclasses
import weakref
from collections.abc import Callable
from types import CellType
from typing import Any, NamedTuple

from .extensions import UNBOUND, cell_value


class Span(NamedTuple):
    """The lines that a piece of code is written on."""

    filename: str
    first: int
    line_count: int


@dataclasses.dataclass
class Fact:
    """The present state of a function, class or module, or of one of its attributes."""

    owner: Any
    attribute: str | None
    text: str = ""
    links: list = dataclasses.field(default_factory=list)
    """The functions, classes and modules that `text` shows as `@`, each with facts of its own."""
    unknowns: list = dataclasses.field(default_factory=list)
    """The objects that `text` shows as `?`."""
    spans: list[Span] = dataclasses.field(default_factory=list)
    """Where the code in `text` is written, which that does not tell."""


class Binding(NamedTuple):
    """A place that code reads, and what was there."""

    holder: Any
    """A dict, a cell, or an object with slots."""
    name: str
    value: object

    @property
    def place(self) -> tuple[int, str]:
        return id(self.holder), self.name


def value_now(binding: Binding) -> object:
    if isinstance(binding.holder, dict):
        return binding.holder.get(binding.name, UNBOUND)
    if isinstance(binding.holder, CellType):
        return cell_value(binding.holder)
    return getattr(binding.holder, binding.name, UNBOUND)


class Same:
    """Stands for an object's identity, and where it can, does not keep the object alive."""

    def __init__(self, value: object) -> None:
        self._id = id(value)
        self._get: Callable[[], object]
        try:
            self._get = weakref.ref(value)
        except TypeError:
            self._get = lambda: value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and self._id == other._id and self._get() is other._get()

    def __hash__(self) -> int:
        return self._id
