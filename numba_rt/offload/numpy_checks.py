"""NumPy's checks around the stores and calls that a dpjit function leaves to numba."""

from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.extending import intrinsic, register_jitable
from numba.np.numpy_support import as_dtype
from numba.np.ufunc.dufunc import DUFunc

from ..frontend.integer_bounds import may_overflow, require_fit
from ..frontend.statements import Statements, operation_of
from ..ir.source_lines import SourceLocation
from ..types.arrays import is_array
from .array_layouts import View
from .operations import Operations

# The functions with an `out` that are no ufuncs.
_INPUT_COUNTS: dict[object, int] = {np.clip: 3, np.round: 2, np.around: 2}


@intrinsic(prefer_literal=True)
def _fitted(typing_context: Any, value: Any, class_: types.NumberClass, where: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        require_fit(context, builder, args[0], given, wanted, where.literal_value)
        return context.cast(builder, args[0], given, wanted)

    given, wanted = types.unliteral(value), class_.instance_type
    return wanted(given, class_, where), lower


@intrinsic
def _spoils(typing_context: Any, destination: types.Array, source: types.Array) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        pairs = zip(signature.args, args, strict=True)
        written, read = (View.of(context, builder, *array) for array in pairs)
        return written.spoils(builder, read.stretched(builder, written.shape))

    return types.boolean(destination, source), lower


@register_jitable
def _apart(source: Any, destination: Any) -> Any:
    stretched = np.broadcast_to(source, destination.shape)  # which checks the shapes
    return source.copy() if _spoils(destination, stretched) else source


class Guards:
    """For the statements of a function in SSA form that no task takes the place of."""

    def __init__(self, context: Any, function: Any, operations: Operations) -> None:
        self._context = context
        self._function, self._type_of, self._kinds = function, operations.type_of, operations.kinds

    def add(self, new: Statements, statement: Any) -> None:
        """Adds to `new` what must come first, and makes the statement use it."""
        value: Any = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            statement.value = self._element(new, statement.value, statement.target)
        elif operation_of(value) == "inplace_binop":
            value.rhs = self._operand(new, value.rhs, [value.lhs])
        elif operation_of(value) == "call" and not value.vararg:
            self._add_to_call(new, value, statement.target)

    def _add_to_call(self, new: Statements, call: ir.Expr, result: ir.Var) -> None:
        callee = self._type_of(call.func)
        key: Any = getattr(callee, "typing_key", None)
        lookup = ir_utils.guard(ir_utils.get_definition, self._function, call.func)
        args = call.args = list(call.args)
        is_elementwise = isinstance(key, np.ufunc | DUFunc) and key.signature is None
        if count := key.nin if is_elementwise else _INPUT_COUNTS.get(key):
            outputs = [*args[count:], *(v for name, v in call.kws if name == "out")]
            args[:count] = [self._operand(new, v, outputs) for v in args[:count]]
        elif isinstance(callee, types.Dispatcher) and not callee.dispatcher._can_compile:
            self._add_to_declared_call(new, call, callee)
        elif key in (np.full, np.full_like) and len(args) > 1:
            args[1] = self._element(new, args[1], result, is_assigned=False)
        elif operation_of(lookup) == "getattr" and lookup.attr == "fill" and args:
            args[0] = self._element(new, args[0], lookup.value)

    def _add_to_declared_call(self, new: Statements, call: ir.Expr, callee: Any) -> None:
        """A Python integer must fit the callee's signature."""

        def passed(value: ir.Var, wanted: types.Type) -> ir.Var:
            is_checked = may_overflow(self._type_of(value), wanted) and self._kinds.of(value) is int
            return self._checked(new, value, wanted) if is_checked else value

        keywords = {name: self._type_of(value) for name, value in call.kws}
        given = tuple(map(self._type_of, call.args))
        signature = self._context.resolve_function_type(callee, given, keywords)
        declared = dict(zip(signature.pysig.parameters, signature.args, strict=True))
        if len(given) <= len(declared):
            call.args = list(map(passed, call.args, signature.args))
        call.kws = [(name, passed(value, declared[name])) for name, value in call.kws]

    def _checked(self, new: Statements, value: ir.Var, wanted: types.Type) -> ir.Var:
        where = new.constant(f"\n{SourceLocation.of(self._function.func_id.func, new.location)}")
        return new.call(_fitted, [value, new.named(wanted), where])

    def _element(
        self, new: Statements, value: ir.Var, array: ir.Var, *, is_assigned: bool = True
    ) -> ir.Var:
        """A Python integer must fit. So must NumPy's, if it is assigned to a signed element."""
        type_ = self._type_of(array)
        if not is_array(type_) or not may_overflow(self._type_of(value), type_.dtype):
            return value
        kind = self._kinds.of(value)
        is_narrowed = type_.dtype.signed and not np.can_cast(kind, as_dtype(type_.dtype))
        if kind is int or (is_assigned and is_narrowed):
            return self._checked(new, value, type_.dtype)
        return new.call(type_.dtype, [value])

    def _operand(self, new: Statements, source: ir.Var, outputs: list[ir.Var]) -> ir.Var:
        """numba's ufuncs check neither an output's shape nor whether it overlaps an operand."""
        given = self._type_of(source)
        for output in outputs:
            wanted = self._type_of(output)
            if type(given) is type(wanted) is types.Array and wanted.ndim >= given.ndim > 0:
                source = new.call(_apart, [source, output])
        return source
