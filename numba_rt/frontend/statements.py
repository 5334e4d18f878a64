"""Reading and writing the statements of numba's IR."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from numba.core import ir, ir_utils, postproc


def all_statements(function: Any) -> Iterator[Any]:
    for block in function.blocks.values():
        yield from block.body


def assignments(function: Any) -> list[ir.Assign]:
    return [statement for statement in all_statements(function) if isinstance(statement, ir.Assign)]


def names_read(statement: Any) -> list[str]:
    """The variables that a statement reads, once for each time."""
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return [source.name]
    return [used.name for used in source.list_vars()] if isinstance(source, ir.Inst) else []


def operation_of(value: object) -> str | None:
    """numba's name for the kind of an expression, such as "call"."""
    return value.op if isinstance(value, ir.Expr) else None


def definition_of(function: Any, variable: Any) -> Any:
    """What a variable is set to, past any copies; None if it is set in several places."""
    return ir_utils.guard(ir_utils.get_definition, function, variable)


def value_of(function: Any, variable: Any) -> object:
    """That of a global or a closure variable, or of an attribute of a module."""
    definition = definition_of(function, variable)
    if operation_of(definition) == "getattr":
        owner = value_of(function, definition.value)
        return getattr(owner, definition.attr, None) if inspect.ismodule(owner) else None
    return definition.value if isinstance(definition, ir.Global | ir.FreeVar) else None


def new_label(function: Any) -> int:
    return max(function.blocks) + 1


def reanalyse(function: Any) -> None:
    """Bring what numba knows of a function up to date with its blocks."""
    function._reset_analysis_variables()
    function._definitions = ir_utils.build_definitions(function.blocks)
    postproc.PostProcessor(function).run()


def drop_unread(function: Any, may_drop: Callable[[ir.Assign], bool]) -> None:
    """Remove the assignments whose variables nothing reads, of those that `may_drop` allows."""
    while True:
        read = {name for statement in all_statements(function) for name in names_read(statement)}
        dropped = {
            id(s) for s in assignments(function) if s.target.name not in read and may_drop(s)
        }
        if not dropped:
            return reanalyse(function)
        for block in function.blocks.values():
            block.body = [statement for statement in block.body if id(statement) not in dropped]


class Statements(list):
    """New statements of numba's IR, all at one location."""

    def __init__(self, scope: ir.Scope, location: ir.Loc) -> None:
        self.scope, self.location = scope, location

    def variable(self, name: str) -> ir.Var:
        return ir.Var(self.scope, name, self.location)

    def assign(self, value: Any, target: ir.Var | None = None) -> ir.Var:
        target = target or self.scope.redefine("$added", self.location)
        self.append(ir.Assign(value, target, self.location))
        return target

    def constant(self, value: object, target: ir.Var | None = None) -> ir.Var:
        return self.assign(ir.Const(value, self.location), target)

    def member(self, tuple_: ir.Var, position: int, target: ir.Var | None = None) -> ir.Var:
        return self.assign(ir.Expr.static_getitem(tuple_, position, None, self.location), target)

    def named(self, value: object) -> ir.Var:
        return self.assign(ir.Global("added", value, self.location))

    def call(
        self, function: object, arguments: Sequence[ir.Var], target: ir.Var | None = None
    ) -> ir.Var:
        callee = self.named(function)
        return self.assign(ir.Expr.call(callee, list(arguments), (), self.location), target)
