"""`empty`, `full` and their kin in compiled host code."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload, register_jitable
from numba.np.numpy_support import as_dtype, from_dtype

from ..backend_api.interop import USM_TYPES
from ..runtime import creation
from ..types.arrays import USMArrayType, is_array
from ..types.elements import parse_dtype
from .arrays import as_usm, fill, held, held_type, usm_code_of
from .context import RTContext
from .handles import as_queue, queue_of, require_one_device

_OPTIONS = {"strict": False, "prefer_literal": True}


def element_type(dtype: Any, default: types.Type) -> types.Type:
    """What a `dtype` argument means."""
    if cgutils.is_nonelike(dtype):
        return default
    builtin = dtype.typing_key if isinstance(dtype, types.Function) else None
    element = from_dtype(np.dtype(builtin)) if isinstance(builtin, type) else parse_dtype(dtype)
    if element is None:
        raise TypingError(f"a dtype must be known when the function is compiled, but is {dtype}")
    if problem := creation.dtype_problem(as_dtype(element)):
        raise TypingError(f"an array cannot have {problem}")
    return element


def extents_type(shape: types.Type) -> types.UniTuple:
    extents = shape if isinstance(shape, types.BaseTuple) else [shape]
    if not all(isinstance(extent, types.Integer) for extent in extents):
        raise TypingError(f"a shape is an integer or a tuple of integers, not {shape}")
    return types.UniTuple(types.int64, len(extents))


def extents_of(context: Any, builder: Any, type_: types.Type, shape: Any) -> list:
    if not isinstance(type_, types.BaseTuple):
        return [context.cast(builder, shape, type_, types.int64)]
    parts = zip(type_, cgutils.unpack_tuple(builder, shape, len(type_)), strict=True)
    return [context.cast(builder, value, part, types.int64) for part, value in parts]


def _layout(order: Any, default: str) -> str:
    layout = default if cgutils.is_nonelike(order) else getattr(order, "literal_value", order)
    if layout not in ("C", "F"):
        raise TypingError(f"order must be the constant 'C' or 'F', not {layout}")
    return layout


@intrinsic
def _allocate(typing_context: Any, result: Any, shape: Any, usm_code: Any, queue: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        extents = extents_of(context, builder, shape, args[1])
        handle = context.make_helper(builder, queue, args[3]).handle
        return RTContext(context).array_alloc(builder, array, extents, args[2], handle)

    array = result.instance_type
    return array(result, shape, types.int64, queue), lower


def _usm_code(usm_type: Any, default: Any) -> Any: ...


@overload(_usm_code, **_OPTIONS)
def _lower_usm_code(usm_type: Any, default: Any) -> Any:
    def by_name(usm_type: str, default: int) -> int:
        for code, name in enumerate(names):
            if usm_type == name:
                return code + 1
        raise ValueError("usm_type must be 'device', 'shared' or 'host'")

    names, code = tuple(USM_TYPES), USM_TYPES.get(getattr(usm_type, "literal_value", ""))
    if cgutils.is_nonelike(usm_type):
        return lambda usm_type, default: default
    return by_name if code is None else lambda usm_type, default: code


def _chosen_queue(device: Any, queue: Any, like: Any) -> Any: ...


@overload(_chosen_queue, **_OPTIONS)
def _lower_chosen_queue(device: Any, queue: Any, like: Any) -> Any:
    def both(device: Any, queue: Any, like: Any) -> Any:
        chosen = as_queue(queue)
        require_one_device(as_queue(device), chosen)
        return chosen

    if not cgutils.is_nonelike(queue):
        return (
            (lambda device, queue, like: as_queue(queue)) if cgutils.is_nonelike(device) else both
        )
    if cgutils.is_nonelike(device) and is_array(like):
        return lambda device, queue, like: queue_of(like)
    return lambda device, queue, like: as_queue(device)


def _maker(shape: types.Type, dtype: Any, order: Any, default: types.Type) -> Callable:
    result = USMArrayType(
        element_type(dtype, default), len(extents_type(shape)), _layout(order, "C")
    )

    @register_jitable(inline="always")
    def make(shape: Any, usm_type: Any, device: Any, queue: Any) -> Any:
        return _allocate(result, shape, _usm_code(usm_type, 1), _chosen_queue(device, queue, None))

    return make


def _maker_like(like: types.Type, dtype: Any, order: Any) -> Callable:
    if not is_array(like):
        raise TypingError(f"expected an array, not {like}")
    layout = _layout(order, "F" if like.layout == "F" else "C")
    result = USMArrayType(element_type(dtype, like.dtype), like.ndim, layout)
    is_numpy = isinstance(like, types.Array)

    @register_jitable(inline="always")
    def make(like: Any, usm_type: Any, device: Any, queue: Any) -> Any:
        code = _usm_code(usm_type, 1 if is_numpy else usm_code_of(like))
        return _allocate(result, like.shape, code, _chosen_queue(device, queue, like))

    return make


def _overload_constructors(name: str, constant: int | None) -> None:
    """For those that take no value: they fill with `constant`, or not at all."""

    @register_jitable(inline="always")
    def filled(array: Any) -> Any:
        if constant is not None:
            fill(array, constant)
        return array

    @overload(getattr(creation, name), **_OPTIONS)
    def new(
        shape: Any,
        dtype: Any = None,
        order: Any = None,
        usm_type: Any = None,
        device: Any = None,
        queue: Any = None,
    ) -> Any:
        make = _maker(shape, dtype, order, types.float64)
        return lambda shape, dtype=None, order=None, usm_type=None, device=None, queue=None: filled(
            make(shape, usm_type, device, queue)
        )

    @overload(getattr(creation, f"{name}_like"), **_OPTIONS)
    def like(
        array: Any,
        dtype: Any = None,
        order: Any = None,
        usm_type: Any = None,
        device: Any = None,
        queue: Any = None,
    ) -> Any:
        make = _maker_like(held_type(array), dtype, order)
        return lambda array, dtype=None, order=None, usm_type=None, device=None, queue=None: filled(
            make(held(array), usm_type, device, queue)
        )


for _name, _constant in (("empty", None), ("zeros", 0), ("ones", 1)):
    _overload_constructors(_name, _constant)


@register_jitable(inline="always")
def _filled(array: Any, value: Any) -> Any:
    fill(array, value)
    return array


@overload(creation.full, **_OPTIONS)
def _full(
    shape: Any,
    value: Any,
    dtype: Any = None,
    order: Any = None,
    usm_type: Any = None,
    device: Any = None,
    queue: Any = None,
) -> Any:
    make = _maker(shape, dtype, order, types.unliteral(value))
    return lambda shape, value, dtype=None, order=None, usm_type=None, device=None, queue=None: (
        _filled(make(shape, usm_type, device, queue), value)
    )


@overload(creation.full_like, **_OPTIONS)
def _full_like(
    array: Any,
    value: Any,
    dtype: Any = None,
    order: Any = None,
    usm_type: Any = None,
    device: Any = None,
    queue: Any = None,
) -> Any:
    make = _maker_like(held_type(array), dtype, order)
    return lambda array, value, dtype=None, order=None, usm_type=None, device=None, queue=None: (
        _filled(make(held(array), usm_type, device, queue), value)
    )


@overload(creation.asarray, strict=False)
def _asarray(obj: types.Type) -> Any:
    return (lambda obj: as_usm(obj)) if is_array(obj) else None
