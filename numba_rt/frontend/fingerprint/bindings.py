"""The values that a function's names have at one moment, and a quick test that they still do."""

import builtins
import functools
from collections import defaultdict
from types import CellType, FunctionType
from typing import Any

import numpy as np
from numba import objmode

from ... import _core
from .array_snapshots import MAX_WATCHED_BYTES
from .dependencies import Dependencies
from .extensions import UNBOUND, extensions
from .facts import Binding, Same, value_now


class Bindings(Dependencies):
    """Of a function that only ever runs as Python, as under `objmode`, it has the identity."""

    def __init__(self, *roots: object, enters_kernels: bool = True) -> None:
        super().__init__(*roots, enters_kernels=enters_kernels)
        self._interpreted = self._never_compiled(roots)
        if self._interpreted:
            super().__init__(*roots, enters_kernels=enters_kernels, skipped=self._interpreted)

    def _never_compiled(self, roots: tuple) -> list:
        compiled = {id(function) for function in (*roots, *self.compiled)}
        functions = [owner for owner in self.owners if isinstance(owner, FunctionType)]
        plain = [f for f in functions if id(f) not in compiled and not extensions.of(f)]
        if not plain:
            return []
        run_in_typing = set(map(id, Dependencies(self.implementations).owners))
        helpers = self._named_outside_objmode([f for f in functions if f not in plain])
        return [f for f in plain if id(f) not in run_in_typing and id(f) not in helpers]

    def _named_outside_objmode(self, callers: list) -> set[int]:
        """The ids of what compiled functions name, in turn. `@dpjit` compiles undecorated ones."""
        links: dict[int, list] = defaultdict(list)
        for fact in self.facts:
            links[id(fact.owner)] += fact.links
        found: set[int] = set()
        while callers:
            if not isinstance(owner := callers.pop(), FunctionType) or not uses_objmode(owner):
                callers += [named for named in links[id(owner)] if id(named) not in found]
                found.update(map(id, links[id(owner)]))
        return found

    @functools.cached_property
    def key(self) -> tuple:
        """Equal for two moments of this process if code from one serves at the other."""
        unknowns = [unknown for fact in self.facts for unknown in fact.unknowns]
        interpreted = [f for f in self._interpreted if id(f) in self._numbers]
        return self.digest(), *map(Same, [*unknowns, *interpreted, *self.exception_classes()])

    def watched_arrays(self) -> list:
        small = (a for a in self.arrays if a.nbytes <= MAX_WATCHED_BYTES and not a.dtype.hasobject)
        return list({id(array): array for array in small}.values())

    def watched_names(self) -> list[Binding]:
        """Without those that an extension binds as it runs, which each compilation would change."""
        own = Dependencies(self.implementations).assigned if self.implementations else set()
        return [b for place, b in self.bindings.items() if place not in own]


def uses_objmode(function: FunctionType) -> bool:
    names = function.__code__.co_names
    return "objmode" in names or any(function.__globals__.get(name) is objmode for name in names)


def state_of(array: np.ndarray) -> tuple:
    """As csrc/python/watch.c reads it."""
    shape = np.array([array.ndim, *array.shape], np.intp)
    return array.dtype, shape.tobytes() + array.tobytes("A")


def is_deleted(binding: Binding) -> bool:
    """Whether its name has lost its value, and uncovered no other."""
    uncovers = isinstance(binding.holder, dict) and binding.name in vars(builtins)
    return binding.value is not UNBOUND and value_now(binding) is UNBOUND and not uncovers


class Watcher:
    """Its `watch` holds until a name is bound to another object, or a small array changes."""

    def __init__(self, bindings: Bindings) -> None:
        self._names = bindings.watched_names()
        self._arrays = tuple((array, *state_of(array)) for array in bindings.watched_arrays())
        self._functions = [  # IPython's autoreload replaces these two
            (function, part)
            for function in bindings.owners
            if isinstance(function, FunctionType)
            for part in (function.__code__, function.__defaults__)
        ]
        self._has_lost_names = self._is_expired = False
        self.watch = self._new_watch()

    def expire(self) -> None:
        self._is_expired = True
        self.watch.expire()

    def outlives_deletions(self) -> bool:
        """Whether names have been deleted and nothing else has changed. `watch` then holds."""
        if not self._is_expired and any(map(is_deleted, self._names)):
            self._names = [b._replace(value=UNBOUND) if is_deleted(b) else b for b in self._names]
            self.watch.expire()
            self.watch, self._has_lost_names = self._new_watch(), True
        return self._has_lost_names and self.watch.holds()

    def _new_watch(self) -> _core.Watch:
        pairs: list[tuple[Any, Any]] = []
        scopes = defaultdict(list)
        for binding in self._names:
            if isinstance(binding.holder, dict):
                scopes[id(binding.holder)].append(binding)
            elif isinstance(binding.holder, CellType):
                pairs.append((binding.holder, binding.value))
            else:
                slot = getattr(type(binding.holder), binding.name)
                pairs.append(((binding.holder, slot), binding.value))
        pairs += [(s[0].holder, tuple((b.name, b.value) for b in s)) for s in scopes.values()]
        return _core.Watch((*pairs, *self._functions), self._arrays)
