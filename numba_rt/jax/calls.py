"""One call of an operation, as far as JAX's types and its Python values tell it."""

import dataclasses
import functools
import struct
from collections.abc import Hashable
from typing import Any

import jax
import numpy as np

from ..base.dtypes import numpy_dtype
from ..errors import ArgumentError, LaunchError
from ..kernel_api import LocalAccessor
from ..kernels.operation import Operation
from .launching import XlaLaunch, stand_ins
from .values import MAKE_IT_STATIC, Buffer, buffer_of, mapped


@dataclasses.dataclass(eq=False)
class Call:
    operation: Operation
    space: Any
    inputs: list
    """With one of `operands` in the place of each JAX array."""
    operands: list[Buffer]
    results: list[Buffer]

    @functools.cached_property
    def forward(self) -> XlaLaunch:
        arguments = self.operation.arguments(self.inputs, self.results)
        self.operation.check_forward(self.space, stand_ins(arguments))
        results = dict.fromkeys(self.results)
        return XlaLaunch(self.operation.kernel, self.space, arguments, self.operands, results)

    def key(self) -> Hashable:
        """Equal for calls of one operation that make the same launch. None if that is unsure."""
        parts = tuple(map(_key_of, (*self.inputs, *self.results)))
        return None if None in parts else (repr(self.space), parts)


def _key_of(value: Any) -> tuple | bytes | None:
    class_ = type(value)
    if class_ is Buffer:
        return value.shape, value.dtype, value.is_weak
    if class_ is float:  # by its bits, for the sake of -0.0 and NaN
        return struct.pack("d", value)
    return (class_, repr(value)) if class_ in (int, bool, str, type(None), LocalAccessor) else None


def call_of(operation: Operation, given: tuple) -> tuple[Call, list]:
    """With the values of its operands."""
    kernel = operation.name
    operands: dict[Buffer, Any] = {}

    def placeholder(name: str, value: Any) -> Any:
        if not isinstance(value, jax.Array):
            return value
        buffer = buffer_of(kernel, name, value.shape, value.dtype)
        if operation.is_constant(name):
            if isinstance(value, jax.core.Tracer):
                raise ArgumentError(f"{kernel}: '{name}' is a Const, but traced: {MAKE_IT_STATIC}")
            return np.asarray(value)[()]
        if not buffer.shape:
            is_weak = jax.typeof(value).weak_type
            buffer = dataclasses.replace(buffer, is_number=True, is_weak=is_weak)
        operands[buffer] = value
        return buffer

    named = zip(operation.input_names, given, strict=True)
    inputs = [mapped(functools.partial(placeholder, name), value) for name, value in named]
    results = [
        buffer_of(kernel, name, shape, jax.dtypes.canonicalize_dtype(numpy_dtype(dtype)))
        for name, shape, dtype in operation.outputs_of(given)
    ]
    call = Call(operation, _space_of(operation, given), inputs, list(operands), results)
    return call, list(operands.values())


def _space_of(operation: Operation, inputs: tuple) -> Any:
    try:
        return operation.space_of(inputs)
    except (TypeError, LaunchError) as error:
        if "Tracer" not in f"{error!r} {error.__context__!r}":
            raise
    raise ArgumentError(f"{operation.name}: its space depends on a traced value: {MAKE_IT_STATIC}")
