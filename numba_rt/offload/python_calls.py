"""Calls of Python from compiled host code, which may have released the GIL."""

import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
from llvmlite import ir as llvm_ir
from numba.core import cgutils, types
from numba.cpython.listobj import ListInstance
from numba.np.numpy_support import as_dtype

from ..types.constants import ConstType
from ..types.elements import HalfType
from .numpy_scalars import PYTHON_NUMBERS, MarkedType

NOT_CONSTANT = object()
_failures = threading.local()


class _KeptError(Exception):
    """Compiled code raises only constants. Making this one raises what Python raised."""

    def __new__(cls) -> NoReturn:
        raise vars(_failures).pop("error")


def _keep(error: BaseException) -> None:
    """Compiled code may catch it, and the frames of its traceback would then strand arrays."""
    error.__context__ = error.__cause__ = None
    _failures.error = error.with_traceback(None)


def constant_in(type_: types.Type) -> Any:
    """The only value that a type has, or NOT_CONSTANT."""
    if isinstance(type_, types.IntegerLiteral | types.BooleanLiteral | types.StringLiteral):
        return type_.literal_value
    if isinstance(type_, ConstType):
        return type_.value
    if isinstance(type_, types.DType):
        return as_dtype(type_.dtype)
    if isinstance(type_, types.NumberClass):
        return as_dtype(type_.instance_type).type
    if isinstance(type_, types.Function) and type_.typing_key in (bool, int, float, complex):
        return type_.typing_key
    return {types.none: None, types.ellipsis: ...}.get(type_, NOT_CONSTANT)


def call_python(
    context: Any,
    builder: Any,
    function: Callable,
    arguments: Sequence[types.Type],
    values: Sequence,
    result: types.Type,
) -> Any:
    """A new reference to what `function` returns, which must be of the type `result`.

    `function` is pickled. An argument whose type has a mark reaches it as a NumPy scalar.
    """
    python = context.get_python_api(builder)
    answer = cgutils.alloca_once(builder, context.get_value_type(result))
    gil = python.gil_ensure()
    boxer = _Boxer(context, builder, python)
    returned = boxer.call(function, list(map(boxer.box, arguments, values)))
    with builder.if_then(cgutils.is_not_null(builder, returned), likely=True):
        builder.store(_unboxed(context, builder, python, result, returned), answer)
        python.decref(returned)
    has_failed = python.c_api_error()
    with cgutils.if_unlikely(builder, has_failed):
        python.decref(boxer.call(_keep, [_taken_error(builder, python)]))
    python.gil_release(gil)
    with cgutils.if_unlikely(builder, has_failed):
        context.call_conv.return_user_exc(builder, _KeptError, ())
    return builder.load(answer)


def _unboxed(context: Any, builder: Any, python: Any, type_: types.Type, object_: Any) -> Any:
    """A list comes as a tuple. numba would insist that its arrays have one layout."""
    if isinstance(type_, types.BaseTuple):
        parts = (python.tuple_getitem(object_, n) for n in range(len(type_)))
        members = [_unboxed(context, builder, python, *p) for p in zip(type_, parts, strict=True)]
        return context.make_tuple(builder, type_, members)
    if not isinstance(type_, types.List):
        return python.to_native_value(type_, object_).value
    size = python.tuple_size(object_)
    native = ListInstance.allocate(context, builder, type_, size)
    native.size = size
    type_of_getter = llvm_ir.FunctionType(python.pyobj, [python.pyobj, python.py_ssize_t])
    getter = cgutils.get_or_insert_function(builder.module, type_of_getter, "PyTuple_GetItem")
    with cgutils.for_range(builder, size) as loop:
        item = python.to_native_value(type_.dtype, builder.call(getter, [object_, loop.index]))
        native.inititem(loop.index, item.value, incref=False)
    return native.value


def _taken_error(builder: Any, python: Any) -> Any:
    slots = [cgutils.alloca_once(builder, python.pyobj) for _ in range(3)]
    python.err_fetch(*slots)
    type_ = llvm_ir.FunctionType(llvm_ir.VoidType(), [slot.type for slot in slots])
    normalise = cgutils.get_or_insert_function(builder.module, type_, "PyErr_NormalizeException")
    builder.call(normalise, slots)
    class_, error, traceback = map(builder.load, slots)
    python.decref(class_)
    python.decref(traceback)
    return error


def _tuple(*members: object) -> tuple:
    return members


def _list(*members: object) -> list:
    return list(members)


def _appended(items: list, item: object) -> list:
    items.append(item)
    return items


def _numpy_scalar(dtype: np.dtype, number: complex) -> Any:
    """numba has widened it, so it may have to wrap."""
    return np.array(number).astype(dtype)[()]


class _Exact:
    """Is pickled as its value. numba keeps one pickle for equal values, such as 1 and True."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __reduce__(self) -> tuple:
        return operator.getitem, ((self._value,), 0)


class _Boxer:
    """Makes new references, or after a failure null pointers. It only borrows the values.

    numba's own boxing lacks slices, gives Python's numbers for NumPy's, and needs an environment.
    """

    def __init__(self, context: Any, builder: Any, python: Any) -> None:
        self._context, self._builder, self._python = context, builder, python

    def call(self, function: Callable, arguments: list) -> Any:
        """It takes over the references to the arguments."""
        builder, python = self._builder, self._python
        objects = [self._constant(function), *arguments]
        result = cgutils.alloca_once_value(builder, python.get_null_object())
        with builder.if_then(builder.not_(python.c_api_error()), likely=True):
            builder.store(python.call_function_objargs(objects[0], arguments), result)
        for object_ in objects:
            python.decref(object_)
        return builder.load(result)

    def box(self, type_: types.Type, value: Any) -> Any:
        if (constant := constant_in(type_)) is not NOT_CONSTANT:
            return self._constant(constant)
        if isinstance(type_, types.BaseTuple | types.LiteralList):
            members = cgutils.unpack_tuple(self._builder, value, len(type_.types))
            class_ = _tuple if isinstance(type_, types.BaseTuple) else _list
            return self.call(class_, list(map(self.box, type_.types, members)))
        if isinstance(type_, types.List):
            return self._list(type_, value)
        if isinstance(type_, types.SliceType | types.RangeType):
            struct = self._context.make_helper(self._builder, type_, value)
            number = getattr(type_, "dtype", types.int64)
            bounds = [self.box(number, getattr(struct, name)) for name in ("start", "stop", "step")]
            return self.call(slice if isinstance(type_, types.SliceType) else range, bounds)
        if isinstance(type_, MarkedType):
            return self._scalar(type_.plain, type_.numpy_dtype, value)
        if isinstance(type_, types.Number) and type_ not in PYTHON_NUMBERS:
            return self._scalar(type_, as_dtype(type_), value)
        return self._unless_failed(lambda: self._plainly(type_, value))

    def _unless_failed(self, make: Callable[[], Any]) -> Any:
        """Python must not be called while an exception is set."""
        builder, python = self._builder, self._python
        result = cgutils.alloca_once_value(builder, python.get_null_object())
        with builder.if_then(builder.not_(python.c_api_error()), likely=True):
            builder.store(make(), result)
        return builder.load(result)

    def _constant(self, value: object) -> Any:
        python, exact = self._python, value if callable(value) else _Exact(value)
        return self._unless_failed(lambda: python.unserialize(python.serialize_object(exact)))

    def _plainly(self, type_: types.Type, value: Any) -> Any:
        if not isinstance(type_, types.Array):
            self._context.nrt.incref(self._builder, type_, value)  # which boxing takes
            return self._python.from_native_value(type_, value)
        dtype = self._constant(as_dtype(type_.dtype))
        adapt = self._python.nrt_adapt_ndarray_to_python
        array = self._unless_failed(lambda: adapt(type_, value, dtype))
        self._python.decref(dtype)
        return array

    def _scalar(self, type_: types.Type, dtype: np.dtype, value: Any) -> Any:
        number = self._unless_failed(lambda: self._plainly(type_, value))
        if isinstance(type_, HalfType):
            return number
        return self.call(_numpy_scalar, [self._constant(dtype), number])

    def _list(self, type_: types.List, value: Any) -> Any:
        builder = self._builder
        native = ListInstance(self._context, builder, type_, value)
        result = cgutils.alloca_once_value(builder, self.call(_list, []))
        with cgutils.for_range(builder, native.size) as loop:
            item = self.box(type_.dtype, native.getitem(loop.index))
            builder.store(self.call(_appended, [builder.load(result), item]), result)
        return builder.load(result)
