"""Python's rules for what an attribute, an operator or a call means on the user's objects."""

import dataclasses
import functools
import inspect
import math
import operator as op
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba.core import target_extension, types
from numba.core.datamodel import models
from numba.core.dispatcher import Dispatcher
from numba.core.errors import TypingError
from numba.core.utils import OPERATORS_TO_BUILTINS
from numba.extending import register_model

from ...types.classes import (
    MISSING,
    as_tuple,
    class_of,
    held,
    hiding_attribute,
    is_dataclass,
    is_generated,
    is_value_class,
    member_of,
    parts_of,
    tuple_class,
    users_class,
)
from ...types.constants import ConstType, unset_field
from ..fingerprint.facts import Same
from ..python_rules.keyword_only import allow_keywords
from . import generated

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor".split()
_REFLECTED = {f"__{name}__": f"__r{name}__" for name in (*_ARITHMETIC, "divmod")}
_MIRRORED = {
    f"__{a}__": f"__{b}__"
    for a, b in zip("lt le eq ne ge gt".split(), "gt ge eq ne le lt".split(), strict=True)
}
_IN_PLACE = {f"__i{name}__": f"__{name}__" for name in _ARITHMETIC}
_BINARY = {
    getattr(op, name): name for name in (*_REFLECTED, *_MIRRORED, *_IN_PLACE) if hasattr(op, name)
}
_BINARY |= {divmod: "__divmod__", pow: "__pow__"}
_OF_FIRST = {
    function: f"__{function.__name__}__"
    for function in (
        *(op.neg, op.pos, op.invert, op.getitem, op.setitem, op.contains),
        *(abs, len, int, float, complex, round, math.floor, math.ceil, math.trunc),
    )
}


class Marker:
    """Stands in compiled code for an object of Python's that numba does not know."""

    def __init__(self, name: str) -> None:
        self._numba_type_ = types.Opaque(name)


NOT_IMPLEMENTED, REPLACE = Marker("NotImplemented"), Marker("dataclasses.replace")


@dataclass(frozen=True)
class Call:
    """What takes the place of an operation. It is passed the same operands."""

    callee: Any
    is_swapped: bool = False
    leading: tuple = ()
    """Constants that go first."""
    held_count: int = 1
    """So many operands, from the first, must not be None if they are objects."""

    def needs_object(self, position: int, type_: types.Type) -> bool:
        return position < self.held_count and type_ != held(type_) and bool(class_of(held(type_)))


@dataclass(frozen=True)
class Constant:
    value: object


class MethodType(types.Dummy):
    """A method that has been looked up. Its value becomes that of `this`, if it has one."""

    def __init__(self, this: types.Type | None, name: str, call: Call | None) -> None:
        """With no `call` it is a named tuple's `_replace`."""
        self.this, self.method, self.call = this, name, call
        super().__init__(f"the method {name}")

    @property
    def key(self) -> tuple:
        return self.this, self.method, self.call

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        if not isinstance(other, MethodType) or self.key[1:] != other.key[1:]:
            return None
        this = context.unify_pairs(self.this, other.this)
        return None if this is None else MethodType(this, self.method, self.call)


register_model(MethodType)(models.OpaqueModel)

METHODS: set[Callable] = set()
"""The functions that have been compiled as methods, which only compiled code calls."""


@functools.cache
def _dispatcher(target: type, function: Callable, *_parts: object) -> Any:
    options = dict.fromkeys(("nopython", "no_cpython_wrapper", "no_cfunc_wrapper"), True)
    return allow_keywords(target_extension.jit_registry[target](**options)(function))


class Dispatch:
    """`result_of` gives the type of a `Call` on some operands."""

    def __init__(self, target: type, result_of: Callable[[Call, tuple], types.Type]) -> None:
        self._target, self._result_of = target, result_of

    def compiled(self, value: Any) -> Any:
        if not inspect.isfunction(value):
            return value
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        METHODS.add(value)
        return _dispatcher(self._target, value, value.__code__, *map(Same, defaults))

    # Attributes

    def attribute(self, owner: types.Type, name: str) -> Call | Constant | MethodType | None:
        """None leaves it to numba."""
        if isinstance(owner, types.NamedTupleClass):
            return self._of_class(users_class(owner.instance_class), None, name)
        if (class_ := class_of(held(owner))) is None:
            return None
        fields, member = held(owner).fields, member_of(class_, name)
        if name in fields and not isinstance(member, property):
            if (type_ := held(owner)[fields.index(name)]) == unset_field:
                raise TypingError(f"the field '{name}' of {class_.__name__} has not been set")
            return Constant(type_.value) if isinstance(type_, ConstType) else None
        if name == "__class__":
            return Constant(class_)
        if name == "_replace" and member is MISSING and not is_dataclass(class_):
            return MethodType(owner, name, None)
        if member is MISSING and is_dataclass(class_):
            raise TypingError(
                f"{class_.__name__} has no field, method or property '{name}'; "
                f"its fields are {', '.join(fields) or 'none'}"
            )
        return self._of_class(class_, owner, name)

    def _of_class(self, class_: type, this: types.Type | None, name: str) -> Any:
        member = member_of(class_, name)
        if member is MISSING:
            return None
        if isinstance(member, staticmethod):
            return MethodType(None, name, Call(self.compiled(member.__func__), held_count=0))
        if isinstance(member, classmethod):
            return MethodType(
                None, name, Call(self.compiled(member.__func__), leading=(class_,), held_count=0)
            )
        if isinstance(member, property) and this is not None:
            return Call(self.compiled(member.fget))
        if inspect.isfunction(member) or isinstance(member, Dispatcher):
            return MethodType(this, name, Call(self.compiled(member), held_count=this is not None))
        if hasattr(type(member), "__get__"):
            raise TypingError(
                f"{class_.__name__}.{name} is a {type(member).__name__}, which a kernel cannot "
                "use: make it a plain method, or a @property of an instance"
            )
        return Constant(member)

    def setter(self, owner: types.Type, name: str) -> Call | None:
        member = member_of(class_of(held(owner)), name)
        if isinstance(member, property) and member.fset is None:
            raise TypingError(f"the property '{name}' has no setter")
        return Call(self.compiled(member.fset)) if isinstance(member, property) else None

    # Calls

    def call(self, function: Any, args: tuple, keywords: list[str]) -> Call | None:
        """For a method, the operands start with `this`."""
        if isinstance(function, MethodType):
            return function.call or self._replacement((function.this, *args), keywords)
        if function == REPLACE._numba_type_:
            if not args or not is_dataclass(class_of(held(args[0])) or object):
                raise TypingError("replace() takes a dataclass; a named tuple has ._replace()")
            return self._replacement(args, keywords)
        if isinstance(function, types.NamedTupleClass):
            class_ = users_class(function.instance_class)
            maker = generated.constructor(class_, len(args), keywords, self.compiled)
            return Call(self.compiled(maker), held_count=0)
        if isinstance(function, types.Type) and class_of(held(function)):
            return self._own(function, "__call__")
        if keywords or not any(class_of(held(arg)) for arg in args if isinstance(arg, types.Type)):
            return None
        return self.operator(getattr(function, "typing_key", function), args)

    def _replacement(self, args: tuple, keywords: list[str]) -> Call:
        if len(args) != 1:
            raise TypingError("give the fields to replace as keywords")
        return Call(self.compiled(generated.replacement(class_of(held(args[0])), keywords)))

    def _own(self, owner: types.Type, name: str) -> Call | None:
        class_ = class_of(held(owner))
        method = member_of(class_, name) if class_ else MISSING
        return None if method in (MISSING, None) else Call(self.compiled(method))

    def operator(self, function: Any, args: tuple) -> Call | None:
        if function in _BINARY and len(args) == 2:
            return self._binary(_BINARY[function], *args)
        if function in _OF_FIRST:
            return self._own(args[0], _OF_FIRST[function])
        if function in (bool, op.truth, op.not_):
            return self._truth(args[0], is_negated=function is op.not_)
        return None

    def _truth(self, value: types.Type, *, is_negated: bool) -> Call | None:
        class_ = class_of(held(value))
        tests = {"__bool__": "a.__bool__()", "__len__": "a.__len__() != 0"}
        test = next((tests[name] for name in tests if self._own(value, name)), None)
        if test is None and not is_dataclass(class_) and value == held(value):
            return None
        test = test or str(is_dataclass(class_) or bool(class_._fields))
        text = f"{'not ' * is_negated}(a is not None and {test})"
        return Call(self.compiled(generated.expression(text)), held_count=0)

    def _binary(self, name: str, left: types.Type, right: types.Type) -> Call | None:
        calls = [self._own(left, name)] if name in _IN_PLACE else []
        name = _IN_PLACE.get(name, name)
        first, second = class_of(held(left)), class_of(held(right))
        other = _MIRRORED.get(name) or _REFLECTED[name]
        forward = self._method(left, name, right)
        backward = self._method(right, other, left)
        if first is second and name not in _MIRRORED:
            backward = None
        if isinstance(left, types.Array):  # which takes the other operand for a sequence
            backward = None
        backward = backward and dataclasses.replace(backward, is_swapped=True)
        is_subclass = first and second and first is not second and issubclass(second, first)
        comes_first = is_subclass and (
            name in _MIRRORED or member_of(second, other) is not member_of(first, other)
        )
        for call in filter(None, calls + [forward, backward][:: -1 if comes_first else 1]):
            call = dataclasses.replace(call, held_count=2)
            if self._result_of(call, (left, right)) != NOT_IMPLEMENTED._numba_type_:
                return call
        has_dataclass = any(is_dataclass(class_ or object) for class_ in (first, second))
        if name in ("__eq__", "__ne__") and first is not second and has_dataclass:
            return Call(
                self.compiled(
                    generated.expression(
                        f"{'not ' * (name == '__ne__')}(a is None and b is None)", "ab"
                    )
                ),
                held_count=0,
            )
        return None

    def _method(self, owner: types.Type, name: str, other: types.Type) -> Call | None:
        """With the comparisons that Python provides."""
        class_ = class_of(held(owner))
        if class_ is None or (own := self._own(owner, name)) or name not in _MIRRORED:
            return class_ and own
        if name == "__ne__" and is_dataclass(class_):
            has_equality = self._method(owner, "__eq__", other)
            return has_equality and Call(self.compiled(generated.expression("not a == b", "ab")))
        if class_ is not class_of(held(other)):
            return None
        if is_dataclass(class_):
            is_provided = inspect.isfunction(method := getattr(class_, name)) and is_generated(
                method
            )
        else:  # numba's comparison would take the objects inside for tuples
            is_provided = any(map(has_own_ways, list(parts_of(held(owner)))[1:]))
        if not is_provided:
            return None
        if name == "__ne__":
            return Call(self.compiled(generated.expression("not a == b", "ab")))
        symbol = OPERATORS_TO_BUILTINS[getattr(op, name)]
        return Call(self.compiled(generated.comparison(class_, symbol)))


_WAYS_OF_TUPLES = (*_MIRRORED, "__iter__", "__getitem__", "__len__", "__contains__", "__bool__")


def has_own_ways(type_: types.Type) -> bool:
    """Whether it is an object that numba's functions must not take for a tuple."""
    class_ = class_of(type_)
    return class_ is not None and (
        is_dataclass(class_) or any(member_of(class_, n) is not MISSING for n in _WAYS_OF_TUPLES)
    )


def as_constant(value: Any) -> Any:
    """A global in the form that numba can hold; the same object if it has that form."""
    if value is NotImplemented or value is dataclasses.replace:
        return NOT_IMPLEMENTED if value is NotImplemented else REPLACE
    if is_value_class(value):
        return tuple_class(value)
    members = as_tuple(value) if is_dataclass(type(value)) else value
    if not isinstance(members, tuple):
        return value
    if members is not value and (hiding := hiding_attribute(value)):
        raise TypingError(f"'{hiding}' is no field of {type(value).__name__}: annotate it there")
    converted = list(map(as_constant, members))
    is_same = members is value and all(map(op.is_, converted, members))
    return value if is_same else tuple.__new__(type(members), converted)
