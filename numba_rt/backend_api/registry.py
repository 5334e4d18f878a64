"""Finding back ends: those that have registered, and those that packages declare."""

import warnings
from collections.abc import Callable
from importlib import metadata
from typing import Any

from ..base import interrupts, late_imports
from .backend import Backend
from .interop import Interop

ENTRY_POINT_GROUP = "numba_rt.backends"

_backends: tuple[Backend, ...] = ()
_failures: list[str] = []
_is_searching = _has_searched = False


def register(backend: Backend) -> None:
    """Add a back end that no installed package declares. Its name must be new."""
    global _backends
    if not isinstance(backend, Backend):
        raise TypeError(f"expected an instance of Backend, not {backend!r}")
    with late_imports.lock:
        if any(known.name == backend.name and known is not backend for known in _backends):
            raise ValueError(f"there is a back end called {backend.name!r} already")
        _backends += (backend,) * (backend not in _backends)


def backends() -> tuple[Backend, ...]:
    """All back ends. The first is the host, which is the home of NumPy arrays."""
    if not _has_searched:
        _search()
    return _backends


def unavailable_reasons() -> list[str]:
    """A sentence for each back end that lacks a device, or could not be loaded."""
    return [*filter(None, (backend.unavailable_reason() for backend in backends())), *_failures]


def _search() -> None:
    """Not at import, since a back end's module may import numba_rt."""
    global _is_searching, _has_searched
    with interrupts.held(), late_imports.lock:
        if _is_searching:
            return
        _is_searching = True
        for entry in metadata.entry_points(group=ENTRY_POINT_GROUP):
            if all(known.name != entry.name for known in _backends):
                _load(entry)
        _has_searched = True
    for failure in _failures:
        warnings.warn(failure, RuntimeWarning, stacklevel=1)


def _load(entry: metadata.EntryPoint) -> None:
    try:
        register(entry.load())
    except Exception as error:  # one broken package must not take the other devices with it
        _failures.append(
            f"The back end {entry.name!r} ({entry.value}) cannot be loaded: "
            f"{type(error).__name__}: {error}"
        )


def first_answer(ask: Callable[[Backend], Any]) -> Any:
    """The first result of `ask` that is not None, over all back ends."""
    return next((answer for answer in map(ask, backends()) if answer is not None), None)


def interop_answer(ask: Callable[[Interop], Any]) -> Any:
    """Likewise, over their interops."""
    return first_answer(lambda backend: backend.interop and ask(backend.interop))
