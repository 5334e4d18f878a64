"""Sequences of named passes. If NUMBA_RT_VERIFY_IR is on, the verifier runs after each."""

from collections.abc import Callable, Iterable
from typing import Concatenate, NamedTuple, ParamSpec

from ..base import settings
from .errors import InvalidIRError
from .model import Function, Module
from .verifier import verify_function, verify_module

_P = ParamSpec("_P")


class Pass(NamedTuple):
    name: str
    run: Callable[[Module], object]
    """It changes the module in place."""


def on_module(
    change: Callable[Concatenate[Module, _P], object], /, *args: _P.args, **kwargs: _P.kwargs
) -> Pass:
    """The pass that calls `change(module, *args, **kwargs)`, and has its name."""
    return Pass(change.__name__, lambda module: change(module, *args, **kwargs))


def on_kernel(
    change: Callable[Concatenate[Function, _P], object], /, *args: _P.args, **kwargs: _P.kwargs
) -> Pass:
    """Likewise, for the module's only function."""
    return Pass(change.__name__, lambda module: change(module.kernel, *args, **kwargs))


def run_passes(module: Module, passes: Iterable[Pass]) -> None:
    for name, run in passes:
        run(module)
        verify_after(name, module)


def verify_after(name: str, changed: Module | Function) -> None:
    """The check of `run_passes`, for a step that has a result and so cannot stand in a list."""
    if not settings.verify_ir():
        return
    try:
        if isinstance(changed, Module):
            verify_module(changed)
        else:
            verify_function(changed)
    except InvalidIRError as error:
        raise InvalidIRError(f"after {name}, {error}") from None
