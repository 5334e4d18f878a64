"""The values that a function's names have at one moment, and a quick test that they still do."""

import functools
from collections import defaultdict
from types import FunctionType
from typing import Any

from .. import _core
from .captures import Binding, Captures, Same

# Larger arrays would take a launch microseconds to compare.
_MAX_WATCHED_BYTES = 64 << 10


class Bindings(Captures):
    @functools.cached_property
    def key(self) -> tuple:
        """Equal for two moments of this process if code from one serves at the other."""
        unknowns = [unknown for fact in self.facts for unknown in fact.unknowns]
        return self.digest(), *map(Same, [*unknowns, *self.exception_classes()])

    def watched_arrays(self) -> list:
        small = (a for a in self.arrays if a.nbytes <= _MAX_WATCHED_BYTES and not a.dtype.hasobject)
        return list({id(array): array for array in small}.values())

    def watched_names(self) -> list[Binding]:
        """Without those that an extension binds as it runs, which each compilation would change."""
        own = Captures(self.implementations).assigned if self.implementations else set()
        return [b for place, b in self.bindings.items() if place not in own]

    def new_watch(self) -> _core.Watch:
        """It holds until a name is bound to another object, or a small array's contents change."""
        pairs: list[tuple[Any, Any]] = []
        scopes = defaultdict(list)
        for binding in self.watched_names():
            if isinstance(binding.holder, dict):
                scopes[id(binding.holder)].append(binding)
            else:
                pairs.append((binding.holder, binding.value))
        pairs += [(s[0].holder, tuple((b.name, b.value) for b in s)) for s in scopes.values()]
        for function in self.owners:  # IPython's autoreload replaces these two
            if isinstance(function, FunctionType):
                pairs += [(function, function.__code__), (function, function.__defaults__)]
        arrays = tuple((array, array.tobytes("A")) for array in self.watched_arrays())
        return _core.Watch(tuple(pairs), arrays)
