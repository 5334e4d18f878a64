"""Type inference that decides which results of a uint64 are signed, and makes them exact.

With Python's integers a uint64 stays one and wraps, as in NumPy. With one of NumPy's signed
integers, where NumPy turns to float64, the result is an int64. So is a difference of narrower
unsigned integers. Where branches meet, a value that does not fit raises OverflowError.
"""

import math
import operator as op
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import ir, types

from ..statements import Statements, assignments, definition_of, new_label, operation_of, reanalyse
from . import exact_integers as exact
from .integer_origins import Origin, Origins
from .integer_typing import (
    COMPARISONS,
    OPERATIONS,
    ROUNDINGS,
    SHIFTS,
    as_sequence,
    changes_nothing,
    holds_uint64,
    is_mixed,
    is_mixed_search,
    is_narrow_unsigned,
    is_uint64,
    is_whole,
    key_of,
    may_be_negative,
    scalars_in,
)

_BITWISE = (op.or_, op.xor)
_NEVER_NEGATIVE = (op.and_, max, math.gcd, *SHIFTS)
_NEVER_WIDER = (op.and_, op.floordiv, op.mod, op.rshift, *_BITWISE)
_BELOW_ZERO = Origin.SIGNED | Origin.NEGATIVE

Path = tuple[int, ...]


def infer_exactly(state: Any, infer: Callable[[], object]) -> None:
    """`infer` sets the `typemap` and `calltypes` of `state`, by `IntegerTyping`.

    It runs as often as is needed. Then `state.locals` also has the types that were decided here.
    """
    declared, return_type = state.locals, state.return_type

    def again(settled: dict) -> _Typed:
        state.locals, state.return_type = {**settled, **declared}, return_type
        infer()
        return _Typed(state)

    typed = again({})
    if not any(map(_needs_a_look, state.typemap.values())):
        return
    if return_type is None and _join_returns(state.func_ir, state.typemap):
        typed = again({})
    signed: dict[str, types.Type] = {}
    while found := {n: t for n, t in typed.misread_results() if n not in {**signed, **declared}}:
        typed = again(signed := signed | found)
    if kept := typed.make_exact(declared):
        reanalyse(state.func_ir)
        again(signed | kept)


def _needs_a_look(type_: types.Type) -> bool:
    return key_of(type_) in ROUNDINGS or any(map(is_uint64, scalars_in(type_)))


def _members(type_: types.Type, path: Path = ()) -> Iterator[tuple[Path, types.Type]]:
    if isinstance(type_, types.BaseTuple):
        for position, member in enumerate(type_):
            yield from _members(member, (*path, position))
    else:
        yield path, type_


def _signed_at(type_: types.Type, paths: set[Path], path: Path = ()) -> types.Type:
    if isinstance(type_, types.BaseTuple):
        members = [_signed_at(member, paths, (*path, i)) for i, member in enumerate(type_)]
        return types.BaseTuple.from_types(members, getattr(type_, "instance_class", None))
    return types.int64 if path in paths else type_


def _changing_sign(source: types.Type, target: types.Type) -> list[Path]:
    """The members that an assignment would carry between uint64 and a signed type."""
    wanted = dict(_members(target))
    return [path for path, given in _members(source) if is_mixed([given, wanted.get(path)])]


def _join_returns(function: Any, typemap: dict) -> bool:
    """Returns of different types become branches that meet, and are then treated as such."""
    exits = {n: b for n, b in function.blocks.items() if isinstance(b.terminator, ir.Return)}
    casts = [definition_of(function, block.terminator.value) for block in exits.values()]
    returned = [cast.value for cast in casts]
    if len(exits) < 2 or not is_mixed([s for v in returned for s in scalars_in(typemap[v.name])]):
        return False
    label, last = new_label(function), exits[max(exits)]
    new = Statements(last.scope, last.terminator.loc)
    joined = ir.Expr.phi(new.location)
    joined.incoming_values, joined.incoming_blocks = returned, list(exits)
    result = new.assign(ir.Expr.cast(new.assign(joined), new.location))
    for block in exits.values():
        block.body[-1] = ir.Jump(label, block.terminator.loc)
    function.blocks[label] = ir.Block(new.scope, new.location)
    function.blocks[label].body = [*new, ir.Return(result, new.location)]
    reanalyse(function)
    return True


class _Typed:
    """A function in SSA form, with the types of one inference."""

    def __init__(self, state: Any) -> None:
        self._function, self._typemap = state.func_ir, state.typemap
        self._signatures = state.calltypes
        self._origins = Origins(state.func_ir, state.typemap)

    def _type(self, variable: ir.Var) -> types.Type:
        return self._typemap[variable.name]

    def _call(self, value: Any) -> tuple[Any, list[ir.Var]]:
        """The function and operands of an operator or a call."""
        match operation_of(value):
            case "binop" | "inplace_binop":
                return value.fn, [value.lhs, value.rhs]
            case "getitem":
                return op.getitem, [value.value]
            case "getiter":
                return "getiter", [value.value]
            case "unary":
                return value.fn, [value.value]
            case "call" if not value.vararg:
                return key_of(self._type(value.func)), [*value.args, *dict(value.kws).values()]
        return None, []

    def _integer_operation(self, value: Any) -> tuple[Any, list[ir.Var]]:
        function, operands = self._call(value)
        is_integer = operands and all(is_whole(self._type(operand)) for operand in operands)
        return OPERATIONS.get(function) if is_integer else None, operands

    def _signed(self, operands: list[ir.Var]) -> list[ir.Var]:
        signed = (operand for operand in operands if may_be_negative(self._type(operand)))
        return [operand for operand in signed if not self._is_shifted_literal(operand)]

    def _is_shifted_literal(self, variable: ir.Var) -> bool:
        """`1 << 63` is negative as an int64, and right when its bits are read as a uint64."""
        operation, operands = self._integer_operation(definition_of(self._function, variable))
        return operation is op.lshift and getattr(self._type(operands[0]), "literal_value", -1) >= 0

    def misread_results(self) -> Iterator[tuple[str, types.Type]]:
        """The variables that are typed uint64 and should not be, with their right types."""
        for statement in assignments(self._function):
            type_ = self._type(statement.target)
            unsigned = {path for path, member in _members(type_) if member == types.uint64}
            if unsigned and (paths := self._negative_members(statement.value, type_) & unsigned):
                yield statement.target.name, _signed_at(type_, paths)
            elif type_ == types.uint64 and self._stays_narrow(statement.value):
                yield statement.target.name, types.uint32

    def _stays_narrow(self, value: Any) -> bool:
        """So that a helper does not take it for a uint64, and a product of two still fits."""
        operation, operands = self._integer_operation(value)
        counted = operands[:1] if operation is op.rshift else operands
        return operation in _NEVER_WIDER and all(is_narrow_unsigned(self._type(v)) for v in counted)

    def _negative_members(self, value: Any, type_: types.Type) -> set[Path]:
        if operation_of(value) == "phi":
            incoming = [v for v in value.incoming_values if isinstance(v, ir.Var)]
            paths = {v: _changing_sign(self._type(v), type_) for v in incoming}
            signed = [variable for variable in incoming if paths[variable]]
            is_signed = signed and self._goes_below_zero(signed, incoming)
            return {path for variable in signed for path in paths[variable] if is_signed}
        # A variable keeps the types that it had while inference was under way.
        if isinstance(value, ir.Var):
            return set(_changing_sign(self._type(value), type_))
        if operation_of(value) == "build_tuple":
            built = types.BaseTuple.from_types([self._type(item) for item in value.items])
            return set(_changing_sign(built, type_))
        signature = self._signatures.get(value) if isinstance(value, ir.Expr) else None
        if signature is not None and (stale := _changing_sign(signature.return_type, type_)):
            return set(stale)
        operation, operands = self._integer_operation(value)
        if operation and self._may_give_negative(operation, operands):
            return {path for path, _ in _members(type_)}
        return set()

    def _goes_below_zero(self, signed: list[ir.Var], operands: list[ir.Var]) -> bool:
        is_widened = Origin.UINT64 not in self._origins.of(operands)
        return is_widened or bool(self._origins.of(signed) & _BELOW_ZERO)

    def _may_give_negative(self, operation: Any, operands: list[ir.Var]) -> bool:
        if operation in _NEVER_NEGATIVE:
            return operation in SHIFTS and bool(self._signed(operands[:1]))
        if operation is op.neg and not is_uint64(self._type(operands[0])):
            return False  # it wraps in the operand's own width
        if signed := self._signed(operands[:1] if operation is op.pow else operands):
            return self._goes_below_zero([] if operation in _BITWISE else signed, operands)
        return operation in (op.sub, op.neg) and self._goes_below_zero([], operands)

    def make_exact(self, declared: dict) -> dict[str, types.Type]:
        """Adds calls and checks. Gives the types that the variables concerned must keep."""
        kept = {}
        for label, block in list(self._function.blocks.items()):
            new = Statements(block.scope, block.loc)
            for statement in block.body:
                new.location, count = statement.loc, len(new)
                if not isinstance(statement, ir.Assign):
                    new.append(statement)
                    continue
                target, is_changed = statement.target, False
                if operation_of(statement.value) == "phi" and target.name not in declared:
                    is_changed = self._check_incoming(label, statement)
                self._rewrite(statement, new)
                if is_changed or new[count:] != [statement]:
                    kept[target.name] = self._type(target)
            block.body = list(new)
        return kept

    def _rewrite(self, statement: ir.Assign, new: Statements) -> None:
        function, operands = self._call(statement.value)
        target, given = statement.target, [self._type(operand) for operand in operands]
        operation, _ = self._integer_operation(statement.value)
        for operand, type_ in zip(operands, given, strict=True):
            if _changing_sign(type_, as_sequence(function, type_)):
                self._check_members(operand, new)
        if function is sum and self._type(target) == types.uint64 and holds_uint64(given[0]):
            new.call(exact.total, operands, target)
        elif changes_nothing(function, given):
            new.assign(operands[0], target)
        elif is_mixed_search(function, given):
            self._search(operands[0], operands[1], target, new)
        elif operation and is_mixed(given) and self._signed(operands):
            self._check_operands(operation, operands, target, new)
            if operation not in exact.EXACT:
                new.append(statement)
            elif len(operands) == 2:
                new.call(exact.EXACT[operation], operands, target)
            else:
                self._fold(operation, operands, target, new)
        else:
            new.append(statement)

    def _check_members(self, members: ir.Var, new: Statements) -> None:
        if Origin.UINT64 in self._origins.of([members]):  # a widened integer just wraps
            for position, type_ in enumerate(self._type(members)):
                if is_uint64(type_):
                    new.call(exact.as_int64, [new.member(members, position)])

    def _search(self, values: ir.Var, wanted: ir.Var, target: ir.Var, new: Statements) -> None:
        if not isinstance(type_ := self._type(values), types.BaseTuple):
            new.call(exact.contains, [values, wanted], target)
            return
        found = new.constant(False)
        for position in range(len(type_)):
            is_equal = new.call(exact.EXACT[op.eq], [new.member(values, position), wanted])
            found = new.call(op.or_, [found, is_equal])
        new.assign(found, target)

    def _fold(self, operation: Any, operands: list, target: ir.Var, new: Statements) -> None:
        """`min` or `max` of several: first of each sign, and then of the two results."""
        signed = self._signed(operands)
        groups = signed, [operand for operand in operands if operand not in signed]
        best = [new.call(operation, group) if len(group) > 1 else group[0] for group in groups]
        new.call(exact.EXACT[operation], best, target)

    def _check_operands(
        self, operation: Any, operands: list[ir.Var], target: ir.Var, new: Statements
    ) -> None:
        """NumPy refuses a negative Python integer beside a uint64. So do we, where it matters."""
        is_unsigned = is_uint64(scalars_in(self._type(target))[0])
        if not is_unsigned or operation in (*_NEVER_NEGATIVE, *_BITWISE, *COMPARISONS):
            return
        unsigned = next(operand for operand in operands if is_uint64(self._type(operand)))
        if isinstance(self._type(unsigned), types.Literal) and operation not in exact.EXACT:
            return  # such a literal is a hash's, which means to wrap
        for signed in self._signed(operands[:1] if operation is op.sub else operands):
            if Origin.PRODUCT in self._origins.of([signed]) and operation not in exact.EXACT:
                continue
            if operation is op.add:
                new.call(exact.require_natural_sum, [unsigned, signed])
            else:
                new.call(exact.require_natural, [signed])

    def _check_incoming(self, label: int, statement: ir.Assign) -> bool:
        phi, is_changed = statement.value, False
        for position, variable in enumerate(phi.incoming_values):
            if not isinstance(variable, ir.Var):
                continue
            members = dict(_members(self._type(variable)))
            for path in _changing_sign(self._type(variable), self._type(statement.target)):
                is_large = is_uint64(members[path])
                if not is_large and Origin.PRODUCT in self._origins.of([variable]):
                    continue
                new = Statements(variable.scope, self._location_of(variable, statement))
                member = variable
                for index in path:
                    member = new.member(member, index)
                new.call(exact.as_int64 if is_large else exact.require_natural, [member])
                self._add_to_edge(phi.incoming_blocks[position], label, new)
                is_changed = True
        return is_changed

    def _location_of(self, variable: ir.Var, otherwise: ir.Assign) -> ir.Loc:
        places = (s.loc for s in assignments(self._function) if s.target.name == variable.name)
        return next(places, otherwise.loc)

    def _add_to_edge(self, source: int, target: int, new: Statements) -> None:
        blocks, label = self._function.blocks, new_label(self._function)
        end = blocks[source].terminator
        for field in ("target", "truebr", "falsebr"):
            if getattr(end, field, None) == target:
                setattr(end, field, label)
        for phi in blocks[target].find_exprs("phi"):
            phi.incoming_blocks[:] = [label if n == source else n for n in phi.incoming_blocks]
        blocks[label] = ir.Block(blocks[target].scope, new.location)
        blocks[label].body = [*new, ir.Jump(target, new.location)]
