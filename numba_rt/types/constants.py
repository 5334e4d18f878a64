"""The type of a value that is compiled into a kernel, and so takes no room in a launch."""

import enum
import struct
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model
from numba.np.numpy_support import as_dtype

from .. import _core

_SETTINGS = (str, np.dtype, type, enum.Enum)


class ConstType(types.Dummy):
    """Among a launch's plain arguments, the type itself stands for the value."""

    def __init__(self, value: Any) -> None:
        self.value, self._key = value, _identity(value)
        super().__init__(f"Const({getattr(value, '__qualname__', None) or repr(value)})")

    @property
    def key(self) -> Hashable:
        return self._key

    @property
    def mangling_args(self) -> tuple:
        return "Const", (self._code,)


register_model(ConstType)(models.OpaqueModel)
_core.register_constants(constant_class=ConstType)


def _identity(value: Any) -> Hashable:
    """Python takes 1, 1.0 and True for equal, and 0.0 and -0.0 too."""
    if isinstance(value, tuple):
        return type(value), *map(_identity, value)
    if isinstance(value, np.generic):
        return value.dtype, value.tobytes()
    if isinstance(value, float | complex):
        return type(value).__name__, struct.pack("dd", value.real, value.imag)
    return type(value) if isinstance(value, enum.Enum) else type(value).__name__, value


class Unset(enum.Enum):
    FIELD = "a field that has not been set"


unset_field = ConstType(Unset.FIELD)


def is_setting(value: object) -> bool:
    """Whether a field with this value is a constant, since no launch can pass it."""
    return isinstance(value, _SETTINGS) and not isinstance(value, int)


def constants_in(value: object) -> Iterator[Any]:
    """A constant, and the members of its tuples."""
    yield value
    if isinstance(value, tuple):
        for member in value:
            yield from constants_in(member)


def constant_of(type_: types.Type) -> ConstType | None:
    """The constant that a value of this type in compiled host code must be, if there is one."""
    match type_:
        case ConstType():
            return type_
        case types.IntegerLiteral() | types.BooleanLiteral() | types.StringLiteral():
            return ConstType(type_.literal_value)
        case types.Omitted():
            return ConstType(type_.value)
        case types.NoneType():
            return ConstType(None)
        case types.Dispatcher():
            return ConstType(type_.dispatcher)
        case types.Function():
            return ConstType(type_.typing_key)
        case types.DType():
            return ConstType(as_dtype(type_.dtype))
        case types.NumberClass():
            return ConstType(as_dtype(type_.instance_type).type)
        case types.BaseAnonymousTuple():
            members = [member for member in map(constant_of, type_) if member]
            is_constant = len(members) == len(type_)
            return ConstType(tuple(m.value for m in members)) if is_constant else None
    return None
