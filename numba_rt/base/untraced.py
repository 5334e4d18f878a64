"""Public functions that a function under `torch.compile` may call."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _core

F = TypeVar("F", bound=Callable)


def untraced(function: F) -> F:
    """PyTorch ends its graph at a call of the result, and does not look inside."""

    def call(*args: Any, **kwargs: Any) -> Any:
        return _core.call_untraced(function, args, kwargs)

    # PyTorch counts recompilations for each code object.
    call.__code__ = call.__code__.replace(co_name=function.__name__)
    call._torchdynamo_disable = True  # type: ignore[attr-defined]
    return functools.wraps(function)(call)  # type: ignore[return-value]
