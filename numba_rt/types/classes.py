"""The user's dataclasses and named tuples, which compiled code holds as named tuples.

numba is told nothing about a dataclass. Each has a *tuple class* of ours, with the same fields.
"""

import dataclasses
import functools
import inspect
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

from numba.core import types
from numba.extending import typeof_impl

from .constants import ConstType, Unset, constants_in, unset_field
from .records import as_record_tuple

MISSING = object()


class DataclassTuple(tuple):
    """Made by `tuple.__new__`. numba calls the class to box one, and that gives the dataclass."""

    __slots__ = ()
    dataclass: ClassVar[type]
    _fields: ClassVar[tuple[str, ...]]
    _asdict = None  # by which numba knows a named tuple

    def __new__(cls, *members: object) -> Any:
        instance: object = object.__new__(cls.dataclass)
        for name, member in zip(cls._fields, members, strict=True):
            if member is not Unset.FIELD:
                object.__setattr__(instance, name, member)
        return instance

    @classmethod
    def _make(cls, members: Any) -> Any:
        return tuple.__new__(cls, members)


def is_named_tuple(class_: type) -> bool:
    return issubclass(class_, tuple) and hasattr(class_, "_asdict")


def is_bare_named_tuple(value: Any) -> bool:
    """Whether it is a named tuple's class that adds nothing to its fields."""
    if not isinstance(value, type) or not is_named_tuple(value):
        return False
    added = {name for base in value.__mro__[:-2] for name in vars(base)} - set(vars(_Bare))
    return added <= {*value._fields, "__orig_bases__"}  # type: ignore[attr-defined]


class _Bare(NamedTuple):
    pass


def is_dataclass(class_: type) -> bool:
    """Whether it is one of the user's. An exception, or one that numba was taught, stays that."""
    if not hasattr(class_, "__dataclass_fields__") or issubclass(class_, BaseException):
        return False
    is_ours = class_.__module__.partition(".")[0] in ("numba", "numba_rt")
    is_registered = hasattr(class_, "_numba_type_") or class_ in typeof_impl.registry
    return not is_ours and not is_registered


def is_value_class(value: object) -> bool:
    return isinstance(value, type) and (is_dataclass(value) or is_named_tuple(value))


def tuple_class(class_: Any) -> Any:
    return class_ if is_named_tuple(class_) else _dataclass_tuple(class_)


@functools.cache  # numba keeps the types that name it in any case
def _dataclass_tuple(class_: Any) -> Any:
    names = tuple(field.name for field in dataclasses.fields(class_))
    attributes = {"__slots__": (), "dataclass": class_, "_fields": names}
    return type(class_.__name__, (DataclassTuple,), attributes)


def users_class(class_: Any) -> Any:
    """The inverse of `tuple_class`."""
    return class_.dataclass if issubclass(class_, DataclassTuple) else class_


def class_of(type_: types.Type | None) -> Any:
    """The dataclass or named tuple whose instances have this type, or None."""
    return users_class(type_.instance_class) if isinstance(type_, types.BaseNamedTuple) else None


def held(type_: Any) -> Any:
    """The type of an optional value that is not None."""
    return type_.type if isinstance(type_, types.Optional) else type_


def users_bases(class_: type) -> list[type]:
    """The classes in which an attribute is looked up, without those of Python itself."""
    return [base for base in class_.__mro__ if base.__module__ not in ("builtins", "typing", "abc")]


def is_generated(function: Any) -> bool:
    """Whether `dataclass` or `namedtuple` has given a class this function."""
    home = function.__globals__.get("__name__", "")
    return (
        home in ("collections", "dataclasses", "reprlib")
        or home.startswith("namedtuple_")
        or function.__code__.co_qualname.startswith("__create_fn__")
    )


def member_of(class_: type, name: str, after: type | None = None) -> Any:
    """What the user has written under this name in a class or its bases, or else MISSING."""
    bases = users_bases(class_)
    later = bases[bases.index(after) + 1 :] if after in bases else bases
    member = next((vars(base)[name] for base in later if name in vars(base)), MISSING)
    function = getattr(member, "__func__", member)
    is_field = type(member).__name__ in ("member_descriptor", "_tuplegetter")
    return (
        MISSING if is_field or (inspect.isfunction(function) and is_generated(function)) else member
    )


def is_mutable(class_: Any) -> bool:
    return is_dataclass(class_) and not class_.__dataclass_params__.frozen


def as_tuple(value: Any) -> Any:
    """A dataclass or a single record as a tuple of its fields. Any other value itself."""
    if not is_dataclass(type(value)):
        return as_record_tuple(value)
    class_ = tuple_class(type(value))
    return tuple.__new__(class_, [getattr(value, name, unset_field) for name in class_._fields])


def hiding_attribute(value: object) -> str | None:
    """An attribute of a dataclass that is no field, and that hides one of its class."""
    class_, own = type(value), getattr(value, "__dict__", {})
    if not (others := own.keys() - tuple_class(class_)._fields):
        return None
    hiding = (name for name in others if hasattr(class_, name))
    is_cached = functools.cached_property.__instancecheck__
    return next((name for name in hiding if not is_cached(getattr(class_, name))), None)


def parts_of(type_: types.Type | None) -> Iterator[types.Type]:
    """A type, and those of all the values that it holds, except an array's elements."""
    if type_ is None:
        return
    yield type_
    for member in _members(type_):
        yield from parts_of(member)


def _members(type_: Any) -> list:
    if isinstance(type_, types.Optional):
        return [type_.type]
    if isinstance(type_, types.Pair):
        return [type_.first_type, type_.second_type]
    if isinstance(type_, types.IteratorType):
        return [type_.yield_type]
    return list(type_) if isinstance(type_, types.BaseTuple) else []


def code_in(signature: tuple) -> tuple:
    """The classes and functions that come with some arguments, and that a kernel may run."""
    found: list = []
    for type_ in (part for argument in signature for part in parts_of(argument)):
        for value in constants_in(type_.value) if isinstance(type_, ConstType) else ():
            if isinstance(value, tuple) and type(value) is not tuple:
                found.append(users_class(type(value)))
            elif hasattr(value, "py_func") or is_value_class(value):
                found.append(value)
        found += filter(None, [class_of(type_)])
    return tuple(dict.fromkeys(found))
