"""Rewriting what a function does with objects as calls of plain functions."""

import operator as op
from collections.abc import Sequence
from typing import Any

from numba.core import ir, types
from numba.core.errors import TypingError

from ...types.classes import MISSING, class_of, held, is_dataclass, member_of
from ..statements import (
    Statements,
    assignments,
    definition_of,
    drop_unread,
    operation_of,
    reanalyse,
    value_of,
)
from .class_typing import ClassTyping, Forced
from .dispatch import Call, Constant, MethodType, as_constant
from .generated import Compile
from .operations import Held
from .typed_copy import TypedCopy


class MethodCalls:
    def __init__(self, state: Any, typing: ClassTyping, typed: TypedCopy) -> None:
        self._arguments, self._typing, self._typed = state.args, typing, typed
        self._function = state.func_ir

    def rewrite(self, statement: Any, new: Statements) -> bool:
        """Adds what stands for a statement, if it needs anything."""
        if isinstance(statement, ir.Assign) and operation_of(statement.value) == "exhaust_iter":
            self._check_unpacking(statement)
        try:
            if isinstance(statement, ir.Assign):
                return self._assignment(statement, new)
            return isinstance(
                statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem
            ) and self._store(statement, new)
        except TypingError:
            return False  # inference will report it, with its line

    def _types(self, statement: Any, variables: list[ir.Var]) -> tuple:
        found = tuple(self._typed.type_of(statement, variable) for variable in variables)
        if None in found:
            raise TypingError("an operand has no type yet")
        return found

    def _check_unpacking(self, statement: ir.Assign) -> None:
        class_ = class_of(held(self._typed.type_of(statement, statement.value.value)))
        if class_ and (is_dataclass(class_) or member_of(class_, "__iter__") is not MISSING):
            raise TypingError(
                f"a kernel cannot unpack a {class_.__name__}: "
                "name its fields, as in x, y = v.x, v.y",
                statement.loc,
            )

    def _assignment(self, statement: ir.Assign, new: Statements) -> bool:
        value, target = statement.value, statement.target
        if isinstance(value, ir.Arg) and isinstance(self._arguments[value.index], types.Omitted):
            value = ir.Global("default", self._arguments[value.index].value, value.loc)
        if isinstance(value, ir.Global | ir.FreeVar):
            if is_changed := (constant := as_constant(value.value)) is not value.value:
                new.assign(ir.Global(value.name, constant, value.loc), target)
            return is_changed
        match operation_of(value):
            case "getattr":
                return self._attribute(statement, new)
            case "call":
                return self._call(statement, new)
            case "binop" | "inplace_binop":
                function, operands = value.fn, [value.lhs, value.rhs]
            case "unary":
                function, operands = value.fn, [value.value]
            case "getitem":
                function, operands = op.getitem, [value.value, value.index]
            case "static_getitem" if value.index_var is not None:
                function, operands = op.getitem, [value.value, value.index_var]
            case _:
                return False
        call = self._typing.dispatch.call(function, self._types(statement, operands), [])
        return bool(call) and self._emit(statement, new, call, operands)

    def _attribute(self, statement: ir.Assign, new: Statements) -> bool:
        value, target = statement.value, statement.target
        (owner,) = self._types(statement, [value.value])
        meaning = self._typing.meaning_of(owner, value.attr)
        if isinstance(meaning, Constant):
            new.assign(ir.Global(value.attr, as_constant(meaning.value), value.loc), target)
        elif isinstance(meaning, Call):
            self._emit(statement, new, meaning, [value.value])
        return isinstance(meaning, Constant | Call)

    def _call(self, statement: ir.Assign, new: Statements) -> bool:
        value = statement.value
        (function,) = self._types(statement, [value.func])
        args = self._types(statement, value.args)
        for rest in self._types(statement, [value.vararg] if value.vararg else []):
            args += tuple(rest) if isinstance(rest, types.BaseTuple) else ()
        keywords = list(dict(value.kws).items())
        call = self._typing.dispatch.call(function, args, [name for name, _ in keywords])
        if call is None:
            return False
        operands, given = list(value.args), list(args)
        if isinstance(function, MethodType) and function.this is not None:
            operands.insert(0, self._receiver(value.func, new))
            given.insert(0, function.this)
        elif class_of(held(function)):
            operands, given = [value.func, *operands], [function, *given]
        operands = _checked(new, call, operands, given)
        return _emit(new, call, operands, statement.target, keywords, value.vararg)

    def _emit(self, statement: Any, new: Statements, call: Any, operands: list[ir.Var]) -> bool:
        operands = _checked(new, call, operands, self._types(statement, operands))
        return _emit(
            new, call, operands, statement.target if isinstance(statement, ir.Assign) else None
        )

    def _receiver(self, method: ir.Var, new: Statements) -> ir.Var:
        """The object is kept where the method is looked up, since its variable may change."""
        lookup = definition_of(self._function, method)
        if operation_of(lookup) != "getattr":
            raise TypingError("a method that is chosen at run time")
        if "receiver" not in lookup._kws:
            lookup.receiver = new.scope.redefine("$this", lookup.loc).name
        return new.variable(lookup.receiver)

    def _store(self, statement: Any, new: Statements) -> bool:
        owner, stored = statement.target, statement.value
        target, value = self._types(statement, [owner, stored])
        if isinstance(statement, ir.SetAttr):
            if class_of(held(target)):
                call = self._typing.dispatch.setter(target, statement.attr)
                return bool(call) and self._emit(statement, new, call, [owner, stored])
            index_type = types.literal(str(statement.attr))
            place = ir.Expr.getattr(owner, statement.attr, statement.loc)
        else:
            is_static = isinstance(statement, ir.StaticSetItem)
            index = statement.index_var if is_static else statement.index
            (index_type,) = self._types(statement, [index])
            if call := self._typing.dispatch.operator(op.setitem, (target, index_type, value)):
                return self._emit(statement, new, call, [owner, index, stored])
            place = ir.Expr.getitem(owner, index, statement.loc)
            if is_static:
                place = ir.Expr.static_getitem(owner, statement.index, index, statement.loc)
        if (record := self._typing.stored_record(target, index_type, value)) is None:
            return False
        call = self._typing.record_store(record, value)
        return _emit(new, call, [new.assign(place), stored], None)


def _checked(new: Statements, call: Call, operands: list[ir.Var], given: Sequence) -> list[ir.Var]:
    pairs = enumerate(zip(operands, given, strict=False))
    return [new.call(Held(), [v]) if call.needs_object(n, type_) else v for n, (v, type_) in pairs]


def _emit(
    new: Statements,
    call: Any,
    operands: list,
    target: ir.Var | None,
    keywords: Any = (),
    rest: Any = None,
) -> bool:
    leading = [new.named(as_constant(value)) for value in call.leading]
    arguments = [*leading, *(operands[::-1] if call.is_swapped else operands)]
    callee = new.named(call.callee)
    new.assign(ir.Expr.call(callee, arguments, keywords, new.location, vararg=rest), target)
    return True


def drop_lookups(function: Any, typed: TypedCopy) -> None:
    """Once a method's calls have been rewritten, all that is left of its lookup is its object."""
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            lookup: Any = statement.value if isinstance(statement, ir.Assign) else None
            name = lookup._kws.get("receiver") if operation_of(lookup) == "getattr" else None
            if name and name not in function._definitions:
                new.assign(lookup.value, new.variable(name))
            new.append(statement)
        block.body = list(new)
    methods = {
        s.target.name for s in assignments(function) if isinstance(typed.result_of(s), MethodType)
    }
    drop_unread(function, lambda statement: statement.target.name in methods)


def rewrite_base_calls(function: Any, argument_types: tuple, compiled: Compile) -> None:
    """`super().method(...)` and `object.__setattr__(self, "name", value)`, which need no types."""
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            call: Any = getattr(statement, "value", None)
            lookup: Any = (
                definition_of(function, call.func) if operation_of(call) == "call" else None
            )
            if operation_of(lookup) != "getattr":
                new.append(statement)
            elif value_of(function, lookup.value) is object and lookup.attr == "__setattr__":
                _set_field(function, statement, new)
            elif _is_super(function, definition_of(function, lookup.value)):
                base = Call(compiled(_base_method(function, argument_types, lookup)))
                this = next(s.target for s in assignments(function) if isinstance(s.value, ir.Arg))
                _emit(new, base, [this, *call.args], statement.target, call.kws, call.vararg)
            else:
                new.append(statement)
        block.body = list(new)
    reanalyse(function)

    def is_left(statement: ir.Assign) -> bool:
        value = statement.value
        if operation_of(value) == "getattr":
            return value_of(function, value.value) is object or _is_super(
                function, definition_of(function, value.value)
            )
        is_named = isinstance(value, ir.Global) and value.name in ("super", "object")
        return is_named or _is_super(function, value)

    drop_unread(function, is_left)


def _is_super(function: Any, value: Any) -> bool:
    return (
        operation_of(value) == "call" and not value.args and value_of(function, value.func) is super
    )


def _set_field(function: Any, statement: ir.Assign, new: Statements) -> None:
    operands = statement.value.args
    name = definition_of(function, operands[1]) if len(operands) == 3 else None
    if not isinstance(name, ir.Const) or not isinstance(name.value, str):
        raise TypingError("object.__setattr__ needs the field's name as a literal", statement.loc)
    new.append(ir.SetAttr(operands[0], Forced(name.value), operands[2], statement.loc))
    new.constant(None, statement.target)


def _base_method(function: Any, argument_types: tuple, lookup: ir.Expr) -> Any:
    python, name = function.func_id.func, lookup.attr
    cells = dict(zip(python.__code__.co_freevars, python.__closure__ or (), strict=True))
    class_ = class_of(held(argument_types[0])) if argument_types else None
    method = MISSING
    if class_ and "__class__" in cells:
        method = member_of(class_, name, after=cells["__class__"].cell_contents)
    if not callable(method) or isinstance(method, staticmethod):
        raise TypingError(
            f"super().{name} must be an ordinary method that you have written", lookup.loc
        )
    return method
