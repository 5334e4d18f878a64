"""The parts of a dataclass or a named tuple's class that a kernel's code can depend on."""

import dataclasses
import gc
from types import FunctionType
from typing import Any

from ...types.classes import is_generated, users_bases

_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor divmod".split()
_OTHERS = """
    lt le eq ne ge gt neg pos invert abs len bool int float complex round floor ceil trunc
    getitem setitem contains call init post_init
"""
CALLED_METHODS = frozenset(
    f"__{name}__"
    for name in (*(side + name for side in ("", "r", "i") for name in _OPERATORS), *_OTHERS.split())
)
"""Those that code may call without naming them."""
REFUSED_METHODS = frozenset(
    f"__{name}__" for name in "new iter setattr getattribute repr str format".split()
)
"""It matters only whether a class has them."""


def namespaces(class_: type) -> list[dict]:
    """The dicts themselves, which can be watched, where `vars` gives proxies."""
    return [gc.get_referents(vars(base))[0] for base in users_bases(class_)]


def parts_of_member(member: Any) -> tuple:
    """Its kind, and the functions or the value that it has."""
    if isinstance(member, property):
        return "property", member.fget, member.fset
    if isinstance(member, staticmethod | classmethod):
        kind, member = type(member).__name__, member.__func__
    else:
        kind = "plain"
    if isinstance(member, FunctionType):
        return ("generated",) if is_generated(member) else (kind, member)
    is_field = type(member).__name__ in ("member_descriptor", "_tuplegetter")
    return ("field",) if is_field else (kind, member)


def fields_of(class_: Any) -> list[tuple]:
    """For each, its settings, its default and its default's factory, which comes last."""
    if issubclass(class_, tuple):
        return [(class_._fields, getattr(class_.__new__, "__defaults__", None), None)]

    def given(value: object) -> object:
        return ... if value is dataclasses.MISSING else value

    return [(repr(class_.__dataclass_params__), None)] + [
        (
            f.name,
            f.init,
            f.compare,
            f.repr,
            f.kw_only is True,
            repr(f._field_type),
            given(f.default),
            given(f.default_factory),
        )
        for f in class_.__dataclass_fields__.values()
    ]
