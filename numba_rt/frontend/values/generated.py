"""What `dataclasses` and `namedtuple` would generate for a class, as functions that compile."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError

from ...types.classes import is_dataclass, is_generated, member_of, tuple_class
from ...types.constants import Unset
from ..fingerprint.facts import Same
from .operations import Pack

Compile = Callable[[Any], Any]
"""Gives the dispatcher of a Python function, and any other value itself."""

_functions: dict[tuple, Callable] = {}


def function_of(name: str, parameters: Sequence[str], lines: Sequence[str], **names: Any) -> Any:
    """It counts as the user's, and so follows the same rules."""
    body = "".join(f"    {line}\n" for line in lines)
    source = f"def generated({', '.join(parameters)}):\n{body}"
    if (key := (name, source, *map(Same, names.values()))) not in _functions:
        scope = {"__name__": "__main__", **names}
        exec(compile(source, f"<{name}>", "exec"), scope)
        function = _functions[key] = scope["generated"]
        function.__name__ = function.__qualname__ = name
    return _functions[key]


_pack = functools.cache(lambda class_: Pack(tuple_class(class_)))


def _positional(count: int) -> list[str]:
    return [f"_argument{position}" for position in range(count)]


def constructor(class_: Any, count: int, keywords: Sequence[str], compiled: Compile) -> Callable:
    """For calls with so many positional arguments and these keywords."""
    name, parameters = class_.__name__, [*_positional(count), *keywords]
    for special in ("__new__", "__setattr__", "__getattribute__"):
        if inspect.isfunction(method := getattr(class_, special)) and not is_generated(method):
            raise TypingError(
                f"{name} has its own {special}, so a kernel cannot make one: use a class method"
            )
    maker = class_.__init__ if is_dataclass(class_) else class_.__new__
    is_own = not is_generated(maker)
    given = {} if is_own else _bound(name, maker, count, keywords)
    names: dict[str, Any] = {"_pack": _pack(class_)}

    def initial(field: str) -> str:
        if field in given:
            return given[field]
        value, is_called = _default(class_, field, None if is_own else maker)
        names[label := f"_default{len(names)}"] = compiled(value) if is_called else value
        return label + "()" * is_called

    lines = [f"_self = _pack({', '.join(map(initial, tuple_class(class_)._fields))})"]
    if is_own:
        passed = [*_positional(count), *(f"{keyword}={keyword}" for keyword in keywords)]
        lines.append(f"_self.__init__({', '.join(passed)})")
    elif "__post_init__" in maker.__code__.co_names:
        lines.append(f"_self.__post_init__({', '.join(map(initial, _init_only(class_)))})")
    return function_of(name, parameters, [*lines, "return _self"], **names)


def _bound(name: str, maker: Callable, count: int, keywords: Sequence[str]) -> dict[str, str]:
    try:
        bound = inspect.signature(maker).bind(None, *_positional(count), **{k: k for k in keywords})
    except TypeError as error:
        raise TypingError(f"{name}(): {error}") from None
    return dict(list(bound.arguments.items())[1:])


def _default(class_: Any, name: str, maker: Callable | None) -> tuple[object, bool]:
    """A field's first value, or else the function that gives it. `maker` is a generated one."""
    field: Any = getattr(class_, "__dataclass_fields__", {}).get(name)
    if inspect.isdatadescriptor(member_of(class_, name)):
        raise TypingError(f"the field '{name}' of {class_.__name__} is a property too: rename one")
    if field and maker and field.default_factory is not dataclasses.MISSING:
        return field.default_factory, True
    if maker and (parameter := inspect.signature(maker).parameters.get(name)):
        return parameter.default, False
    return Unset.FIELD if field.default is dataclasses.MISSING else field.default, False


def _init_only(class_: Any) -> list[str]:
    """The names of its `InitVar`s."""
    fields, parameters = tuple_class(class_)._fields, inspect.signature(class_.__init__).parameters
    return [n for n in class_.__dataclass_fields__ if n in parameters and n not in fields]


def replacement(class_: Any, keywords: Sequence[str]) -> Callable:
    """`dataclasses.replace`, or a named tuple's `_replace`."""
    if is_dataclass(class_):
        names = [field.name for field in dataclasses.fields(class_) if field.init]
        passed = [f"{name}=_self.{name}" for name in names if name not in keywords]
        passed, maker = passed + [f"{keyword}={keyword}" for keyword in keywords], class_
    else:
        if unknown := [keyword for keyword in keywords if keyword not in class_._fields]:
            raise TypingError(f"{class_.__name__} has no field '{unknown[0]}'")
        passed = [name if name in keywords else f"_self.{name}" for name in class_._fields]
        maker = _pack(class_)
    lines = [f"return _make({', '.join(passed)})"]
    return function_of(f"{class_.__name__}.replace", ["_self", *keywords], lines, _make=maker)


def comparison(class_: Any, symbol: str) -> Callable:
    """Of two instances, field by field, as tuples compare."""
    if is_dataclass(class_):
        names = [field.name for field in dataclasses.fields(class_) if field.compare]
    else:
        names = class_._fields
    lines = [
        f"if not a.{name} == b.{name}: return "
        + ("False" if symbol == "==" else f"a.{name} {symbol} b.{name}")
        for name in names
    ]
    return function_of(f"{class_.__name__} {symbol}", "ab", [*lines, f"return {'=' in symbol}"])


def expression(text: str, parameters: str = "a") -> Callable:
    return function_of(text, parameters, [f"return {text}"])


def record_store(target: types.Type, values: types.BaseTuple) -> Callable:
    """Takes a record, or an array of them, and a tuple with a member for each field."""
    if isinstance(target, types.Array):
        lines = ["for index in np.ndindex(records.shape): records[index] = values"]
        return function_of("records", ["records", "values"], lines, np=np)
    if len(values) != len(target):
        raise TypingError(
            f"a tuple of {len(values)} cannot be assigned to a record with {len(target)} fields"
        )
    lines = []
    for position, name in enumerate(getattr(target, "order", target.fields)):
        whole = "[:]" * isinstance(target.typeof(name), types.Array)
        lines.append(f"record[{name!r}]{whole} = values[{position}]")
    return function_of("record", ["record", "values"], lines or ["pass"])
