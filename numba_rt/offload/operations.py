"""The operations on whole USM arrays, and the dtypes of their results.

Those are NumPy 2's and dpnp's. A float64, complex128 or int64 scalar counts as a Python number,
which gives way to an array's dtype, unless it can be traced to an array or to a cast.
"""

import math
import operator as op
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.errors import TypingError
from numba.core.utils import OPERATORS_TO_BUILTINS
from numba.np.numpy_support import as_dtype, from_dtype

from ..types.arrays import USMArrayType, is_array
from .dependences import constant_of
from .tasks import operation_of

UFUNC_NAMES = """
    add subtract multiply divide true_divide floor_divide negative positive power remainder mod fmod
    absolute abs fabs sign conjugate exp exp2 expm1 log log2 log10 log1p sqrt cbrt square reciprocal
    sin cos tan arcsin arccos arctan arctan2 hypot sinh cosh tanh arcsinh arccosh arctanh
    deg2rad rad2deg degrees radians bitwise_and bitwise_or bitwise_xor bitwise_not invert
    left_shift right_shift greater greater_equal less less_equal equal not_equal
    logical_and logical_or logical_xor logical_not maximum minimum fmax fmin
    isfinite isinf isnan copysign floor ceil trunc
""".split()
METHOD_NAMES = ("copy", "sum", "prod", "min", "max", "mean", "dot")

_UFUNCS: dict[Any, Any] = {getattr(np, name): getattr(np, name) for name in UFUNC_NAMES} | {
    op.add: np.add, op.sub: np.subtract, op.mul: np.multiply, op.truediv: np.divide,
    op.floordiv: np.floor_divide, op.mod: np.remainder, op.pow: np.power, abs: np.absolute,
    op.neg: np.negative, op.pos: np.positive, op.invert: np.invert,
    op.and_: np.bitwise_and, op.or_: np.bitwise_or, op.xor: np.bitwise_xor,
    op.lshift: np.left_shift, op.rshift: np.right_shift,
    op.lt: np.less, op.le: np.less_equal, op.gt: np.greater, op.ge: np.greater_equal,
    op.eq: np.equal, op.ne: np.not_equal,
}  # fmt: skip
_NAMED: dict[Any, str] = {getattr(np, name): name for name in METHOD_NAMES}
_NAMED |= {np.amin: "min", np.amax: "max", op.matmul: "dot", np.where: "where", math.erf: "erf"}
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_FLOAT_OPERATORS = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/"}
_PYTHON_NUMBERS = {types.int64: int, types.float64: float, types.complex128: complex}


@dataclass(frozen=True)
class Operation:
    """Something that is computed for each element, and perhaps then reduced or stored."""

    operands: tuple[ir.Var, ...]
    dtypes: tuple[np.dtype, ...]
    """What the operands are converted to."""
    formula: str
    """A format, with a field for each operand."""
    dtype: np.dtype
    ndim: int
    reduction: str | None = None
    destination: ir.Var | None = None

    @property
    def variables(self) -> list[ir.Var]:
        return [*self.operands, *filter(None, [self.destination])]

    @property
    def result(self) -> types.Type:
        element = from_dtype(self.dtype)
        return element if self.reduction else USMArrayType(element, self.ndim, "C")


class MethodType(types.Dummy):
    """An array's method, between its look-up and its call."""


class Operations:
    """Recognises them in a function in SSA form. `type_of` gives None for a type not yet known."""

    def __init__(self, function: Any, type_of: Callable[[ir.Var], Any]) -> None:
        self._function, self._type_of = function, type_of

    def method_in(self, value: Any) -> MethodType | None:
        is_method = operation_of(value) == "getattr" and value.attr in METHOD_NAMES
        if is_method and isinstance(self._type_of(value.value), USMArrayType):
            return MethodType(value.attr)
        return None

    def parse(self, value: Any) -> tuple[Any, list[ir.Var]]:
        """The ufunc or the name of what an expression applies, or None, and its operands."""
        callee: Any = self._type_of(value.func) if operation_of(value) == "call" else None
        match operation_of(value):
            case "binop":
                function, operands = value.fn, [value.lhs, value.rhs]
            case "inplace_binop":
                function, operands = value.immutable_fn, [value.lhs, value.rhs]
            case "unary":
                function, operands = value.fn, [value.value]
            case "call" if isinstance(callee, MethodType):
                lookup = self._definition(value.func)
                if operation_of(lookup) == "getattr":
                    return callee.name, [lookup.value, *value.args]
                function, operands = None, []
            case "call" if isinstance(callee, types.Function):
                function, operands = callee.typing_key, list(value.args)
            case _:
                function, operands = None, []
        return _UFUNCS.get(function) or _NAMED.get(function), operands

    def find(self, value: Any) -> Operation | None:
        """Raises TypingError for an operation on USM arrays that cannot be a kernel."""
        function, operands = self.parse(value)
        given = list(map(self._type_of, operands))
        if not function or None in given or not any(isinstance(t, USMArrayType) for t in given):
            return None
        name = (
            getattr(function, "__name__", function)
            if value.op == "call"
            else OPERATORS_TO_BUILTINS.get(value.fn, "@")
        )
        described = (
            f"'{name}' cannot be used on ({', '.join(str(types.unliteral(t)) for t in given)})"
        )
        count = getattr(function, "nin", None) or {"where": 3, "dot": 2}.get(function, 1)
        destination = value.lhs if value.op == "inplace_binop" else None
        if value.op == "call":
            keywords = dict(value.kws)
            if isinstance(function, np.ufunc):
                destination = (
                    operands.pop() if len(operands) == count + 1 else keywords.pop("out", None)
                )
            if keywords or value.vararg or len(operands) != count:
                takes = f"takes {count} operand{'s' * (count > 1)} and no options"
                raise TypingError(f"in compiled code, '{name}' of USM arrays {takes}")
        if destination is not None and self._type_of(destination) is None:
            return None
        if not all(
            isinstance(t.dtype if is_array(t) else t, types.Number | types.Boolean) for t in given
        ):
            raise TypingError(described)
        try:
            operation = self._typed(function, operands)
        except TypeError:
            raise TypingError(described) from None
        if value.op == "inplace_binop" and not is_array(given[0]):
            return operation
        return operation if destination is None else self._into(destination, operation, name)

    def _into(self, destination: ir.Var, operation: Operation, name: str) -> Operation:
        type_ = self._type_of(destination)
        fits = is_array(type_) and type_.mutable and type_.ndim >= operation.ndim
        if (
            not fits
            or operation.reduction
            or not np.can_cast(operation.dtype, as_dtype(type_.dtype), "same_kind")
        ):
            raise TypingError(
                f"the result of '{name}', a {operation.result}, cannot be stored in a {type_}"
            )
        return replace(operation, destination=destination)

    def _typed(self, function: Any, operands: list[ir.Var]) -> Operation:
        given = list(map(self._type_of, operands))
        ndim = max(type_.ndim for type_ in given if is_array(type_))
        kinds = list(map(self._dtype_or_class, operands))

        def operation(dtypes: Any, formula: str, dtype: Any, **more: Any) -> Operation:
            # There is no float16, which is what NumPy makes of the smallest integers.
            *dtypes, dtype = (np.dtype("f4" if d == np.float16 else d) for d in (*dtypes, dtype))
            return Operation(tuple(operands), tuple(dtypes), formula, dtype, ndim, **more)

        if function in _COMPARISONS and all(
            k is int or getattr(k, "kind", "f") in "biu" for k in kinds
        ):
            kinds = [np.dtype(kind) for kind in kinds]  # so that `bytes < 300` is simply true
        if function is np.reciprocal and kinds[0].kind in "biu":  # NumPy alone keeps integers
            kinds = [np.fabs.resolve_dtypes((kinds[0], None))[0]]
        if isinstance(function, np.ufunc):
            *dtypes, dtype = function.resolve_dtypes((*kinds, None))
            formula = self._formula(function, operands, dtypes[0])
            return operation(dtypes, formula, dtype)
        if function == "where":
            dtype = np.result_type(
                *(kind() if isinstance(kind, type) else kind for kind in kinds[1:])
            )
            return operation([bool, dtype, dtype], "({1} if {0} else {2})", dtype)
        if function == "dot":
            if not all(is_array(type_) and type_.ndim == 1 for type_ in given):
                raise TypingError("in compiled code, 'dot' of USM arrays takes two 1-D arrays")
            dtype = np.result_type(*kinds)
            return operation(
                [dtype] * 2, self._formula(np.multiply, operands, dtype), dtype, reduction="dot"
            )
        if function == "erf":
            dtype = np.fabs.resolve_dtypes((kinds[0], None))[0]
            return operation([dtype], "_math.erf({0})", dtype)
        if function in ("min", "max") and kinds[0].kind == "c":
            raise TypeError
        dtype = getattr(np.ones(1, kinds[0]), function)().dtype
        return operation([dtype], "{0}", dtype, reduction=None if function == "copy" else function)

    def _formula(self, ufunc: np.ufunc, operands: list[ir.Var], dtype: np.dtype) -> str:
        if dtype.kind in "fc" and ufunc in _FLOAT_OPERATORS:
            return f"{{0}} {_FLOAT_OPERATORS[ufunc]} {{1}}"
        if dtype.kind == "f" and ufunc is np.power:
            exponent = constant_of(self._function, operands[1])
            if shortcut := {2: "{0} * {0}", 3: "{0} * {0} * {0}", 0.5: "_np.sqrt({0})"}.get(
                exponent
            ):
                return shortcut
        return f"_np.{ufunc.__name__}({', '.join(f'{{{n}}}' for n in range(ufunc.nin))})"

    def _dtype_or_class(self, variable: ir.Var) -> Any:
        type_ = types.unliteral(self._type_of(variable))
        if type_ in _PYTHON_NUMBERS and not self._has_dtype(variable, set()):
            return _PYTHON_NUMBERS[type_]
        return as_dtype(type_.dtype if is_array(type_) else type_)

    def _has_dtype(self, variable: ir.Var, seen: set[str]) -> bool:
        """Whether a 64-bit scalar would be one of NumPy's in Python."""
        if variable.name in seen or self._type_of(variable) not in _PYTHON_NUMBERS:
            return False
        seen.add(variable.name)
        value = self._definition(variable)
        function, operands = self.parse(value)
        match operation_of(value):
            case None:
                return isinstance(value, ir.Global | ir.FreeVar) and isinstance(
                    value.value, np.generic
                )
            case "getitem" | "static_getitem":
                return is_array(self._type_of(value.value))
            case "phi":
                operands = [v for v in value.incoming_values if isinstance(v, ir.Var)]
            case "call" if isinstance(self._type_of(value.func), types.NumberClass):
                return True
        if function and any(is_array(self._type_of(operand)) for operand in operands):
            return True
        return bool(function or operation_of(value) == "phi") and any(
            self._has_dtype(operand, seen) for operand in operands
        )

    def _definition(self, variable: ir.Var) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._function, variable)
