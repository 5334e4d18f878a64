"""The types of operators and calls that compute with whole arrays.

`builtins.arrays` registers a *typer* for each. It has the parameters of NumPy's function, gets an
`Operand` for each argument that is not None, and gives an `Operation`, or None to leave the call
to numba. `fusion` then joins the operations of a statement.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing import templates

from .redirects import Operand


@dataclass(frozen=True, eq=False)
class Operation:
    result: types.Type
    build: Callable[..., Any]
    """Takes a `Code`, the values of `plain` and the `Elements` of `read`. It gives the result's
    `Elements`, or if the operation is not `is_lazy`, the result."""
    read: Sequence[Operand] = ()
    """The operands of which only the elements matter, so that they need not be in memory."""
    plain: Sequence[Operand] = ()
    is_lazy: bool = True
    writes: bool = False

    @property
    def can_be_fused(self) -> bool:
        return self.is_lazy and isinstance(self.result, types.Array)


class ArraySignature(templates.Signature):
    __slots__ = ("operation",)

    def __init__(self, operation: Operation, args: tuple) -> None:
        super().__init__(operation.result, args, None)
        self.operation = operation


Typer = Callable[..., Operation | None]

_typers: dict[object, Typer] = {}


def array_operation(*keys: object) -> Callable[[Typer], Typer]:
    """A key is a function, an operator, or the name of a method of arrays."""

    def register(typer: Typer) -> Typer:
        _typers.update(dict.fromkeys(keys, typer))
        return typer

    return register


def _key_of(function: Any) -> object:
    key = getattr(function, "typing_key", function)
    if not isinstance(function, types.BoundFunction):
        return None if isinstance(key, str) else key
    name = key[-1] if isinstance(key, tuple) else str(key).rpartition(".")[2]
    return name if isinstance(function.this, types.Array) else None


def array_signature(function: Any, args: tuple, kws: dict) -> ArraySignature | None:
    key = _key_of(function)
    if (typer := _typers.get(key)) is None:
        return None
    this = [function.this] if isinstance(function, types.BoundFunction) else []
    given = [*this, *args, *kws.values()]
    operands = [None if t == types.none else Operand(n, t) for n, t in enumerate(given)]
    count = len(given) - len(kws)
    keywords = dict(zip(kws, operands[count:], strict=True))
    parameters = inspect.signature(typer)
    try:
        bound = parameters.bind(*operands[:count], **keywords)
    except TypeError as error:
        if inspect.isbuiltin(key) and key.__module__ == "builtins":  # as max(a, b) is
            return None
        name = getattr(key, "__name__", key)
        unknown = sorted(kws.keys() - parameters.parameters.keys())
        cause = f"{name} does not take {unknown[0]}=" if unknown else f"{name}(): {error}"
        raise TypingError(f"in a kernel, {cause}") from None
    operation = typer(*bound.args, **bound.kwargs)
    return ArraySignature(operation, tuple(args)) if operation else None


@functools.cache
def _template(key: object) -> type:
    """Only `array_signature` can type a call of it."""
    members = {
        "key": staticmethod(key) if callable(key) else key,
        "generic": lambda self, args, kws: None,
    }
    return type("ArrayOperation", (templates.AbstractTemplate,), members)


def function_unknown_to_numba(value: object) -> types.Function | None:
    if not any(value is key for key in _typers) or isinstance(value, str):
        return None
    return types.Function(_template(value))


def attribute_unknown_to_numba(owner: types.Type, name: str) -> types.Type | None:
    if isinstance(owner, types.Module):
        return function_unknown_to_numba(getattr(owner.pymod, name, None))
    if not isinstance(owner, types.Array) or name not in _typers:
        return None
    return types.BoundFunction(_template((types.Array, name)), owner)
