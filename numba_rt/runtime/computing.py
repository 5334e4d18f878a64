"""What a USMArray says when Python code asks it to compute."""

from collections.abc import Callable, MutableSequence
from typing import Any, NoReturn, TypeVar

import numpy as np

NUMPY_ATTRIBUTES = frozenset(name for name in dir(np.ndarray) if not name.startswith("_"))

_BINARY = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "matmul": "@",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "divmod": "divmod",
    "pow": "**",
    "lshift": "<<",
    "rshift": ">>",
    "and": "&",
    "or": "|",
    "xor": "^",
}
_ORDERINGS = {"lt": ("<", "gt"), "le": ("<=", "ge"), "gt": (">", "lt"), "ge": (">=", "le")}
_UNARY = {"neg": "-", "pos": "+", "invert": "~", "abs": "abs", "round": "round"}

_Class = TypeVar("_Class", bound=type)


def no_computing(what: str) -> str:
    return (
        f"a USMArray has no {what}, since it only holds data: "
        "use to_numpy(), a kernel, a @dpjit function or dpnp"
    )


def _refusing(symbol: str) -> Callable[..., NoReturn]:
    def refuse(*operands: object) -> NoReturn:
        raise TypeError(no_computing(f"'{symbol}'"))

    return refuse


def _deferring(symbol: str, reflection: str) -> Callable[..., Any]:
    """The other operand has its turn first, as it would if this operator were missing."""

    def defer(self: object, other: object, modulus: object = None) -> Any:
        theirs = getattr(type(other), reflection, None)
        if theirs and modulus is None and not isinstance(other, type(self)):
            result = theirs(other, self)
            if result is not NotImplemented:
                return result
        return _refusing(symbol)()

    return defer


def _added_to(self: object, other: object) -> Any:
    """`a_list += array` asks the array before it extends the list."""
    return NotImplemented if isinstance(other, MutableSequence) else _refusing("+")()


def refusing_operators(cls: _Class) -> _Class:
    """Gives a class operators that fail with advice wherever Python's own would fail."""
    methods: dict[str, Callable[..., Any]] = {n: _refusing(s) for n, s in _UNARY.items()}
    for name, symbol in _BINARY.items():
        methods |= {name: _deferring(symbol, f"__r{name}__"), f"r{name}": _refusing(symbol)}
    for name, (symbol, reflection) in _ORDERINGS.items():
        methods[name] = _deferring(symbol, f"__{reflection}__")
    for name, method in (methods | {"radd": _added_to}).items():
        setattr(cls, f"__{name}__", method)
    return cls
