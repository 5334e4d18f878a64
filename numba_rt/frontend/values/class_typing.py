"""Type inference for a function that has objects."""

import inspect
import operator as op
from typing import Any

from numba import literal_unroll
from numba.core import types, typing
from numba.core.errors import TypingError
from numba.core.extending import _Intrinsic
from numba.core.typeconv import Conversion
from numba.core.typing.templates import Signature
from numba.core.utils import OPERATORS_TO_BUILTINS

from ...types.classes import (
    MISSING,
    class_of,
    held,
    is_bare_named_tuple,
    is_dataclass,
    member_of,
    parts_of,
)
from ...types.constants import ConstType, Unset, unset_field
from ...types.records import PassedRecord
from ..diagnostics import is_users
from . import generated
from .dispatch import Call, Constant, Dispatch, MethodType, as_constant, has_own_ways
from .operations import OperationType

_READING_TUPLES = ("getiter", op.getitem, enumerate, zip)
# They move objects about, and look into none.
_PASSING_ON = (*_READING_TUPLES, "iternext", op.add, len, literal_unroll)


class Unresolved(Exception):
    """The function has objects, so it must be compiled again with the pass that resolves them."""


class Forced(str):
    """The name of a field that `object.__setattr__` sets."""


class ClassTyping:
    """Stands in for the typing context, or for another stand-in.

    With `stops`, it raises Unresolved at the first object.
    """

    def __init__(self, context: Any, target: type, *, stops: bool = False) -> None:
        self._context, self._stops = context, stops
        self.dispatch = Dispatch(
            target, lambda call, args: self._called(call, args, {}).return_type
        )
        self.has_met_objects = False
        """Whether it has typed something that is still to be resolved."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    unify_types = typing.BaseContext.unify_types
    resolve_value_type_prefer_literal = typing.BaseContext.resolve_value_type_prefer_literal

    def _meet(self) -> None:
        if self._stops:
            raise Unresolved
        self.has_met_objects = True

    def _seen(self, type_: types.Type) -> types.Type:
        if self._stops and has_objects(type_):
            raise Unresolved
        return type_

    # Values

    def resolve_value_type(self, value: object) -> types.Type:
        if (constant := as_constant(value)) is not value:
            self._meet()
        return self._seen(self._constant_type(constant))

    def _constant_type(self, value: Any) -> types.Type:
        if isinstance(value, ConstType | Unset):
            return unset_field if isinstance(value, Unset) else value
        if not _holds_named_tuple(value):
            return self._context.resolve_value_type(value)
        is_named = hasattr(value, "_asdict")
        members = map(self._field_type if is_named else self._constant_type, value)
        return types.BaseTuple.from_types(list(members), type(value) if is_named else None)

    def _field_type(self, value: object) -> types.Type:
        if isinstance(value, str):
            return ConstType(value)
        try:
            type_ = self._constant_type(value)
        except ValueError:  # which matters only if the field is used
            return types.Opaque(f"a {type(value).__name__}")
        if isinstance(type_, types.List | types.Set):
            return types.Opaque(f"a {type(value).__name__}")
        return type_.copy(readonly=True) if isinstance(type_, types.Array) else type_

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        pair = first, second
        is_named = (
            isinstance(p, types.BaseNamedTuple | MethodType) for t in pair for p in parts_of(t)
        )
        if first == second or not any(is_named):
            return self._context.unify_pairs(first, second)
        if not all(isinstance(type_, types.BaseTuple) for type_ in pair):
            return typing.BaseContext.unify_pairs(self, first, second)
        classes = {getattr(type_, "instance_class", None) for type_ in pair}
        if len(first) != len(second) or (len(classes) > 1 and any(map(has_objects, pair))):
            return None
        members = list(map(self.unify_pairs, first, second))
        class_ = classes.pop() if len(classes) == 1 else None
        return None if None in members else types.BaseTuple.from_types(members, class_)

    def can_convert(self, fromty: types.Type, toty: types.Type) -> Conversion | None:
        if class_of(fromty) is None or class_of(fromty) is not class_of(toty):
            return self._context.can_convert(fromty, toty)
        kinds: list = list(map(self.can_convert, fromty, toty))
        return None if None in kinds else max(kinds, default=Conversion.exact)

    # Attributes

    def meaning_of(self, owner: types.Type, name: str) -> Call | Constant | MethodType | None:
        if not isinstance(owner, types.Module):
            return self.dispatch.attribute(owner, name)
        value = getattr(owner.pymod, name, None)
        return (
            Constant(value)
            if _holds_named_tuple(value) or as_constant(value) is not value
            else None
        )

    def resolve_getattr(self, owner: types.Type, name: str) -> types.Type | None:
        if (meaning := self.meaning_of(owner, name)) is None:
            return self._context.resolve_getattr(owner, name)
        self._meet()
        if isinstance(meaning, Constant):
            try:
                return self.resolve_value_type_prefer_literal(meaning.value)
            except ValueError as error:
                raise TypingError(f"a kernel cannot use '{name}': {error}") from None
        return (
            self._called(meaning, (owner,), {}).return_type
            if isinstance(meaning, Call)
            else meaning
        )

    def resolve_setattr(self, target: types.Type, name: str, value: types.Type) -> Any:
        _refuse_passed_record(target)
        if class_ := class_of(held(target)):
            self._meet()
            if call := self.dispatch.setter(target, name):
                self._called(call, (target, value), {})
            else:
                check_assignable(class_, held(target), name)
            return types.none(target, value)
        if self.stored_record(target, types.literal(str(name)), value) is not None:
            self._meet()
            return types.none(target, value)
        return self._context.resolve_setattr(target, name, value)

    # Items

    def stored_record(self, target: types.Type, index: types.Type, value: types.Type) -> Any:
        """The type of the record or records to which `target[index] = value` assigns a tuple."""
        if not isinstance(value, types.BaseTuple) or is_dataclass(class_of(value) or object):
            return None
        if isinstance(target, types.Record) and isinstance(index, types.StringLiteral):
            field = target.fields.get(index.literal_value)
            return field.type if field and isinstance(field.type, types.Record) else None
        element = target.dtype if isinstance(target, types.Array) and target.mutable else None
        if not isinstance(element, types.Record) or element in list(value):
            return None
        getitem = self._context.resolve_value_type(op.getitem)
        place = self._context.resolve_function_type(getitem, (target, index), {}).return_type
        return place if getattr(place, "dtype", None) == element or place == element else None

    def resolve_static_getitem(self, value: types.Type, index: object) -> Any:
        return (
            None
            if has_own_ways(value) and self._is_indexed_itself(value)
            else self._context.resolve_static_getitem(value, index)
        )

    def _is_indexed_itself(self, value: types.Type) -> bool:
        return is_dataclass(class_of(value)) or bool(self.dispatch.operator(op.getitem, (value,)))

    def resolve_static_setitem(self, target: types.Type, index: object, value: types.Type) -> Any:
        _refuse_passed_record(target)
        is_ours = (
            isinstance(index, str)
            and self.stored_record(target, types.literal(index), value) is not None
        )
        if is_ours or class_of(held(target)) or has_own_ways(value):
            return None
        return self._context.resolve_static_setitem(target, index, value)

    def resolve_setitem(self, target: types.Type, index: types.Type, value: types.Type) -> Any:
        _refuse_passed_record(target)
        args = target, index, value
        if (place := self.stored_record(*args)) is not None:
            self._meet()
            self._called(self.record_store(place, value), (place, value), {})
        elif call := self.dispatch.operator(op.setitem, args):
            self._meet()
            self._called(call, args, {})
        elif has_own_ways(value):
            raise TypingError(
                f"an array cannot hold a {_name(value)}: store its fields, or a tuple of them"
            )
        else:
            return self._context.resolve_setitem(*args)
        return types.none(*args)

    def record_store(self, place: types.Type, value: types.BaseTuple) -> Call:
        return Call(self.dispatch.compiled(generated.record_store(place, value)))

    # Calls

    def resolve_function_type(self, function: Any, args: tuple, kws: Any) -> Any:
        args, kws = tuple(args), dict(kws)
        if isinstance(function, OperationType):
            return function.get_call_type(self, args, kws)
        given = [part for arg in (*args, *kws.values()) for part in parts_of(arg)]
        if method := next((part for part in given if isinstance(part, MethodType)), None):
            raise TypingError(f"{method} can be called, but not passed on: pass its object")
        if call := self.dispatch.call(function, args, list(kws)):
            self._meet()
            this = (
                function.this
                if isinstance(function, MethodType)
                else class_of(held(function)) and function
            )
            result = self._called(call, args if this is None else (this, *args), kws).return_type
            return result(*args, *kws.values())
        if objects := list(filter(has_own_ways, given)):
            _require_taken(function, args, objects[0])
        if getattr(function, "typing_key", function) in _READING_TUPLES:
            args = tuple(map(self._of_one_type, args))
        if getattr(function, "typing_key", None) in (op.add, op.iadd) and all(
            isinstance(arg, types.BaseTuple) for arg in args
        ):
            args = tuple(types.Tuple(list(arg)) if class_of(arg) else arg for arg in args)
        signature = self._context.resolve_function_type(function, args, kws)
        if signature is not None:
            self._seen(signature.return_type)
        return signature

    def _of_one_type(self, type_: types.Type) -> types.Type:
        """So that a tuple of objects of one class can be indexed and looped over."""
        classes = set(map(class_of, type_)) if type(type_) is types.Tuple else {None}
        common = self.unify_types(*type_) if len(classes) == 1 and None not in classes else None
        return type_ if common is None else types.UniTuple(common, len(type_))

    def _called(self, call: Call, args: tuple, kws: dict) -> Signature:
        callee = self._context.resolve_value_type(call.callee)
        if self.callstack.findfirst(callee.dispatcher.py_func):
            name = callee.dispatcher.__name__
            raise TypingError(
                f"recursion is not supported in a kernel, and {name} calls itself: write a loop"
            )
        leading = (self._constant_type(as_constant(value)) for value in call.leading)
        args = tuple(held(t) if call.needs_object(n, t) else t for n, t in enumerate(args))
        args = (*leading, *(args[::-1] if call.is_swapped else args))
        return self._context.resolve_function_type(callee, args, kws)


def has_objects(type_: types.Type) -> bool:
    """Whether it holds a dataclass, or a named tuple that is more than its fields."""
    classes = filter(None, map(class_of, parts_of(type_)))
    return not all(map(is_bare_named_tuple, classes))


def _holds_named_tuple(value: object) -> bool:
    is_tuple = isinstance(value, tuple)
    return is_tuple and (hasattr(value, "_asdict") or any(map(_holds_named_tuple, value)))  # type: ignore[call-overload]


def _name(type_: types.Type) -> str:
    return class_of(held(type_)).__name__


def _refuse_passed_record(target: types.Type) -> None:
    if isinstance(target, PassedRecord):
        raise TypingError(
            "a record that is passed by itself is read-only: pass its array, and index that"
        )


def check_assignable(class_: Any, type_: types.Type, name: str) -> None:
    owner = class_.__name__
    if name not in type_.fields:
        raise TypingError(
            f"'{name}' is no field of {owner}: "
            f"declare it, as in `{name}: float = field(init=False)`"
        )
    if not is_dataclass(class_):
        raise TypingError(f"a named tuple cannot change: write v = v._replace({name}=...)")
    if class_.__dataclass_params__.frozen and not isinstance(name, Forced):
        raise TypingError(f"{owner} is frozen: write v = dataclasses.replace(v, {name}=...)")
    if member_of(class_, "__setattr__") is not MISSING and not isinstance(name, Forced):
        raise TypingError(f"a kernel does not call {owner}.__setattr__: use a property")


def _require_taken(function: Any, args: tuple, found: types.Type) -> None:
    """numba's own functions would take an object for the tuple of its fields."""
    key = getattr(function, "typing_key", function)
    is_numbas = isinstance(function, str | types.Function | types.BoundFunction | types.NumberClass)
    is_extension = isinstance(key, _Intrinsic) or (
        inspect.isfunction(key) and is_users(key) and not key.__module__.startswith("numpy")
    )
    if not is_numbas or is_extension or key in (print, type):
        return
    if key in (op.is_, op.is_not):
        if types.none in args:
            return
        raise TypingError("a kernel keeps no identity of objects: compare them with ==")
    if key in _PASSING_ON and not any(has_own_ways(held(arg)) for arg in args):
        return
    name = OPERATORS_TO_BUILTINS.get(key) or getattr(key, "__name__", key)
    if key in OPERATORS_TO_BUILTINS and any(has_own_ways(held(arg)) for arg in args):
        shown = " and ".join(
            _name(a) if class_of(held(a)) else str(types.unliteral(a)) for a in args
        )
        raise TypingError(f"'{name}' is not defined for {shown}: give the class a method for it")
    if key == "getiter":
        raise TypingError(
            f"a kernel cannot loop over a {_name(found)}: loop over a tuple of its fields"
        )
    raise TypingError(
        f"'{name}' cannot take a {_name(found)} in a kernel: give it the fields, or write a method"
    )
