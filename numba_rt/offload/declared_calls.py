"""Calls from Python of a dpjit function that was given signatures.

numba converts the arguments to the declared types in silence, even if an integer does not fit.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.core import types

from .numpy_scalars import PYTHON_NUMBERS, Marked, MarkedType


def _parts(type_: types.Type) -> Iterator[types.Type]:
    type_ = type_.type if isinstance(type_, types.Optional) else type_
    if isinstance(type_, types.BaseTuple):
        yield from (part for member in type_ for part in _parts(member))
    else:
        yield type_


class DeclaredCalls:
    """`variant` makes a function that has only a given signature."""

    def __init__(self, function: Any, variant: Callable[[Any], Callable]) -> None:
        self._function, self._variant = function, variant
        self._chosen: dict[tuple, Any] = {}
        self._variants: dict[Any, Callable] = {}
        parts = (part for args in function.signatures for arg in args for part in _parts(arg))
        integers = [types.int64, *(part for part in parts if isinstance(part, types.Integer))]
        self._low, self._high = max(t.minval for t in integers), min(t.maxval for t in integers)

    def needs_care(self, value: object) -> bool:
        if isinstance(value, int):
            return not self._low <= value <= self._high
        return isinstance(value, np.generic | tuple)

    def call(self, plainly: Callable, args: tuple, kwargs: dict) -> Any:
        """`plainly` is numba's own way to call the function."""
        signature = self._signature_for(args, kwargs)
        if signature is None:
            return plainly(*args, **kwargs)  # which says what is wrong
        bound = self._function._compiler.pysig.bind(*args, **kwargs)
        declared = dict(zip(bound.signature.parameters, signature.args, strict=True))
        for name, value in bound.arguments.items():
            bound.arguments[name], declared[name] = self._converted(name, value, declared[name])
        wanted = signature.return_type(*declared.values())
        if wanted.args == signature.args:
            return plainly(*args, **kwargs)
        if wanted not in self._variants:
            self._variants[wanted] = self._variant(wanted)
        return self._variants[wanted](*bound.args, **bound.kwargs)

    def _signature_for(self, args: tuple, kwargs: dict) -> Any:
        function = self._function
        given = tuple(map(function.typeof_pyval, args))
        named = {name: function.typeof_pyval(value) for name, value in kwargs.items()}
        key = given, *named.items()
        if key not in self._chosen:
            self._chosen[key] = function._type.get_call_type(function.typingctx, given, named)
        return self._chosen[key]

    def _converted(self, name: str, value: Any, type_: types.Type) -> tuple[Any, types.Type]:
        """An argument and its declared type, with marks if it has NumPy scalars."""
        if isinstance(value, tuple) and isinstance(type_, types.BaseTuple):
            pairs = [self._converted(name, *pair) for pair in zip(value, type_, strict=True)]
            class_ = getattr(type_, "instance_class", None)
            marked = types.BaseTuple.from_types([member for _, member in pairs], class_)
            return tuple.__new__(type(value), (member for member, _ in pairs)), marked
        held = type_.type if isinstance(type_, types.Optional) else type_
        is_integer = isinstance(value, int) and isinstance(held, types.Integer)
        if is_integer and not held.minval <= value <= held.maxval:
            raise OverflowError(
                f"{self._function.__name__}: argument '{name}' is {value}, "
                f"which is out of bounds for {held}"
            )
        if isinstance(value, np.generic) and type_ in PYTHON_NUMBERS:
            return Marked(value, MarkedType(type_)), MarkedType(type_)
        return value, type_
