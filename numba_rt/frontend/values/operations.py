"""The few operations on objects that are not written in Python. They keep weak floats weak."""

import abc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from ...types.classes import held
from ...types.constants import ConstType


class Operation(abc.ABC):
    """Compiled code can call an instance."""

    @abc.abstractmethod
    def result_type(self, *arguments: types.Type) -> types.Type: ...

    @abc.abstractmethod
    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence) -> Any:
        """The result, as a borrowed reference."""

    @property
    def _numba_type_(self) -> types.Type:
        return OperationType(self)


class OperationType(types.Callable, types.Dummy):
    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        super().__init__(type(operation).__name__)

    @property
    def key(self) -> Operation:
        return self.operation

    def get_call_type(self, context: Any, args: tuple, kws: dict) -> Any:
        return templates.signature(self.operation.result_type(*args), *args, recvr=self)

    def get_call_signatures(self) -> tuple[list, bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> type:
        return OperationType


register_model(OperationType)(models.OpaqueModel)


@lower_builtin(OperationType, OperationType, types.VarArg(types.Any))
def _lower_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    called, *arguments = signature.args
    result = called.operation.emit(context, builder, signature.return_type(*arguments), args[1:])
    return impl_ret_borrowed(context, builder, signature.return_type, result)


def _as_field(type_: types.Type) -> types.Type:
    """numba would forget a constant string's text."""
    return ConstType(type_.literal_value) if isinstance(type_, types.StringLiteral) else type_


def _packed(context: Any, builder: Any, result: Any, given: Sequence, values: Sequence) -> Any:
    members = [
        context.get_dummy_value()
        if isinstance(wanted, ConstType)
        else context.cast(builder, value, type_, wanted)
        for value, type_, wanted in zip(values, given, result, strict=True)
    ]
    return context.make_tuple(builder, result, members)


@dataclass(frozen=True)
class Pack(Operation):
    """Takes the fields of a named tuple."""

    class_: type

    def result_type(self, *arguments: types.Type) -> types.Type:
        return types.BaseTuple.from_types(list(map(_as_field, arguments)), self.class_)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence) -> Any:
        return _packed(context, builder, signature.return_type, signature.args, values)


@dataclass(frozen=True)
class WithField(Operation):
    """Takes an object and a value, and gives the object with that value at the end of `path`."""

    path: tuple[str, ...]
    is_assignment: bool
    """If so, it also takes the owner of the field as the line has read it, for `sharing` to see.
    If not, the value is what a call has made of the one that was there."""

    def result_type(self, *arguments: Any) -> types.Type:
        owner, value = arguments[:2]
        if not self.path:
            return _as_field(value)
        owner, name = held(owner), self.path[0]
        if name not in getattr(owner, "fields", ()):
            raise TypingError(f"'{name}' is no field of {owner}, so this line cannot change it")
        members = list(owner)
        position = owner.fields.index(name)
        members[position] = self._rest.result_type(members[position], value)
        return types.BaseTuple.from_types(members, owner.instance_class)

    @property
    def _rest(self) -> "WithField":
        return WithField(self.path[1:], self.is_assignment)

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence) -> Any:
        (given, value_type), result = signature.args[:2], signature.return_type
        owner = held(given)
        whole = context.cast(builder, values[0], given, owner)
        members, member_types = cgutils.unpack_tuple(builder, whole, len(owner)), list(owner)
        position = owner.fields.index(self.path[0])
        if self._rest.path:
            inner = result[position](owner[position], value_type)
            value = self._rest.emit(context, builder, inner, [members[position], values[1]])
            members[position], member_types[position] = value, result[position]
        else:
            members[position], member_types[position] = values[1], value_type
        return _packed(context, builder, result, member_types, members)


@dataclass(frozen=True)
class Held(Operation):
    """Takes an optional value, and raises TypeError if that is None."""

    def result_type(self, *arguments: types.Type) -> types.Type:
        return held(arguments[0])

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence) -> Any:
        return context.cast(builder, values[0], signature.args[0], signature.return_type)


@dataclass(frozen=True)
class Decided(Operation):
    """Stands for a test whose outcome follows from a value's type, and makes sure that it does."""

    test: Callable[[types.Type, object], bool | None]
    other: object
    outcome: bool

    def result_type(self, *arguments: types.Type) -> types.Type:
        if self.test(arguments[0], self.other) is not self.outcome:
            raise TypingError("this line tests a variable that has several types: give it one")
        return types.boolean

    def emit(self, context: Any, builder: Any, signature: Any, values: Sequence) -> Any:
        return context.get_constant(types.boolean, self.outcome)
