"""dpnp's constructors, `array.sycl_queue` and `dpctl.SyclEvent()` in compiled host code."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic, overload, overload_attribute

from ..backends.spirv.arrays import ArrayClass
from ..lowering.arrays import fill
from ..lowering.c_interface import I64
from ..lowering.context import RTContext
from ..lowering.creation import element_type
from ..lowering.handles import queue_of
from ..runtime.creation import empty
from ..runtime.queue import Queue, as_queue
from ..types.arrays import USMArrayType
from ..types.handles import QueueType, event_type, queue_type

_OPTIONS = {"strict": False, "prefer_literal": True}


def _through_python(function: Callable, result: types.Type) -> Any:
    """A compiled call of a function that gives one of dpctl's objects, which the value keeps."""

    @intrinsic
    def call(typing_context: Any, argument: types.Type) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
            python, runtime = context.get_python_api(builder), RTContext(context)
            unbox = (
                runtime.queuestruct_from_python
                if result == queue_type
                else runtime.eventstruct_from_python
            )
            struct = context.make_helper(builder, result)
            gil = python.gil_ensure()
            context.nrt.incref(builder, argument, args[0])  # which boxing takes
            boxed = python.from_native_value(argument, args[0])
            callee = python.unserialize(python.serialize_object(function))
            with builder.if_then(builder.not_(python.c_api_error())):
                answer = python.call_function_objargs(callee, [boxed])
                with builder.if_then(cgutils.is_not_null(builder, answer)):
                    unbox(python, answer, struct._getpointer())
                    python.decref(answer)
            python.decref(callee)
            python.decref(boxed)
            python.gil_release(gil)
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, struct.handle)):
                context.call_conv.return_exc(builder)
            return struct._getvalue()

        argument = types.unliteral(argument)
        return result(argument), lower

    return call


def _native_queue(queue: Queue) -> object:
    return queue.sycl_queue or queue


@functools.lru_cache(maxsize=64)
def _dpnps_queue(device: Any) -> object:
    """dpnp combines only arrays of one queue, and its default queues are not ours."""
    if device is not None:
        queue = as_queue(device)
        if queue.sycl_queue is None:
            return queue
        device = queue.sycl_queue.sycl_device
    return importlib.import_module("dpnp").get_normalized_queue_device(device=device)


def _new_event(_: None) -> object:
    import dpctl

    return dpctl.SyclEvent()


_call_native_queue = _through_python(_native_queue, queue_type)
_call_dpnps_queue = _through_python(_dpnps_queue, queue_type)
_call_new_event = _through_python(_new_event, event_type)

overload_attribute(USMArrayType, "sycl_queue", strict=False)(
    lambda array: lambda array: _call_native_queue(queue_of(array))
)


def finished_event() -> Any:
    """Stands for `dpctl.SyclEvent`."""


overload(finished_event)(lambda: lambda: _call_new_event(None))


@intrinsic
def _mark_as_dpnps(typing_context: Any, array: USMArrayType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        RTContext(context)._set_array_class(builder, array, args[0], I64(int(ArrayClass.DPNP)))
        return context.get_dummy_value()

    return types.none(array), lower


def _create(
    model: Any,
    shape: Any,
    value: Any,
    dtype: Any,
    order: Any,
    device: Any,
    usm_type: Any,
    queue: Any,
) -> Any:
    """`model` is the array of a `_like` form, and `value` None leaves the elements unset."""


@overload(_create, **_OPTIONS)
def _lower_create(
    model: Any,
    shape: Any,
    value: Any,
    dtype: Any,
    order: Any,
    device: Any,
    usm_type: Any,
    queue: Any,
) -> Any:
    is_none = cgutils.is_nonelike
    if not is_none(model) and not isinstance(model, USMArrayType):
        raise TypingError(f"expected a dpnp array or a USMArray, not {model}")
    if not is_none(device) and not is_none(queue):
        raise TypingError("device and sycl_queue exclude each other")
    layout = "C" if is_none(order) else str(getattr(order, "literal_value", order)).upper()
    if layout in ("K", "A") and not is_none(model):
        layout = "F" if model.layout == "F" else "C"
    element = element_type(dtype, getattr(model, "dtype", types.float64))
    is_device_a_queue, has_model = isinstance(device, QueueType), not is_none(model)

    def create(
        model: Any,
        shape: Any,
        value: Any,
        dtype: Any,
        order: Any,
        device: Any,
        usm_type: Any,
        queue: Any,
    ) -> Any:
        if queue is not None:
            place = queue
        elif is_device_a_queue:
            place = device
        elif has_model and device is None:
            place = queue_of(model)
        else:
            place = _call_dpnps_queue(device)
        array = empty(
            _either(shape, model, "shape"),
            element,
            order=layout,
            usm_type=_either(usm_type, model, "usm_type"),
            queue=place,
        )
        _mark_as_dpnps(array)
        if value is not None:
            fill(array, value)
        return array

    return create


def _either(given: Any, model: Any, attribute: str) -> Any:
    """`given`, or if that is None the model's attribute."""


@overload(_either, **_OPTIONS)
def _lower_either(given: Any, model: Any, attribute: Any) -> Any:
    if not cgutils.is_nonelike(given) or cgutils.is_nonelike(model):
        return lambda given, model, attribute: given
    return lambda given, model, attribute: getattr(model, attribute)


def _refuse(name: str, given: Any) -> None:
    """For an argument that dpnp itself accepts only at its default."""
    if not cgutils.is_nonelike(given) and getattr(given, "literal_value", given) is not False:
        raise TypingError(f"dpnp does not support the argument {name}")


def _stand_in(name: str, typer: Callable) -> Callable:
    def function(*args: Any, **kwargs: Any) -> Any:
        raise TypeError(f"this {name} exists only in compiled code")

    function.__name__ = function.__qualname__ = name
    overload(function, **_OPTIONS)(typer)
    return function


def _constructor(value: int | None) -> Callable:
    def typer(
        shape: Any,
        dtype: Any = None,
        order: Any = None,
        device: Any = None,
        usm_type: Any = None,
        sycl_queue: Any = None,
    ) -> Any:
        return lambda shape, dtype=None, order=None, device=None, usm_type=None, sycl_queue=None: (
            _create(None, shape, value, dtype, order, device, usm_type, sycl_queue)
        )

    return typer


def _constructor_like(value: int | None) -> Callable:
    def typer(
        x1: Any,
        dtype: Any = None,
        order: Any = None,
        subok: Any = None,
        shape: Any = None,
        device: Any = None,
        usm_type: Any = None,
        sycl_queue: Any = None,
    ) -> Any:
        _refuse("subok", subok)
        return (
            lambda x1, dtype=None, order=None, subok=None, shape=None, device=None, usm_type=None, sycl_queue=None: (
                _create(x1, shape, value, dtype, order, device, usm_type, sycl_queue)
            )
        )

    return typer


def _full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = None,
    like: Any = None,
    device: Any = None,
    usm_type: Any = None,
    sycl_queue: Any = None,
) -> Any:
    _refuse("like", like)
    element = element_type(dtype, types.unliteral(fill_value))
    return (
        lambda shape, fill_value, dtype=None, order=None, like=None, device=None, usm_type=None, sycl_queue=None: (
            _create(None, shape, fill_value, element, order, device, usm_type, sycl_queue)
        )
    )


def _full_like(
    x1: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = None,
    subok: Any = None,
    shape: Any = None,
    device: Any = None,
    usm_type: Any = None,
    sycl_queue: Any = None,
) -> Any:
    _refuse("subok", subok)
    return (
        lambda x1, fill_value, dtype=None, order=None, subok=None, shape=None, device=None, usm_type=None, sycl_queue=None: (
            _create(x1, shape, fill_value, dtype, order, device, usm_type, sycl_queue)
        )
    )


_TYPERS: dict[str, Callable] = {"full": _full, "full_like": _full_like}
for _name, _value in (("empty", None), ("zeros", 0), ("ones", 1)):
    _TYPERS |= {_name: _constructor(_value), f"{_name}_like": _constructor_like(_value)}
CONSTRUCTORS = {name: _stand_in(name, typer) for name, typer in _TYPERS.items()}
