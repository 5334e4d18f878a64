"""What an integer would be in Python, which its 64-bit type does not say."""

import enum
import operator as op
from collections.abc import Iterable
from typing import Any

import numpy as np
from numba.core import ir, types

from ..statements import names_read, operation_of
from .integer_typing import OPERATIONS, ROUNDINGS, key_of, scalars_in

_PASSING_ON = frozenset(
    "phi cast unary getiter iternext pair_first exhaust_iter build_tuple".split()
)


class Origin(enum.Flag):
    """What a value is computed from. With none of these, it is from Python's integers."""

    UINT64 = enum.auto()
    """A uint64 that is no widened narrower integer."""
    SIGNED = enum.auto()
    """One of NumPy's signed integers, beside which a uint64 does not wrap."""
    NEGATIVE = enum.auto()
    """A negative literal."""
    PRODUCT = enum.auto()
    """A product or a shift, which may have wrapped."""


_NONE, _ALL = Origin(0), ~Origin(0)


def _of_dtype(type_: types.Type) -> Origin:
    origin = _NONE
    for scalar in scalars_in(type_):
        if scalar == types.uint64:
            origin |= Origin.UINT64
        elif isinstance(scalar, types.Integer) and scalar.signed:
            origin |= Origin.SIGNED
    return origin


def _of_constant(value: object) -> Origin:
    if isinstance(value, tuple):
        return Origin(sum({flag.value for member in value for flag in _of_constant(member)}))
    if isinstance(value, np.signedinteger):
        return Origin.SIGNED
    if isinstance(value, np.uint64) or (isinstance(value, int) and value >= 2**63):
        return Origin.UINT64
    return Origin.NEGATIVE if isinstance(value, int) and value < 0 else _NONE


class Origins:
    """For a typed function in SSA form."""

    def __init__(self, function: Any, typemap: dict) -> None:
        self._definitions, self._typemap = function._definitions, typemap

    def of(self, variables: Iterable[ir.Var]) -> Origin:
        found = _NONE
        pending = [(variable.name, _ALL) for variable in variables]
        seen = set(pending)
        while pending:
            name, counted = pending.pop()
            for definition in self._definitions[name]:
                own, sources, passed_on = self._step(self._typemap[name], definition)
                found |= own & counted
                steps = {(source, counted & passed_on) for source in sources} - seen
                seen |= steps
                pending += steps
        return found

    def _step(self, type_: types.Type, value: Any) -> tuple[Origin, list[str], Origin]:
        """What a definition adds, what it is computed from, and what it takes from those."""
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar) and not _is_array(type_):
            return _of_constant(value.value), [], _NONE
        if isinstance(type_, types.Boolean | types.Float | types.Complex):
            return _NONE, [], _NONE
        if _is_array(type_) or (isinstance(type_, types.Integer) and type_.bitwidth < 64):
            return _of_dtype(getattr(type_, "dtype", type_)), [], _NONE
        if isinstance(value, ir.Var):
            return _NONE, [value.name], _ALL
        kind = operation_of(value)
        if kind in _PASSING_ON:
            return _NONE, names_read(value), _ALL
        if kind in ("getitem", "static_getitem"):
            return _NONE, [value.value.name], _ALL
        if kind in ("binop", "inplace_binop"):
            return self._of_operation(OPERATIONS.get(value.fn), [value.lhs.name, value.rhs.name])
        if kind == "call":
            callee, arguments = self._typemap[value.func.name], [a.name for a in value.args]
            key = key_of(callee)
            if key in (int, range):
                return _NONE, arguments, Origin.NEGATIVE | Origin.PRODUCT
            if key in OPERATIONS or key in (abs, enumerate, zip, tuple, *ROUNDINGS):
                return self._of_operation(OPERATIONS.get(key), arguments)
            if isinstance(callee, types.NumberClass) or _is_array(getattr(callee, "this", None)):
                return _of_dtype(type_), [], _NONE
        if kind == "getattr" and isinstance(self._typemap[value.value.name], types.Record):
            return _of_dtype(type_), [], _NONE
        # An argument, an id, an extent or a helper's result: an int64 counts as Python's.
        return _of_dtype(type_) & Origin.UINT64, [], _NONE

    def _of_operation(self, operation: Any, names: list[str]) -> tuple[Origin, list[str], Origin]:
        own = Origin.PRODUCT if operation in (op.mul, op.lshift, op.pow) else _NONE
        return own, names[:1] if operation in (op.lshift, op.rshift) else names, _ALL


def _is_array(type_: object) -> bool:
    """NumPy's, or one of ours in host code."""
    return hasattr(type_, "ndim") and hasattr(type_, "dtype")
