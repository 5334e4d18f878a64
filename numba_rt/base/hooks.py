"""How a module calls one that lies above it, without importing it."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """Decorates the declaration of a function, which a higher module gives its body."""

    def __init__(self, declaration: Callable[P, R]) -> None:
        self._function = declaration

    def implement(self, function: Callable[P, R]) -> Callable[P, R]:
        self._function = function
        return function

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._function(*args, **kwargs)
