"""Joins the array operations of a statement into one call, which computes element by element.

An intermediate result then needs no memory. One that has a name, or that is used after something
which may write to memory, is computed where it stands.
"""

import operator
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.datamodel import models
from numba.core.typing import templates
from numba.extending import register_model

from ...types.index_spaces import ItemType, NdItemType
from ..statements import (
    Statements,
    all_statements,
    definition_of,
    names_read,
    operation_of,
    reanalyse,
)
from .array_operations import ArraySignature, Operation, array_signature
from .redirects import operands_of

_READING_FUNCTIONS = (len, operator.getitem, np.transpose, np.expand_dims, np.broadcast_to, np.flip)


@dataclass(frozen=True, eq=False)
class Term:
    """An operation whose operands are other terms, or positions among the arguments of the call."""

    operation: Operation
    plain: list[int]
    read: list["Term | int"]

    def __repr__(self) -> str:
        return f"({', '.join(map(repr, [*self.plain, *self.read]))})"


class TermType(types.Dummy):
    """That of the last argument of `evaluate`."""

    def __init__(self, term: Term) -> None:
        self.term = term
        super().__init__("array expression")

    @property
    def key(self) -> Term:
        return self.term


register_model(TermType)(models.OpaqueModel)


def evaluate(*operands_and_term: object) -> None:
    """Stands for the call in numba's IR. `builtins.arrays` lowers it."""


class _Evaluate(templates.AbstractTemplate):
    key = staticmethod(evaluate)


@dataclass
class _Step:
    statement: Any
    operation: Operation
    operands: list[ir.Var]
    fused: dict[str, "_Step"]
    """The earlier steps that are computed as part of it, by the names of their results."""

    def term(self, leaves: list[ir.Var]) -> Term:
        def leaf(variable: ir.Var) -> int:
            leaves.append(variable)
            return len(leaves) - 1

        plain = [leaf(self.operands[operand.position]) for operand in self.operation.plain]
        read = [self.operands[operand.position] for operand in self.operation.read]
        parts = [self.fused[v.name].term(leaves) if v.name in self.fused else leaf(v) for v in read]
        return Term(self.operation, plain, parts)


def fuse_array_operations(function: Any, typemap: dict, signatures: dict) -> None:
    """Rewrites a typed function in SSA form."""
    fuser = _Fuser(function, typemap, signatures)
    if any([fuser.fuse(block) for block in function.blocks.values()]):  # noqa: C419
        reanalyse(function)


class _Fuser:
    def __init__(self, function: Any, typemap: dict, signatures: dict) -> None:
        self._function, self._typemap, self._signatures = function, typemap, signatures
        self._uses = Counter(name for s in all_statements(function) for name in names_read(s))

    def fuse(self, block: Any) -> bool:
        steps: dict[int, _Step] = {}
        waiting: dict[str, _Step] = {}
        dropped = set()
        for statement in block.body:
            if self._stores_view_back(statement):
                dropped.add(id(statement))
            elif step := self._step(statement):
                steps[id(statement)] = step
                read = (
                    operand
                    for operand in step.operation.read
                    if operand not in step.operation.plain
                )
                for name in (step.operands[operand.position].name for operand in read):
                    if name in waiting:
                        step.fused[name] = waiting.pop(name)
                        dropped.add(id(step.fused[name].statement))
                if step.operation.writes or not statement.target.is_temp:
                    waiting.clear()
                elif step.operation.can_be_fused and self._uses[statement.target.name] == 1:
                    waiting[statement.target.name] = step
            elif waiting and self._may_write(statement):
                waiting.clear()

        new = Statements(block.scope, block.loc)
        for statement in (s for s in block.body if id(s) not in dropped):
            if id(statement) in steps:
                self._call(new, steps[id(statement)])
            else:
                new.append(statement)
        block.body = list(new)
        return bool(steps or dropped)

    def _step(self, statement: Any) -> _Step | None:
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            if (index := _index_of(statement)) is None:
                return None
            operands = [statement.target, index, statement.value]
            given = tuple(self._typemap[operand.name] for operand in operands)
            signature = array_signature(operator.setitem, given, {})
            return signature and _Step(statement, signature.operation, operands, {})
        value = statement.value if isinstance(statement, ir.Assign) else None
        if not isinstance(signature := self._signatures.get(value), ArraySignature):
            return None
        operands = operands_of(self._function, self._typemap, value)
        return _Step(statement, signature.operation, operands, {})

    def _call(self, new: Statements, step: _Step) -> None:
        statement, leaves = step.statement, list[ir.Var]()
        new.location, term = statement.loc, step.term(leaves)
        self._typemap[(last := new.named(term)).name] = TermType(term)
        is_assignment = isinstance(statement, ir.Assign)
        target = new.call(evaluate, [*leaves, last], statement.target if is_assignment else None)
        call, result = new[-1].value, step.operation.result
        self._typemap.setdefault(target.name, result)
        self._typemap[call.func.name] = types.Function(_Evaluate)
        self._signatures[call] = result(*(self._typemap[v.name] for v in call.args))

    def _stores_view_back(self, statement: Any) -> bool:
        """Whether it is the last step of `a[i] += b`, and would copy a view to itself."""
        if not isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.SetAttr):
            return False
        update = self._function._definitions.get(statement.value.name, [None])[0]
        is_update = statement.value.is_temp and operation_of(update) == "inplace_binop"
        if not is_update or not isinstance(self._typemap[update.lhs.name], types.Array):
            return False
        view = definition_of(self._function, update.lhs)
        is_part = operation_of(view) in ("getitem", "static_getitem", "getattr")
        is_part = is_part and not isinstance(self._signatures.get(view), ArraySignature)  # a copy
        owner = self._typemap[statement.target.name]
        return is_part and update.lhs.is_temp and isinstance(owner, types.Array | types.Record)

    def _may_write(self, statement: Any) -> bool:
        """To memory, or to a variable. Other work-items may write during a barrier."""
        if not isinstance(statement, ir.Assign) or not statement.target.is_temp:
            return True
        value = statement.value
        if operation_of(value) in ("call", "binop", "inplace_binop", "unary"):
            given = [self._typemap[v.name] for v in value.list_vars()]
            callee = self._typemap[value.func.name] if value.op == "call" else None
            if isinstance(callee, types.BoundFunction):
                if isinstance(callee.this, ItemType | NdItemType):
                    return False
                given.append(callee.this)
            key = getattr(callee, "typing_key", None)
            is_reading = any(key is known for known in _READING_FUNCTIONS)
            return not is_reading and not all(_is_value(t) for t in given if t is not callee)
        return False


def _index_of(store: Any) -> ir.Var | None:
    return store.index_var if isinstance(store, ir.StaticSetItem) else store.index


def _is_value(type_: types.Type) -> bool:
    if isinstance(type_, types.BaseTuple):
        return all(map(_is_value, type_))
    return isinstance(type_, types.Number | types.Boolean | types.NoneType)
