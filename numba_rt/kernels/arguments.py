"""Launch arguments as users give them, in the plain forms that csrc/python/marshal.c takes."""

import enum
import functools
import inspect
import operator
import weakref
from types import BuiltinFunctionType
from typing import Any

import numpy as np
from numba.core import types
from numba.core.dispatcher import Dispatcher
from numba.np.ufunc.dufunc import DUFunc

from .. import _core
from ..base.dtypes import is_torch_dtype, numpy_dtype
from ..errors import ArgumentError, LaunchError
from ..frontend.diagnostics import is_users
from ..frontend.target.device_function import DeviceFunction, device_clone_of
from ..runtime.array import USMArray
from ..runtime.creation import dtype_problem, view_of
from ..runtime.param import Param
from ..types.classes import as_tuple, hiding_attribute, is_dataclass, is_value_class
from ..types.constants import ConstType, is_setting

TAKEN = "arrays, numbers, records, tuples, dataclasses, functions and None"

_ALWAYS_PLAIN = frozenset([float, bool, type(None), USMArray])
_USUAL_DTYPES = frozenset(map(np.dtype, "?bBhHiIlLfdFD"))
_FUNCTIONS = (Dispatcher, DUFunc, np.ufunc, BuiltinFunctionType)
_CONSTANTS = (bool, int, float, complex, str, type(None), np.dtype, enum.Enum, types.Number)
_first_functions: weakref.WeakValueDictionary[tuple, Any] = weakref.WeakValueDictionary()
_HINTS = {
    list: "make it an array with numpy.array or numba_rt.to_device",
    dict: "put its values in a dataclass or a named tuple",
    set: "make it a sorted array, or a tuple",
    range: "pass its start, stop and step",
    slice: "pass the view that it selects",
}


_constant_type = functools.lru_cache(maxsize=256, typed=True)(
    ConstType
)  # numba's interning is slow


class _Refused(Exception):
    """Its text follows the argument's name."""

    def __init__(self, what: str, member: str = "") -> None:
        self.what, self.member = what, member


def plain_argument(kernel: str, name: str, value: Any, constant: type | None = None) -> object:
    """`constant` is the class in the parameter's `Const` annotation, if it has one."""
    try:
        if constant is None:
            return _plain(value)
        if type(value) in (int, bool, str) and constant in (object, type(value)):
            return _constant_type(value if isinstance(value, bool | str) else _integer(value))
        return ConstType(_constant_as(constant, value))
    except _Refused as refused:
        raise ArgumentError(f"{kernel}: argument '{name}{refused.member}' {refused.what}") from None


def _plain(value: Any) -> object:
    if type(value) in _ALWAYS_PLAIN or (type(value) is np.ndarray and value.dtype in _USUAL_DTYPES):
        return value
    if type(value) is int:
        return _integer(value)
    if isinstance(value, DeviceFunction):
        return _constant_type(value)
    if isinstance(value, tuple) or is_dataclass(type(value)):
        return _with_members(value, _plain_field)
    if isinstance(value, np.ma.MaskedArray):
        raise _Refused(
            "is a masked array, whose mask a kernel cannot see: pass its .data and .mask"
        )
    is_numpy = isinstance(value, np.ndarray | np.generic) and not isinstance(value, str)
    if is_numpy and (problem := dtype_problem(value.dtype)):
        raise _Refused(f"has {problem}")
    if _core.classify(value):
        return value
    if isinstance(value, np.void):
        return as_tuple(value)
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    if isinstance(value, int):
        return _integer(value)
    if isinstance(value, float | complex):
        return float(value) if isinstance(value, float) else complex(value)
    if _is_function(value):
        return ConstType(device_function_of(value))
    try:
        array = view_of(value)
    except LaunchError as error:
        raise _Refused(f"cannot be passed: {error}") from None
    if array is not None:
        return array
    raise _Refused(f"is a {type(value).__name__}, but a kernel takes {TAKEN}{_hint(value)}")


def _hint(value: object) -> str:
    if isinstance(value, (*_CONSTANTS, type)) or is_torch_dtype(value):
        return ": annotate the parameter with numba_rt.Const"
    if is_users(type(value)) and hasattr(value, "__dict__") and not callable(value):
        return ": decorate its class with @dataclasses.dataclass"
    return f": {_HINTS[type(value)]}" if type(value) in _HINTS else ""


def _plain_field(owner: Any, value: Any) -> object:
    """A field has no annotation of ours, so what cannot be passed at run time is a constant."""
    if is_setting(value) and type(owner) is not tuple:
        return ConstType(_constant(value))
    return _plain(value)


def _with_members(value: Any, convert: Any) -> tuple:
    if not isinstance(value, tuple) and (hiding := hiding_attribute(value)):
        raise _Refused(
            "is no field, so a kernel cannot see it: annotate it in the class", f".{hiding}"
        )
    members, converted = as_tuple(value), []
    for position, member in enumerate(members):
        try:
            converted.append(convert(members, member))
        except _Refused as refused:
            fields = getattr(members, "_fields", None)
            step = f".{fields[position]}" if fields else f"[{position}]"
            raise _Refused(refused.what, step + refused.member) from None
    return tuple.__new__(type(members) if hasattr(members, "_fields") else tuple, converted)


def _integer(value: Any) -> int:
    if not -(2**63) <= value < 2**64:
        raise _Refused(f"does not fit in 64 bits: {value}")
    return operator.index(value) + 0


def _is_function(value: object) -> bool:
    return isinstance(value, _FUNCTIONS) or inspect.isfunction(value)


def device_function_of(value: Any) -> Any:
    """What a kernel calls when it is passed a function. Other values stay as they are."""
    if not inspect.isfunction(value) or not is_users(value):
        return device_clone_of(value, DeviceFunction)
    if not (value.__closure__ or value.__defaults__ or value.__kwdefaults__):
        # A lambda in a loop is a new function each time. The first stands for them all.
        first = _first_functions.setdefault(
            (value.__code__, value.__code__.co_filename, id(value.__globals__)), value
        )
        value = first if first.__code__ == value.__code__ and not first.__defaults__ else value
    made = vars(value).get("_numba_rt_function")  # a weak table would keep its globals
    if made is None or made.py_func is not value:
        made = vars(value)["_numba_rt_function"] = DeviceFunction(value)
    return made


def _constant_as(class_: type, value: Any) -> object:
    if isinstance(value, ConstType):
        return value.value
    constant: Any = _constant(value)
    if class_ is float and isinstance(constant, int | np.floating):
        return float(constant)
    if not isinstance(constant, class_) and constant is not None:
        raise _Refused(f"is a {type(value).__name__}, but is annotated Const[{class_.__name__}]")
    return constant


def _constant(value: Any) -> object:
    if isinstance(value, enum.Enum | bool):
        return value
    if isinstance(value, np.bool_ | np.str_ | np.float64 | np.complex128):
        return value.item()
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return _integer(int(value))
    if is_torch_dtype(value):
        return numpy_dtype(value)
    if isinstance(value, _CONSTANTS) or is_value_class(value):
        return value
    if isinstance(value, np.generic) and not isinstance(value, np.void):
        return _plain(value)
    if isinstance(value, type) and issubclass(value, np.generic | int | float | complex):
        return value
    if isinstance(value, tuple | list) or is_dataclass(type(value)):
        return _with_members(tuple(value) if isinstance(value, list) else value, _constant_field)
    if _is_function(value):
        return device_function_of(value)
    if isinstance(value, Param):
        raise _Refused("is a Const, so it cannot be a Param: record one executable for each value")
    raise _Refused(
        f"is a {type(value).__name__}, but a Const is a number, a string, a dtype, a function, "
        "None, or a tuple or dataclass of those"
    )


def _constant_field(owner: Any, value: Any) -> object:
    return value if isinstance(value, ConstType) else _constant(value)
