"""`x is None` and `isinstance(x, ...)`, where the type of `x` gives the answer."""

import inspect
import operator as op
from types import UnionType
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.np.numpy_support import as_dtype

from ...types.classes import class_of, users_class
from ...types.constants import ConstType
from ...types.weak_scalars import strengthened
from ..statements import Statements, definition_of, operation_of, value_of
from .operations import Decided
from .typed_copy import TypedCopy

_PYTHON_CLASSES = {types.int64: int, types.boolean: bool, types.complex128: complex}


def is_type_test(function: Any, value: Any) -> bool:
    if operation_of(value) == "binop":
        return value.fn in (op.is_, op.is_not)
    return operation_of(value) == "call" and value_of(function, value.func) is isinstance


def names_classes(function: Any, value: Any) -> bool:
    """Whether it is a class, or several, for which numba may have no type."""
    if operation_of(value) == "getattr":
        return inspect.ismodule(value_of(function, value.value))
    if operation_of(value) == "binop" and value.fn is op.or_:
        return names_classes(function, definition_of(function, value.lhs))
    return isinstance(value, ir.Global | ir.FreeVar) or operation_of(value) == "build_tuple"


def decide(function: Any, typed: TypedCopy, statement: Any, new: Statements) -> bool:
    """Adds what stands for a statement, if it is such a test."""
    if not isinstance(statement, ir.Assign) or not is_type_test(function, test := statement.value):
        return False
    rule: Any
    detail: object
    if test.op == "binop":
        tested, other = test.lhs, test.rhs
        if typed.type_of(statement, tested) == types.none:
            tested, other = other, tested
        if typed.type_of(statement, other) != types.none:
            return False
        rule, detail = _is_none, test.fn is op.is_
    elif len(test.args) == 2:
        tested, rule, detail = test.args[0], _is_instance, _classes(function, typed, test.args[1])
    else:
        return False
    type_ = typed.type_of(statement, tested)
    if type_ is None or detail is None or (outcome := rule(type_, detail)) is None:
        return False
    new.call(Decided(rule, detail, outcome), [tested], statement.target)
    return True


def _is_none(type_: types.Type, wanted: object) -> bool | None:
    return None if isinstance(type_, types.Optional) else (type_ == types.none) == wanted


def _classes(function: Any, typed: TypedCopy, variable: ir.Var) -> tuple | None:
    definition = definition_of(function, variable)
    if operation_of(definition) == "build_tuple":
        parts = definition.items
    elif operation_of(definition) == "binop" and definition.fn is op.or_:
        parts = [definition.lhs, definition.rhs]
    else:
        value = value_of(function, variable)
        for type_ in typed.types_of(variable.name):
            value = getattr(type_, "instance_class", value)
        if inspect.isclass(value):
            return (users_class(value),)
        return (value,) if isinstance(value, tuple | UnionType) else None
    found = [_classes(function, typed, part) for part in parts]
    return None if None in found else tuple(found)


def _is_instance(type_: types.Type, classes: Any) -> bool | None:
    """A kernel does not tell Python's numbers from NumPy's of the same width."""
    if isinstance(type_, types.Optional):
        answers = {_is_instance(type_.type, classes), isinstance(None, classes)}
        return answers.pop() if len(answers) == 1 else None
    own: list[type]
    if class_ := class_of(type_):
        own = [class_]
    elif isinstance(type_, types.Number | types.Boolean):
        number = strengthened(types.unliteral(type_))
        own = [as_dtype(number).type, _PYTHON_CLASSES.get(number, as_dtype(number).type)]
    elif isinstance(type_, ConstType):
        own = [type(type_.value)]
    else:
        kinds = {types.Array: np.ndarray, types.BaseTuple: tuple, types.NoneType: type(None)}
        kinds[types.StringLiteral] = str
        own = [class_ for kind, class_ in kinds.items() if isinstance(type_, kind)]
    return any(issubclass(class_, classes) for class_ in own) if own else None
