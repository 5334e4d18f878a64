"""The operations on whole arrays, and the dtypes of their results.

Those are NumPy 2's and dpnp's. `promotion` says what part a scalar has in them.
"""

import math
import operator as op
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.errors import TypingError
from numba.core.utils import OPERATORS_TO_BUILTINS
from numba.np.numpy_support import as_dtype

from ..base.dtypes import is_half, kind_of
from ..frontend.statements import operation_of
from ..njit.arrays import held_type
from ..njit.creation import element_type
from ..types.arrays import USMArrayType, is_array
from ..types.elements import element_of, has_half, parse_dtype
from .loop_dependences import constant_of
from .promotion import Kinds, common_dtype

UFUNC_NAMES = """
    add subtract multiply divide true_divide floor_divide negative positive power remainder mod fmod
    absolute abs fabs sign conjugate exp exp2 expm1 log log2 log10 log1p sqrt cbrt square reciprocal
    sin cos tan arcsin arccos arctan arctan2 hypot sinh cosh tanh arcsinh arccosh arctanh
    deg2rad rad2deg degrees radians bitwise_and bitwise_or bitwise_xor bitwise_not invert
    left_shift right_shift greater greater_equal less less_equal equal not_equal
    logical_and logical_or logical_xor logical_not maximum minimum fmax fmin
    isfinite isinf isnan copysign floor ceil trunc
""".split()
# Kernels lack these.
_NUMPY_ONLY = (
    np.float_power, np.gcd, np.lcm, np.ldexp, np.logaddexp, np.logaddexp2, np.nextafter, np.rint,
    np.signbit, np.spacing,
)  # fmt: skip
# Each with what joins two partial results.
REDUCTIONS = {
    "sum": np.add, "mean": np.add, "dot": np.add, "prod": np.multiply, "min": np.minimum,
    "max": np.maximum, "any": np.logical_or, "all": np.logical_and,
}  # fmt: skip
FUNCTION_NAMES = ("copy", *REDUCTIONS)
_METHOD_NAMES = (*FUNCTION_NAMES, "astype")

_UFUNCS: dict[Any, Any] = {getattr(np, name): getattr(np, name) for name in UFUNC_NAMES} | {
    op.add: np.add, op.sub: np.subtract, op.mul: np.multiply, op.truediv: np.divide,
    op.floordiv: np.floor_divide, op.mod: np.remainder, op.pow: np.power, abs: np.absolute,
    op.neg: np.negative, op.pos: np.positive, op.invert: np.invert,
    op.and_: np.bitwise_and, op.or_: np.bitwise_or, op.xor: np.bitwise_xor,
    op.lshift: np.left_shift, op.rshift: np.right_shift,
    op.lt: np.less, op.le: np.less_equal, op.gt: np.greater, op.ge: np.greater_equal,
    op.eq: np.equal, op.ne: np.not_equal,
}  # fmt: skip
_UFUNCS |= {ufunc: ufunc for ufunc in _NUMPY_ONLY}
_NAMED: dict[Any, str] = {getattr(np, name): name for name in FUNCTION_NAMES}
_NAMED |= {np.amin: "min", np.amax: "max", op.matmul: "dot", np.matmul: "dot"}
_NAMED |= {np.where: "where", math.erf: "erf"}
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_WHERE = "({1} if {0} else {2})"
_FLOAT_OPERATORS = {np.add: "+", np.subtract: "-", np.multiply: "*", np.divide: "/"}
_POWERS = {2: "{0} * {0}", 3: "{0} * {0} * {0}", 0.5: "_np.sqrt({0})"}
_DPNP_RECIPROCAL = "dpnp.reciprocal"
"""The name of a global that stands for dpnp's function, which makes floats of integers."""


class _Unsupported(Exception):
    """NumPy may allow it, but it is not among our operations."""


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
    axis: ir.Var | None = None
    """The one that is reduced, unless all are."""
    keepdims: bool = False
    is_masked: bool = False
    """Whether the first operand is a mask, which must have the shape of the last."""
    kinds: tuple = ()
    """Those of the operands."""
    is_numpy: bool = False
    """Whether all its arrays are NumPy's, and so its result too."""
    layout: str = "C"
    rounded_to: np.dtype | None = None
    """The half that a sum in float32 becomes."""

    @property
    def variables(self) -> list[ir.Var]:
        return [*self.operands, *filter(None, [self.destination, self.axis])]

    @property
    def is_along_axis(self) -> bool:
        return self.axis is not None and self.ndim > 1

    @property
    def array_class(self) -> type:
        return types.Array if self.is_numpy else USMArrayType

    @property
    def result(self) -> types.Type:
        element = element_of(self.dtype if self.rounded_to is None else self.rounded_to)
        if self.is_along_axis:
            return self.array_class(element, self.ndim - (not self.keepdims), "C")
        return element if self.reduction else self.array_class(element, self.ndim, self.layout)


class MethodType(types.Dummy):
    """An array's method, between its look-up and its call."""


def _options_of(call: Any, function: Any, rest: list, is_numpy: bool) -> dict:
    """By name, the arguments after the operands. `rest` has those that go by position."""
    known: tuple[str, ...] = ("out",) if isinstance(function, np.ufunc) else ()
    if function == "astype":
        known = ("dtype",)
    elif function in REDUCTIONS and function != "dot":
        known = ("axis", *["dtype"] * (is_numpy and function == "sum"), "keepdims")
    by_position = (option for option in known if option != "keepdims")
    options = dict([*zip(by_position, rest, strict=False), *dict(call.kws).items()])
    if call.vararg or len(rest) + len(call.kws) != len(options) or options.keys() - set(known):
        raise _Unsupported
    return options


def _operand_count(function: Any) -> int:
    return getattr(function, "nin", None) or {"where": 3, "dot": 2}.get(function, 1)


def _with_article(type_: types.Type) -> str:
    return f"{'an' if str(type_).startswith(('a', 'i')) else 'a'} {type_}"


def _is_number(type_: types.Type) -> bool:
    return isinstance(type_, types.Number | types.Boolean)


def _is_plain_array(type_: types.Type) -> bool:
    """A subclass, such as a record's field or an extension's array, has rules of its own."""
    return type(type_) in (types.Array, USMArrayType)


class Operations:
    """Recognises them in a function in SSA form. `type_of` gives None for a type not yet known.

    `library_uses` has the expressions that are library calls.
    """

    def __init__(
        self,
        function: Any,
        type_of: Callable[[ir.Var], Any],
        library_uses: Mapping,
        kinds: Kinds | None = None,
    ) -> None:
        self._function = function
        self.type_of = lambda variable: held_type(type_of(variable))
        self.kinds = kinds or Kinds(function, self.type_of, self.parse, library_uses)

    def method_in(self, value: Any) -> MethodType | None:
        is_method = operation_of(value) == "getattr" and value.attr in _METHOD_NAMES
        if is_method and isinstance(self.type_of(value.value), USMArrayType):
            return MethodType(value.attr)
        return None

    def parse(self, value: Any) -> tuple[Any, list[ir.Var]]:
        """The ufunc or the name of what an expression applies, or None, and its operands."""
        callee: Any = self.type_of(value.func) if operation_of(value) == "call" else None
        match operation_of(value):
            case "binop":
                function, operands = value.fn, [value.lhs, value.rhs]
            case "inplace_binop":
                function, operands = value.immutable_fn, [value.lhs, value.rhs]
            case "unary":
                function, operands = value.fn, [value.value]
            case "call" if isinstance(callee, MethodType | types.BoundFunction):
                lookup = self._definition(value.func)
                is_known_method = operation_of(lookup) == "getattr" and lookup.attr in _METHOD_NAMES
                if is_known_method and is_array(self.type_of(lookup.value)):
                    return lookup.attr, [lookup.value, *value.args]
                function, operands = None, []
            case "call" if isinstance(callee, types.Function):
                function, operands = callee.typing_key, list(value.args)
            case _:
                function, operands = None, []
        return _UFUNCS.get(function) or _NAMED.get(function), operands

    def find(self, value: Any) -> Operation | None:
        """None for what is left to numba or a library. Raises TypingError if NumPy refuses it."""
        function, operands = self.parse(value)
        if not function:
            return None
        keywords = dict(value.kws).values() if value.op == "call" else ()
        given = list(map(self.type_of, [*operands, *keywords]))
        if None in given:
            return None
        arrays = list(filter(is_array, given))
        is_numpy = not any(isinstance(type_, USMArrayType) for type_ in arrays)
        if function in (("copy", "astype") if is_numpy else _NUMPY_ONLY):
            return None
        if not arrays or (is_numpy and not all(map(_is_plain_array, arrays))):
            return None
        try:
            operation = self._operation(value, function, operands, is_numpy=is_numpy)
        except _Unsupported:
            return None
        # NumPy makes scalars of 0-d results.
        return operation if operation.ndim or operation.destination or not is_numpy else None

    def _operation(self, value: Any, function: Any, operands: list, *, is_numpy: bool) -> Operation:
        name = (
            getattr(function, "__name__", function)
            if value.op == "call"
            else OPERATORS_TO_BUILTINS.get(value.fn, "@")
        )
        given = [types.unliteral(self.type_of(operand)) for operand in operands]
        described = f"'{name}' cannot be used on ({', '.join(map(str, given))})"
        count = _operand_count(function)
        is_in_place = value.op == "inplace_binop" and is_array(given[0])
        if is_in_place and function == "dot":
            raise _Unsupported
        destination = value.lhs if is_in_place else None
        options: dict[str, ir.Var] = {}
        if value.op == "call":
            options = _options_of(value, function, operands[count:], is_numpy)
            if len(operands) < count:
                raise _Unsupported
            options = {k: v for k, v in options.items() if self.type_of(v) != types.none}
            operands, given, destination = operands[:count], given[:count], options.get("out")
        if destination is None and not any(map(is_array, given)):
            raise _Unsupported
        if not all(_is_number(type_.dtype if is_array(type_) else type_) for type_ in given):
            raise _Unsupported
        try:
            operation = self._typed(value, function, operands, options.get("dtype"))
        except TypeError:
            raise (
                TypingError(described) if isinstance(function, np.ufunc) else _Unsupported
            ) from None
        layouts = {type_.layout for type_ in given if is_array(type_)}
        is_fortran = is_numpy and "F" in layouts and "C" not in layouts
        operation = replace(operation, is_numpy=is_numpy, layout="F" if is_fortran else "C")
        if operation.reduction:
            operation = self._along(operation, options.get("axis"), options.get("keepdims"))
        return operation if destination is None else self._into(destination, operation, name)

    def masked_store(self, store: Any) -> Operation | None:
        """`array[mask] = number`."""
        index = store.index if isinstance(store, ir.SetItem) else store.index_var
        variables = index, store.value, store.target
        mask, value, array = (variable and self.type_of(variable) for variable in variables)
        is_mask = is_array(mask) and mask.dtype == types.boolean
        if not is_mask or not _is_plain_array(array) or value is None:
            return None
        is_numpy = not any(isinstance(type_, USMArrayType) for type_ in (mask, array))
        if mask.ndim != array.ndim or not _is_number(value) or not _is_number(array.dtype):
            return None
        dtype = as_dtype(array.dtype)
        if not array.mutable or (isinstance(value, types.Complex) and dtype.kind != "c"):
            raise TypingError(f"a {types.unliteral(value)} cannot be stored in a {array}")
        return Operation(
            variables,
            (np.dtype(bool), dtype, dtype),
            _WHERE,
            dtype,
            array.ndim,
            destination=store.target,
            is_masked=True,
            kinds=tuple(map(self.kinds.of, variables)),
            is_numpy=is_numpy,
        )

    def _along(self, operation: Operation, axis: Any, keepdims: Any) -> Operation:
        keeps = keepdims is not None and getattr(self.type_of(keepdims), "literal_value", None)
        if keeps not in (False, True) or (keeps and (axis is None or operation.ndim < 2)):
            raise _Unsupported
        if axis is None:
            return operation
        if not isinstance(self.type_of(axis), types.Integer) or not operation.ndim:
            raise _Unsupported
        return replace(operation, axis=axis, keepdims=bool(keeps))

    def _into(self, destination: ir.Var, operation: Operation, name: str) -> Operation:
        type_ = self.type_of(destination)
        if is_array(type_) and not _is_number(type_.dtype):
            raise _Unsupported
        fits = is_array(type_) and type_.mutable and type_.ndim >= operation.ndim
        if (
            not fits
            or operation.reduction
            or not np.can_cast(operation.dtype, as_dtype(type_.dtype), "same_kind")
        ):
            raise TypingError(
                f"the {operation.ndim}-D {operation.dtype} result of '{name}' "
                f"cannot be stored in {_with_article(type_)}"
            )
        return replace(operation, destination=destination)

    def _typed(self, value: Any, function: Any, operands: list, wanted: ir.Var | None) -> Operation:
        given = list(map(self.type_of, operands))
        ndim = max((type_.ndim for type_ in given if is_array(type_)), default=0)
        kinds = list(map(self.kinds.of, operands))
        asked = wanted and parse_dtype(self.type_of(wanted))

        def operation(dtypes: Any, formula: str, dtype: Any, **more: Any) -> Operation:
            *dtypes, dtype = map(np.dtype, (*dtypes, dtype))
            is_sum = more.get("reduction") in ("sum", "mean", "dot")
            more["rounded_to"] = dtype if is_sum and is_half(dtype) else None
            # NumPy also makes a float16 of the smallest integers, where dpnp may not.
            if is_sum or not has_half([*(getattr(t, "dtype", t) for t in given), asked]):
                *dtypes, dtype = (np.dtype("f4") if is_half(d) else d for d in (*dtypes, dtype))
            return Operation(
                tuple(operands), tuple(dtypes), formula, dtype, ndim, kinds=tuple(kinds), **more
            )

        if function in _COMPARISONS and all(
            k is int or getattr(k, "kind", "f") in "biu" for k in kinds
        ):
            # So that `bytes < 300` is simply true.
            pairs = zip(kinds, given, strict=True)
            kinds = [as_dtype(types.unliteral(t)) if kind is int else kind for kind, t in pairs]
        callee = self._definition(value.func) if value.op == "call" else None
        is_dpnps = isinstance(callee, ir.Global) and callee.name == _DPNP_RECIPROCAL
        if is_dpnps and kinds[0].kind in "biu":
            kinds = [np.fabs.resolve_dtypes((kinds[0], None))[0]]
        if isinstance(function, np.ufunc):
            *dtypes, dtype = function.resolve_dtypes((*kinds, None))
            formula = self._formula(function, operands, dtypes[0])
            return operation(dtypes, formula, dtype)
        if function == "where":
            dtype = common_dtype(kinds[1:])
            return operation([bool, dtype, dtype], _WHERE, dtype)
        if function == "dot":
            if not all(is_array(type_) and type_.ndim == 1 for type_ in given):
                raise _Unsupported
            dtype = np.result_type(*kinds)
            return operation(
                [dtype] * 2, self._formula(np.multiply, operands, dtype), dtype, reduction="dot"
            )
        if function == "erf":
            dtype = np.fabs.resolve_dtypes((kinds[0], None))[0]
            return operation([dtype], "_math.erf({0})", dtype)
        if function == "astype":
            if wanted is None:
                raise TypeError
            dtype = as_dtype(element_type(self.type_of(wanted), types.float64))
            if kind_of(dtype) not in ("bc" if kinds[0].kind == "c" else "biufc"):
                raise TypeError
            return operation([dtype], "{0}", dtype)
        if function in ("min", "max") and kinds[0].kind == "c":
            raise TypeError
        dtype = getattr(np.ones(1, kinds[0]), function)().dtype
        if wanted is not None:
            dtype = as_dtype(element_type(self.type_of(wanted), types.float64))
        return operation([dtype], "{0}", dtype, reduction=None if function == "copy" else function)

    def _formula(self, ufunc: np.ufunc, operands: list[ir.Var], dtype: np.dtype) -> str:
        if kind_of(dtype) in "fc" and ufunc in _FLOAT_OPERATORS:
            return f"{{0}} {_FLOAT_OPERATORS[ufunc]} {{1}}"
        exponent = constant_of(self._function, operands[-1])
        if dtype.kind == "i" and ufunc is np.power and (exponent is None or exponent < 0):
            return "_np.power({0}, _exponent({1}))"
        if dtype.kind == "f" and not is_half(dtype) and ufunc is np.power and exponent in _POWERS:
            return _POWERS[exponent]
        return f"_np.{ufunc.__name__}({', '.join(f'{{{n}}}' for n in range(ufunc.nin))})"

    def _definition(self, variable: ir.Var) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._function, variable)
