"""What numba's kept results were compiled with.

numba keeps compiled callees and what overloads returned, so an old value lives on in new code
until those are dropped.
"""

import weakref
from typing import Any

from .dependencies import Dependencies
from .extensions import extensions
from .facts import Fact, Same


class CompiledState:
    """The facts that one numba context's kept results rest on."""

    def __init__(self) -> None:
        # For each owner and attribute, its state; None if there may have been several.
        self._states: weakref.WeakKeyDictionary[Any, dict[str | None, tuple | None]] = (
            weakref.WeakKeyDictionary()
        )
        self._is_whole = True

    def note(self, dependencies: Dependencies, *, is_certain: bool = True) -> None:
        for fact in dependencies.facts:
            if fact.owner is not None:
                state = _state(fact) if is_certain and self._agrees(fact) else None
                self._states.setdefault(fact.owner, {})[fact.attribute] = state

    def agrees_with(self, dependencies: Dependencies) -> bool:
        return all(map(self._agrees, dependencies.facts))

    def vouches_for(self, dependencies: Dependencies) -> bool:
        """Whether code that is compiled now is what a new process would compile."""
        return self._is_whole and self.agrees_with(dependencies)

    def clear(self) -> None:
        """The results of the user's functions have been dropped."""
        self._states.clear()
        # An overload of an operator may have gone into results that look like numba's own.
        self._is_whole &= not extensions.of_libraries()

    def _agrees(self, fact: Fact) -> bool:
        states = {} if fact.owner is None else self._states.get(fact.owner, {})
        return fact.attribute not in states or states[fact.attribute] == _state(fact)


def _state(fact: Fact) -> tuple:
    return fact.text, fact.spans, *map(Same, fact.links + fact.unknowns)


device_state = CompiledState()
