"""What is known before a function runs: arithmetic on constants, and branches that are dead."""

import enum
import math
import operator as op
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np
from numba.core import analysis, ir, types

from ...kernel_api.constants import constant_parameters
from ...types.classes import DataclassTuple, member_of
from ...types.constants import ConstType, constant_of
from ..statements import assignments, operation_of, reanalyse
from .operations import Decided

_FUNCTIONS = (abs, bool, float, int, len, max, min, sum, math.prod)
_ON_ANYTHING = (op.eq, op.ne, op.is_, op.is_not, op.contains, op.not_, op.getitem, bool, len)
_UNKNOWN = object()
FOLDED = "a constant"
"""The name of the globals that stand for constants which are no literals."""


def fold_constants(function: Any, argument_types: tuple) -> None:
    """Put the values of `Const` parameters, and of what is computed from them, in their places."""
    annotated = constant_parameters(function.func_id.func)
    given: dict[int, object] = {}
    replaced = set()
    for statement in assignments(function):
        if not isinstance(argument := statement.value, ir.Arg):
            continue
        type_ = argument_types[argument.index]
        constant = constant_of(type_)
        is_declared = isinstance(type_, ConstType) or argument.name in annotated
        if constant and is_declared and not isinstance(type_, types.Dispatcher | types.Function):
            statement.value = _as_node(constant.value, statement.loc)
            replaced.add(statement.target.name)
        elif constant and isinstance(constant.value, bool | str):
            given[argument.index] = constant.value
    if replaced or given:
        reanalyse(function)
        fold(function, replaced, given)


def fold(function: Any, replaced: set[str], arguments: dict[int, object]) -> bool:
    """Drop the branches that constants decide, and say whether there were any.

    What follows from the variables in `replaced` becomes a constant too.
    """
    has_pruned = False
    while True:
        known = _Known(function, arguments)
        for statement in known.statements():
            sources = {variable.name for variable in _operands(statement.value)}
            if sources & replaced:
                replaced.add(statement.target.name)
                if operation_of(statement.value) == "build_tuple":
                    continue  # it may be an inner function's closure, which numba looks into
                statement.value = _as_node(known.values[statement.target.name], statement.loc)
        is_changed = _prune(function, known.values)
        reanalyse(function)
        if not is_changed:
            return has_pruned
        has_pruned = True


def _as_node(value: object, location: ir.Loc) -> Any:
    if type(value) in (type(None), bool, int, float, complex, str):
        return ir.Const(value, location)
    return ir.Global(FOLDED, value, location)


def _operands(value: Any) -> list[ir.Var]:
    if isinstance(value, ir.Var):
        return [value]
    return value.list_vars() if isinstance(value, ir.Expr) else []


def _prune(function: Any, values: dict[str, object]) -> bool:
    decided = [
        block
        for block in function.blocks.values()
        if isinstance(block.terminator, ir.Branch)
        if isinstance(values.get(block.terminator.cond.name), bool)
    ]
    for block in decided:
        end = block.terminator
        block.body[-1] = ir.Jump(end.truebr if values[end.cond.name] else end.falsebr, end.loc)
    for dead in analysis.compute_cfg_from_blocks(function.blocks).dead_nodes() if decided else ():
        del function.blocks[dead]
    return bool(decided)


def _is_plain(value: object) -> bool:
    """Whether Python's operators mean for it what a kernel's do."""
    if type(value) is tuple:
        return all(map(_is_plain, value))
    if type(value) is int:
        return -(2**63) <= value < 2**63
    return type(value) in (type(None), bool, float, str)


def _is_comparable(value: object) -> bool:
    if type(value) is tuple:
        return all(map(_is_comparable, value))
    return _is_plain(value) or isinstance(value, enum.Enum | np.dtype | type)


class _Known:
    """The values of the variables that are set once, to a constant."""

    def __init__(self, function: Any, arguments: dict[int, object]) -> None:
        self._function, self._arguments = function, arguments
        self.values: dict[str, Any] = {}

    def statements(self) -> Iterator[ir.Assign]:
        """Those that set them, each after its operands'."""
        definitions = self._function._definitions
        pending = [s for s in assignments(self._function) if len(definitions[s.target.name]) == 1]
        count = -1
        while count != (count := len(self.values)):
            for statement in pending:
                name = statement.target.name
                if name not in self.values and (value := self._of(statement.value)) is not _UNKNOWN:
                    self.values[name] = value
                    yield statement

    def _of(self, value: Any) -> object:
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            return value.value
        if isinstance(value, ir.Arg):
            return self._arguments.get(value.index, _UNKNOWN)
        callee = self.values.get(value.func.name) if operation_of(value) == "call" else None
        if isinstance(callee, Decided):
            return callee.outcome
        if not all(operand.name in self.values for operand in _operands(value)):
            return _UNKNOWN
        if isinstance(value, ir.Var):
            return self.values[value.name]
        try:
            return self._computed(value)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return _UNKNOWN  # the line is left to raise, or to give NumPy's answer

    def _computed(self, value: Any) -> object:
        def known(*variables: ir.Var) -> list:
            return [self.values[variable.name] for variable in variables]

        match operation_of(value):
            case "binop" | "inplace_binop":
                return _applied(value.fn, known(value.lhs, value.rhs))
            case "unary":
                return _applied(value.fn, known(value.value))
            case "getitem":
                return _applied(op.getitem, known(value.value, value.index))
            case "static_getitem":
                return _applied(op.getitem, [*known(value.value), value.index])
            case "build_tuple":
                return tuple(known(*value.items))
            case "exhaust_iter":
                (members,) = known(value.value)
                return (
                    members if type(members) is tuple and len(members) == value.count else _UNKNOWN
                )
            case "getattr":
                return _attribute(self.values[value.value.name], value.attr)
            case "call" if not value.kws and not value.vararg:
                function, *arguments = known(value.func, *value.args)
                is_pure = any(function is pure for pure in _FUNCTIONS)
                return _applied(function, arguments) if is_pure else _UNKNOWN
        return _UNKNOWN


def _attribute(owner: Any, name: str) -> object:
    if isinstance(owner, tuple) and name in getattr(owner, "_fields", ()):
        class_ = owner.dataclass if isinstance(owner, DataclassTuple) else type(owner)
        member = tuple.__getitem__(owner, owner._fields.index(name))  # type: ignore[attr-defined]
        is_field = not isinstance(member_of(class_, name), property)
        return member if is_field and _is_plain(member) else _UNKNOWN
    value = getattr(owner, name) if isinstance(owner, ModuleType | enum.EnumType) else _UNKNOWN
    return value if _is_comparable(value) or value is math.prod else _UNKNOWN


def _applied(function: Any, operands: list) -> object:
    if function is op.getitem and type(operands[0]) is tuple and type(operands[1]) is int:
        return operands[0][operands[1]]
    if not all(map(_is_comparable if function in _ON_ANYTHING else _is_plain, operands)):
        return _UNKNOWN
    if function in (op.is_, op.is_not) and not any(
        operand is None or isinstance(operand, bool | enum.Enum | type) for operand in operands
    ):
        return _UNKNOWN
    may_be_huge = function in (op.pow, op.ipow, op.lshift, op.ilshift) and abs(operands[1]) > 64
    repeats = function in (op.mul, op.imul) and any(isinstance(o, tuple | str) for o in operands)
    if may_be_huge or repeats or (function is op.invert and isinstance(operands[0], bool)):
        return _UNKNOWN
    result = function(*operands)
    return result if _is_plain(result) else _UNKNOWN
