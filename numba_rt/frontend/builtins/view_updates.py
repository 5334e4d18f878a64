"""In-place operators on views, and ufuncs with a view as `out`.

numba's check neither shapes nor overlap, and compute in other dtypes than NumPy's.
"""

import functools
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload
from numba.np.numpy_support import as_dtype

from ...types.elements import DateType, element_of
from ...types.weak_scalars import weak_complex, weak_float
from .. import abi
from ..target.device_function import DeviceFunction
from ..target.redirects import Choice, Operand, redirect
from .overlap import (
    BACKWARDS,
    FORWARDS,
    along_memory,
    broadcast,
    element_address,
    index_at,
    is_spread_over_itself,
    may_interfere,
    safe_orders,
)
from .support import I64

MAX_COPIED = 64
"""The most elements that are held in private memory, where no order of work is safe."""

_IN_PLACE: dict[object, np.ufunc] = {
    operator.iadd: np.add,
    operator.isub: np.subtract,
    operator.imul: np.multiply,
    operator.itruediv: np.true_divide,
    operator.ifloordiv: np.floor_divide,
    operator.imod: np.remainder,
    operator.ipow: np.power,
    operator.ilshift: np.left_shift,
    operator.irshift: np.right_shift,
    operator.iand: np.bitwise_and,
    operator.ior: np.bitwise_or,
    operator.ixor: np.bitwise_xor,
}
_UFUNCS = [
    value for value in vars(np).values() if isinstance(value, np.ufunc) and not value.signature
]
_MISSHAPEN = "an operand cannot be broadcast to the shape of the array that takes the result"
_OVERLAPPING = (
    "an operand overlaps the array that takes the result, and would need a copy of more than "
    f"{MAX_COPIED} elements; copy it to a PrivateArray first"
)


def _spread(operand: Any, out: Any) -> Any:
    """An array with the shape of `out`. For a number, that is `out`, which is in no one's way."""


def _element(operand: Any, spread: Any, index: Any) -> Any:
    """That of an array, or the number itself."""


@overload(_spread)
def _spread_overload(operand, out):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    if isinstance(operand, types.Array):
        return lambda operand, out: broadcast(operand, out, _MISSHAPEN)
    return lambda operand, out: out


@overload(_element)
def _element_overload(operand, spread, index):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    if isinstance(operand, types.Array):
        return lambda operand, spread, index: spread[index]
    return lambda operand, spread, index: operand


@intrinsic
def _buffer_for(typing_context: Any, array: Any) -> Any:
    result = types.Array(array.dtype, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = context.get_abi_sizeof(context.get_data_type(array.dtype)) * MAX_COPIED // 8
        with builder.goto_entry_block():  # numba's `alloca_once` would fill it
            data = builder.alloca(ir.ArrayType(I64, words))
        return abi.make_array(context, builder, result, data, [I64(MAX_COPIED)])

    return result(array), lower


@functools.cache
def _applying(ufunc: np.ufunc, loop: tuple[types.Type, ...], may_overlap: bool) -> DeviceFunction:
    """A function of two operands and `out`. A unary ufunc is given its operand twice."""
    first_type, second_type = loop[0], loop[-1]
    if ufunc.nin == 1:
        compute = DeviceFunction(lambda x, y: ufunc(first_type(x)))
    else:
        compute = DeviceFunction(lambda x, y: ufunc(first_type(x), second_type(y)))

    @DeviceFunction
    def apply_in_order(x: Any, y: Any, out: Any) -> Any:
        xs, ys = _spread(x, out), _spread(y, out)
        for index in np.ndindex(out.shape):
            out[index] = compute(_element(x, xs, index), _element(y, ys, index))
        return out

    @DeviceFunction
    def apply_with_care(x: Any, y: Any, xs: Any, ys: Any, out: Any) -> None:
        x_meets, y_meets = may_interfere(out, xs), may_interfere(out, ys)
        orders, is_buffered, is_split = 0, False, False
        for attempt in range(2):
            orders = safe_orders(out, xs, attempt > 0) if x_meets else FORWARDS | BACKWARDS
            orders &= safe_orders(out, ys, attempt > 0) if y_meets else orders
            is_buffered = orders == 0 and out.size <= MAX_COPIED
            is_split = orders == 0 and not is_buffered and x_meets != y_meets
            is_split = is_split and (
                is_spread_over_itself(out, xs) if x_meets else is_spread_over_itself(out, ys)
            )
            if orders or is_buffered or is_split:
                break
        else:
            raise ValueError(_OVERLAPPING)

        buffer = _buffer_for(out)
        for sweep in range(1 + is_split):
            for step in range(out.size):
                position = out.size - 1 - step if orders == BACKWARDS else step
                read = element_address(xs, position) if x_meets else element_address(ys, position)
                if is_split and (read == element_address(out, position)) != sweep:
                    continue
                index = index_at(out, position)
                result = compute(_element(x, xs, index), _element(y, ys, index))
                if is_buffered:
                    buffer[position] = result
                else:
                    out[index] = result
        for position in range(out.size * is_buffered):
            out[index_at(out, position)] = buffer[position]

    @DeviceFunction
    def apply(x: Any, y: Any, out: Any) -> Any:
        xs, ys = _spread(x, out), _spread(y, out)
        if may_interfere(out, xs) | may_interfere(out, ys):
            apply_with_care(
                x, y, along_memory(xs, out), along_memory(ys, out), along_memory(out, out)
            )
            return out
        return apply_in_order(x, y, out)

    return apply if may_overlap else apply_in_order


def _kind(type_: types.Type, has_floats: bool) -> Any:
    """A dtype, or the class of the Python number that a value counts as."""
    type_ = types.unliteral(type_)
    if isinstance(type_, types.Array):
        return as_dtype(type_.dtype)
    if isinstance(type_, types.Integer) and (has_floats or type_.bitwidth == 64):
        return int
    return {weak_float: float, weak_complex: complex}.get(type_) or as_dtype(type_)


def _loop(ufunc: np.ufunc, inputs: list[types.Type], out: types.Array) -> tuple[types.Type, ...]:
    """The types to which NumPy casts the operands. A 64-bit integer widens narrow ones."""
    elements = [types.unliteral(getattr(type_, "dtype", type_)) for type_ in inputs]
    has_floats = any(isinstance(element, types.Float | types.Complex) for element in elements)
    kinds = [_kind(type_, has_floats) for type_ in inputs]
    try:
        *loop, result = ufunc.resolve_dtypes((*kinds, as_dtype(out.dtype)))
    except TypeError as error:
        raise TypingError(f"NumPy refuses this too: {error}") from None
    for type_, dtype in zip(inputs, loop, strict=True):
        is_literal = isinstance(type_, types.IntegerLiteral) and dtype.kind in "iu"
        if is_literal and result != np.bool_:
            limits = np.iinfo(dtype)
            if not limits.min <= type_.literal_value <= limits.max:
                raise TypingError(f"Python integer {type_.literal_value} out of bounds for {dtype}")
    if int in kinds and not has_floats and (np.uint64 not in loop or result == np.bool_):
        widened = [np.dtype(np.int64) if kind is int else kind for kind in kinds]
        *loop, _ = ufunc.resolve_dtypes((*widened, None))
    return tuple(map(element_of, loop))


def _choose(ufunc: np.ufunc, inputs: list[Operand], out: Operand) -> Choice:
    given = [operand.type for operand in inputs]
    if any(isinstance(type_, types.BaseTuple) for type_ in given):
        raise TypingError("a tuple cannot be an operand beside an array; write a loop")
    elements = [type_.dtype if isinstance(type_, types.Array) else type_ for type_ in given]
    if not all(
        isinstance(element, types.Number | types.Boolean | DateType) for element in elements
    ):
        return None
    if not out.type.mutable:
        raise TypingError("this line writes to a read-only array")
    if any(getattr(type_, "ndim", 0) > out.type.ndim for type_ in given):
        raise TypingError(f"{_MISSHAPEN}: it has more dimensions")
    others = [operand for operand in inputs if operand != out]
    may_overlap = out.type.ndim > 0 and any(isinstance(o.type, types.Array) for o in others)
    callee = _applying(ufunc, _loop(ufunc, given, out.type), may_overlap)
    return callee, [inputs[0], inputs[-1], out]


@redirect(*_IN_PLACE)
def _in_place(key: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Choice:
    is_array = isinstance(operands[0].type, types.Array)
    return _choose(_IN_PLACE[key], operands, operands[0]) if is_array else None


@redirect(*_UFUNCS)
def _with_out(ufunc: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Choice:
    if unknown := sorted(keywords.keys() - {"out"}):
        raise TypingError(f"in a kernel, np.{ufunc.__name__} does not take {unknown[0]}=")
    outs = [*operands[ufunc.nin :], *keywords.values()]
    if not outs:
        return None
    if len(outs) > 1 or ufunc.nout > 1 or not isinstance(outs[0].type, types.Array):
        raise TypingError("in a kernel, out= is one array, for a ufunc with one result")
    return _choose(ufunc, operands[: ufunc.nin], outs[0])


@DeviceFunction
def _require_apart(operand: Any, out: Any) -> None:
    if may_interfere(out, _spread(operand, out)):
        raise ValueError("an operand overlaps the array that takes the result; copy it first")


@DeviceFunction
def _clip(a: Any, low: Any, high: Any, out: Any) -> Any:
    _require_apart(a, out), _require_apart(low, out), _require_apart(high, out)
    return np.clip(a, low, high, out)


@DeviceFunction
def _round(a: Any, decimals: Any, out: Any) -> Any:
    _require_apart(a, out)
    return np.round(a, decimals, out)


@redirect(np.clip, np.round, np.around)
def _with_checked_out(key: Any, operands: list[Operand], keywords: dict[str, Operand]) -> Choice:
    """These are no ufuncs, and stay numba's."""
    callee, count = (_clip, 4) if key is np.clip else (_round, 3)
    given = [*operands, *keywords.values()]
    has_out = (len(operands) == count or "out" in keywords) and given[-1].type != types.none
    if has_out and (len(given) != count or keywords.keys() - {"out"}):
        raise TypingError(f"with out=, give np.{key.__name__} its other arguments by position")
    return (callee, given) if has_out else None
