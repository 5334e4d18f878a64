"""What the array operations emit their code with."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from ....ir import builtins
from ....types.weak_scalars import strengthened
from ... import abi
from ..support import I32, I64, POINTER, VOID, call_builtin, line_code, type_name

ZERO, ONE = I64(0), I64(1)


class Code:
    """numba's context and builder. Extents, indices and counts are int64 values."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def apply(self, function: Any, given: Sequence[types.Type], *values: Any, to: Any) -> Any:
        """An operator or a ufunc on numbers of the types `given`, with its result cast `to`."""
        typing = self.context.typing_context
        callee = typing.resolve_value_type(function)
        signature = typing.resolve_function_type(callee, tuple(given), {})
        arguments = list(map(self.cast, values, given, signature.args))
        result = self.context.get_function(callee, signature)(self.builder, arguments)
        return self.cast(result, signature.return_type, to)

    def combine(self, ufunc: Any, type_: types.Type, *values: Any) -> Any:
        """`apply`, where all has one type."""
        return self.apply(ufunc, [type_] * len(values), *values, to=type_)

    def cast(self, value: Any, source: types.Type, target: types.Type) -> Any:
        return self.context.cast(self.builder, value, strengthened(source), strengthened(target))

    def number(self, value: int, type_: types.Type) -> Any:
        return self.cast(I64(value), types.int64, type_)

    def equal(self, left: Any, right: Any) -> Any:
        return self.builder.icmp_signed("==", left, right)

    def differ(self, left: Any, right: Any) -> Any:
        return self.builder.icmp_signed("!=", left, right)

    def less(self, left: Any, right: Any) -> Any:
        return self.builder.icmp_signed("<", left, right)

    def least(self, left: Any, right: Any) -> Any:
        return self.builder.select(self.less(left, right), left, right)

    def greatest(self, left: Any, right: Any) -> Any:
        return self.builder.select(self.less(left, right), right, left)

    def all(self, *conditions: Any) -> Any:
        return functools.reduce(self.builder.and_, conditions, cgutils.true_bit)

    def any(self, *conditions: Any) -> Any:
        return functools.reduce(self.builder.or_, conditions, cgutils.false_bit)

    def size(self, shape: Sequence) -> Any:
        return functools.reduce(self.builder.mul, shape) if shape else ONE

    def position(self, shape: Sequence, index: Sequence) -> Any:
        """An element's number in C order."""
        position = ZERO
        for extent, part in zip(shape, index, strict=True):
            position = self.builder.add(self.builder.mul(position, extent), part)
        return position

    def index(self, shape: Sequence, position: Any) -> list:
        """The inverse of `position`."""
        index: list = []
        for extent in reversed(shape[1:]):
            index.insert(0, self.builder.urem(position, extent))
            position = self.builder.udiv(position, extent)
        return [position, *index][: len(shape)]

    def variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self.builder, value)

    def raise_if(self, condition: Any, message: str, kind: type[Exception] = ValueError) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.context.call_conv.return_user_exc(self.builder, kind, (message,))

    @contextlib.contextmanager
    def loop(self, count: Any, rounds: Any = None) -> Iterator[Any]:
        """It is unrolled if `rounds` turns out a small constant, and then `count` must be one."""
        with cgutils.for_range(self.builder, count) as loop:
            call_builtin(self.builder, builtins.ELEMENT_LOOP, VOID, loop.index, rounds or count)
            yield loop.index

    @contextlib.contextmanager
    def loops(self, shape: Sequence) -> Iterator[list]:
        with contextlib.ExitStack() as stack:
            yield [
                stack.enter_context(self.loop(extent, self.size(shape[axis:])))
                for axis, extent in enumerate(shape)
            ]

    def is_short(self, count: Any) -> Any:
        return call_builtin(self.builder, builtins.IS_SHORT, cgutils.bool_t, count)

    def often_short(self, shape: Sequence) -> None:
        for extent in shape:
            if not isinstance(extent, ir.Constant):
                call_builtin(self.builder, builtins.OFTEN_SHORT, VOID, extent)

    def new_array(self, dtype: types.Type, shape: Sequence) -> Any:
        """In C order, and unset."""
        element, extents = self.context.get_data_type(dtype), list(shape)
        if isinstance(dtype, types.Complex):
            element, extents = element.elements[0], [*shape, I64(2)]
        name = f"{builtins.NEW_ARRAY}{len(extents)}.{type_name(element)}"
        line = I32(line_code(self.builder))
        data = call_builtin(self.builder, name, POINTER, line, element(None), *extents)
        type_ = types.Array(dtype, len(shape), "C")
        return abi.make_array(self.context, self.builder, type_, data, list(shape))
