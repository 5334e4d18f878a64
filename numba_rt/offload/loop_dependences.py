"""What the iterations of a loop have to do with each other."""

import math
import operator as op
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import ir, ir_utils

from ..frontend.statements import names_read, operation_of, value_of


@dataclass(frozen=True)
class Reduction:
    combination: str
    """A format that joins two partial results."""
    identity: object = None
    """None if a value may be combined more than once."""


# The sum's identity keeps the sign of a zero.
_SUM, _PRODUCT = Reduction("{} + {}", -0.0), Reduction("{} * {}", 1)
_EITHER_SIDE: dict[Any, Reduction] = {
    **dict.fromkeys((op.add, op.iadd), _SUM),
    **dict.fromkeys((op.mul, op.imul), _PRODUCT),
    **dict.fromkeys((op.and_, op.iand), Reduction("{} & {}")),
    **dict.fromkeys((op.or_, op.ior), Reduction("{} | {}")),
    **dict.fromkeys((op.xor, op.ixor), Reduction("{} ^ {}", 0)),
    **{f: Reduction(f"{f.__name__}({{}}, {{}})") for f in (min, max)},
    **{
        f: Reduction(f"_np.{f.__name__}({{}}, {{}})")
        for f in (np.minimum, np.maximum, np.fmin, np.fmax)
    },
}
_LEFT_SIDE: dict[Any, Reduction] = {
    op.sub: _SUM,
    op.isub: _SUM,
    op.truediv: _PRODUCT,
    op.itruediv: _PRODUCT,
}

_PURE = (abs, bool, complex, float, int, len, max, min, pow, range, round, slice)
_GIVE_PYTHON_NUMBERS = (bool, complex, float, int, len, range, round)
MEASURES = ("itemsize", "ndim", "shape", "size", "strides")
_COMPARISONS = (op.eq, op.ge, op.gt, op.le, op.lt, op.ne)
_STORES = (ir.SetItem, ir.StaticSetItem)
_LOADS = ("getitem", "static_getitem")


def source_name(name: str) -> str:
    """A variable's name without numba's version number."""
    return name.partition(".")[0]


class Body:
    """The statements of one iteration, from before SSA."""

    def __init__(self, function: Any, statements: list, index_names: Sequence[Collection]) -> None:
        self._function, self._statements = function, statements
        self._rank = len(index_names)
        self.axes = {name: axis for axis, names in enumerate(index_names) for name in names}
        self.definitions: dict[str, list] = defaultdict(list)
        for statement in statements:
            if isinstance(statement, ir.Assign):
                self.definitions[statement.target.name].append(statement.value)

    # Scalars

    def reduction_of(self, name: str, observed: set[str]) -> Reduction | None:
        """How a variable accumulates, if that is all that the loop does with it.

        Each value that depends on it must be a copy of another, or another combined with something
        independent. None but the variable itself may be `observed` beyond the iteration.
        """
        partial = {name}
        while readers := [
            s
            for s in self._statements
            if partial.intersection(names_read(s))
            and not (isinstance(s, ir.Assign) and s.target.name in partial)
        ]:
            if not all(isinstance(reader, ir.Assign) for reader in readers):
                return None
            partial.update(reader.target.name for reader in readers)
        steps = {
            self._step(value, partial)
            for variable in partial
            for value in self.definitions[variable]
            if not (isinstance(value, ir.Var) and value.name in partial)
        }
        return steps.pop() if len(steps) == 1 and partial & observed <= {name} else None

    def updates_in_place(self, name: str) -> set[bool]:
        """For the steps of a reduction, whether they are operators such as `+=`."""
        steps = [v for v in self._sources(name, set()) if not isinstance(v, ir.Var)]
        depend = (v for v in steps if any(name in self._behind(used) for used in names_read(v)))
        return {operation_of(value) == "inplace_binop" for value in depend}

    def _behind(self, name: str) -> set[str]:
        seen: set[str] = set()
        list(self._sources(name, seen))
        return seen

    def _step(self, value: Any, partial: set[str]) -> Reduction | None:
        if operation_of(value) in ("binop", "inplace_binop"):
            function, operands = value.fn, [value.lhs, value.rhs]
        elif operation_of(value) == "call" and not value.kws and not value.vararg:
            function, operands = value_of(self._function, value.func), value.args
        else:
            return None
        is_partial = [operand.name in partial for operand in operands]
        if sum(is_partial) != 1 or len(operands) < 2:
            return None
        return _EITHER_SIDE.get(function) or (_LEFT_SIDE.get(function) if is_partial[0] else None)

    def sources_of_dtype(self, name: str) -> set[str | np.dtype]:
        """The variables and the casts that would decide a variable's dtype in Python."""
        found: set[str | np.dtype] = set()
        pending: list = [name]
        while pending:
            if (source := pending.pop()) not in found:
                found.add(source)
                for value in self.definitions.get(source, ()):
                    pending += self._deciding(value)
        return found

    def _deciding(self, value: Any) -> list:
        match operation_of(value):
            case "getitem" | "static_getitem":
                return [value.value.name]
            case "getattr":
                return [] if value.attr in MEASURES else [value.value.name]
            case "binop" if value.fn in _COMPARISONS:
                sources = (s for name in names_read(value) for s in self._sources(name, set()))
                return [np.dtype(bool)] if "getitem" in map(operation_of, sources) else []
            case "call":
                callee = value_of(self._function, value.func)
                if isinstance(callee, type) and issubclass(callee, np.number):
                    return [np.dtype(callee)]
                if gives_python_number(callee):
                    return []
        return _names_in(value)

    # Arrays

    def written(self) -> set[str]:
        return {store.target.name for store in self._stores()}

    def writes_only_own_elements(self) -> bool:
        """Whether each array that is written is touched at one place, which has all the indices."""
        written: dict = {}
        for store in self._stores():
            array, index = self._place(store.target, store)
            if store.target.name in self.definitions or written.setdefault(array, index) != index:
                return False
            if not self._has_every_axis(index):
                return False
        for value in (value for values in self.definitions.values() for value in values):
            operation = operation_of(value)
            if operation in _LOADS:
                array, index = self._place(value.value, value)
                if written.get(array, index) != index:
                    return False
            elif operation == "getattr":
                if value.value.name in written and value.attr != "shape":
                    return False
            elif self._may_write(value) or not written.keys().isdisjoint(_names_in(value)):
                return False
        return True

    def _may_write(self, value: Any) -> bool:
        """Types are not known yet, so whatever might be an array counts as one."""
        if operation_of(value) == "inplace_binop":
            views = [d for d in self.definitions.get(value.lhs.name, ()) if self._may_be_array(d)]
            return bool(views) and not value.lhs.is_temp
        if operation_of(value) != "call":
            return False
        callee = value_of(self._function, value.func)
        is_pure = any(callee is known for known in _PURE) or isinstance(callee, type)
        is_pure |= _is_math(callee)
        lookup = ir_utils.guard(ir_utils.get_definition, self._function, value.func)
        is_pure |= operation_of(lookup) == "getattr" and lookup.attr == "type"  # x.dtype.type(0)
        is_pure |= isinstance(callee, np.ufunc) and len(value.args) == callee.nin
        arguments = [v for v in value.list_vars() if v is not value.func]
        return not is_pure and (callee is None or any(map(self._may_be_array, arguments)))

    def _may_be_array(self, value: Any, depth: int = 0) -> bool:
        if isinstance(value, ir.Var):
            definitions = self.definitions.get(value.name)
            if value.name in self.axes or not definitions or depth > 8:
                return value.name not in self.axes
            return any(self._may_be_array(definition, depth + 1) for definition in definitions)
        if operation_of(value) in _LOADS:
            return not self._has_every_axis(self._place(value.value, value)[1])
        scalars = ("binop", "inplace_binop", "unary", "call", "pair_first")
        return not isinstance(value, ir.Const) and operation_of(value) not in scalars

    def _has_every_axis(self, index: Any) -> bool:
        members = index[1:] if isinstance(index, tuple) and index[0] == "tuple" else [index]
        return set(range(self._rank)) <= set(map(_axis_followed, members))

    def _stores(self) -> Iterator[Any]:
        return (statement for statement in self._statements if isinstance(statement, _STORES))

    def _place(self, array: ir.Var, access: Any) -> tuple:
        index = access.index if isinstance(access.index, ir.Var) else access.index_var
        form = ("constant", repr(access.index)) if index is None else self._form(index)
        return self._form(array), form

    def _form(self, variable: ir.Var, depth: int = 0) -> Any:
        """Equal for variables that are computed alike. That of a loop's index is its axis."""
        definitions = self.definitions.get(variable.name, ())
        if variable.name in self.axes or len(definitions) != 1 or depth > 8:
            return self.axes.get(variable.name, variable.name)
        (value,) = definitions
        if isinstance(value, ir.Var):
            return self._form(value, depth + 1)
        if isinstance(value, ir.Const):
            return "constant", repr(value.value)
        if operation_of(value) == "build_tuple":
            return "tuple", *(self._form(item, depth + 1) for item in value.items)
        if operation_of(value) == "binop":
            return value.fn, self._form(value.lhs, depth + 1), self._form(value.rhs, depth + 1)
        return variable.name

    def _sources(self, name: str, seen: set[str]) -> Iterator[Any]:
        """All the values in the iteration that a variable is computed from."""
        pending = [name]
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                for value in self.definitions.get(name, ()):
                    yield value
                    pending += _names_in(value)


def _is_math(function: object) -> bool:
    return getattr(function, "__module__", None) == math.__name__


def gives_python_number(function: object) -> bool:
    return _is_math(function) or any(function is known for known in _GIVE_PYTHON_NUMBERS)


def _names_in(value: Any) -> list[str]:
    return [value.name] if isinstance(value, ir.Var) else names_read(value)


def _axis_followed(form: Any) -> int | None:
    """The axis of an index such as `i` or `i + 1`."""
    if isinstance(form, tuple) and form[0] in (op.add, op.sub):
        is_constant = isinstance(form[2], tuple) and form[2][0] == "constant"
        return _axis_followed(form[1]) if is_constant else None
    return form if isinstance(form, int) else None


def constant_of(function: Any, variable: ir.Var) -> Any:
    """The value of a variable that is only ever one literal, and otherwise None."""
    definition = ir_utils.guard(ir_utils.get_definition, function, variable)
    return definition.value if isinstance(definition, ir.Const) else None
