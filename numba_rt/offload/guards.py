"""NumPy's checks around the stores that numba or the runtime makes for a dpjit function."""

from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.extending import intrinsic, register_jitable
from numba.np.numpy_support import as_dtype
from numba.np.ufunc.dufunc import DUFunc

from ..compiler.diagnostics import Site
from ..compiler.integer_bounds import may_overflow, require_fit
from ..lowering.statements import operation_of
from ..types.arrays import is_array
from .operations import Operations
from .tasks import Statements
from .views import View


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

    def __init__(self, function: Any, operations: Operations) -> None:
        self._function, self._type_of, self._kinds = function, operations.type_of, operations.kinds

    def add(self, new: Statements, statement: Any) -> None:
        """Adds to `new` what must come first, and makes the statement use it."""
        value = statement.value if isinstance(statement, ir.Assign) else None
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            statement.value = self._element(new, statement.value, statement.target)
        elif operation_of(value) == "inplace_binop":
            value.rhs = self._operand(new, value.rhs, [value.lhs])
        elif operation_of(value) == "call" and not value.vararg:
            self._add_to_call(new, value, statement.target)

    def _add_to_call(self, new: Statements, call: ir.Expr, result: ir.Var) -> None:
        key = getattr(self._type_of(call.func), "typing_key", None)
        lookup = ir_utils.guard(ir_utils.get_definition, self._function, call.func)
        args = call.args = list(call.args)
        if isinstance(key, np.ufunc | DUFunc) and key.signature is None:
            outputs = [*args[key.nin :], *(v for name, v in call.kws if name == "out")]
            args[: key.nin] = [self._operand(new, v, outputs) for v in args[: key.nin]]
        elif key in (np.full, np.full_like) and len(args) > 1:
            args[1] = self._element(new, args[1], result, is_assigned=False)
        elif operation_of(lookup) == "getattr" and lookup.attr == "fill" and args:
            args[0] = self._element(new, args[0], lookup.value)

    def _element(
        self, new: Statements, value: ir.Var, array: ir.Var, *, is_assigned: bool = True
    ) -> ir.Var:
        """A Python integer must fit. So must NumPy's, if it is assigned to a signed element."""
        type_ = self._type_of(array)
        if not is_array(type_) or not may_overflow(self._type_of(value), type_.dtype):
            return value
        kind, class_ = self._kinds.of(value), new.named(type_.dtype)
        is_narrowed = type_.dtype.signed and not np.can_cast(kind, as_dtype(type_.dtype))
        if kind is not int and not (is_assigned and is_narrowed):
            return new.assign(ir.Expr.call(class_, [value], (), new.location))
        where = new.constant(f"\n{Site.of(self._function.func_id.func, new.location)}")
        return new.call(_fitted, [value, class_, where])

    def _operand(self, new: Statements, source: ir.Var, outputs: list[ir.Var]) -> ir.Var:
        """numba's ufuncs check neither an output's shape nor whether it overlaps an operand."""
        given = self._type_of(source)
        for output in outputs:
            wanted = self._type_of(output)
            if type(given) is type(wanted) is types.Array and wanted.ndim >= given.ndim > 0:
                source = new.call(_apart, [source, output])
        return source
