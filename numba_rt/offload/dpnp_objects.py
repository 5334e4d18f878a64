"""dpnp's constructors, `array.sycl_queue` and `dpctl.SyclEvent()` in compiled host code."""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import (
    intrinsic,
    overload,
    overload_attribute,
    overload_method,
    register_jitable,
)

from ..backend_api.interop import ArrayClass
from ..njit.arrays import fill
from ..njit.c_calls import RuntimeCalls
from ..njit.creation import element_type
from ..njit.handles import queue_of
from ..program.c_interface import I64
from ..runtime.creation import empty
from ..runtime.queue import Queue, as_queue
from ..types.arrays import USMArrayType
from ..types.handles import QueueType, event_type, queue_type
from .python_calls import call_python

_OPTIONS = {"strict": False, "prefer_literal": True}


def _through_python(function: Callable, result: types.Type) -> Any:
    """A compiled call of a function that gives one of dpctl's objects, which the value keeps."""

    @intrinsic
    def call(typing_context: Any, argument: types.Type) -> Any:
        def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
            return call_python(context, builder, function, [argument], args, result)

        argument = types.unliteral(argument)
        return result(argument), lower

    return call


def _dpctls_queue(queue: Queue) -> object:
    return queue.sycl_queue or queue


@functools.lru_cache(maxsize=64)
def dpnps_queue(device: Any) -> object:
    """dpnp combines only arrays of one queue, and its default queues are not ours."""
    if device is not None:
        queue = as_queue(device)
        if queue.sycl_queue is None:
            return queue
        device = queue.sycl_queue.sycl_device
    return importlib.import_module("dpnp").get_normalized_queue_device(device=device)


def _new_event(_: None) -> object:
    import dpctl  # optional, and imported by whoever names its SyclEvent

    return dpctl.SyclEvent()


_call_dpctls_queue = _through_python(_dpctls_queue, queue_type)
_call_dpnps_queue = _through_python(dpnps_queue, queue_type)
_call_new_event = _through_python(_new_event, event_type)

overload_attribute(USMArrayType, "sycl_queue", strict=False)(
    lambda array: lambda array: _call_dpctls_queue(queue_of(array))
)


@register_jitable
def asnumpy(array: Any) -> Any:
    return array.to_numpy()


overload_method(USMArrayType, "asnumpy", strict=False)(lambda array: lambda array: array.to_numpy())


def finished_event() -> Any:
    """Stands for `dpctl.SyclEvent`."""


overload(finished_event)(lambda: lambda: _call_new_event(None))


@intrinsic
def _mark_as_dpnps(typing_context: Any, array: USMArrayType) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        RuntimeCalls(context).set_array_class(builder, array, args[0], I64(int(ArrayClass.DPNP)))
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
    natural = types.float64 if is_none(value) else types.unliteral(value)
    element = element_type(dtype, getattr(model, "dtype", natural))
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


_PLACE = "device=None, usm_type=None, sycl_queue=None"
_LIKE = f"dtype=None, order=None, subok=None, shape=None, {_PLACE}"
_PLAIN = f"dtype=None, order=None, {_PLACE}"
# name -> parameters, the model and the value
_FORMS = {
    "empty": (f"shape, {_PLAIN}", None, None),
    "zeros": (f"shape, {_PLAIN}", None, 0.0),
    "ones": (f"shape, {_PLAIN}", None, 1.0),
    "full": (f"shape, fill_value, dtype=None, order=None, like=None, {_PLACE}", None, "fill_value"),
    "empty_like": (f"x1, {_LIKE}", "x1", None),
    "zeros_like": (f"x1, {_LIKE}", "x1", 0),
    "ones_like": (f"x1, {_LIKE}", "x1", 1),
    "full_like": (f"x1, fill_value, {_LIKE}", "x1", "fill_value"),
}


def _constructor(name: str, parameters: str, model: str | None, value: object) -> Callable:
    """numba needs the parameters spelt out, in the typer and in its result alike."""
    call = f"_create({model}, shape, {value}, dtype, order, device, usm_type, sycl_queue)"
    function = eval(f"lambda {parameters}: {call}", globals())
    function.__name__ = function.__qualname__ = name

    @functools.wraps(function)
    def typer(*args: Any, **kwargs: Any) -> Callable:
        given = inspect.signature(function).bind(*args, **kwargs).arguments
        for option in given.keys() & {"like", "subok"}:
            is_default = getattr(given[option], "literal_value", None) is False
            if not is_default and not cgutils.is_nonelike(given[option]):
                raise TypingError(f"dpnp does not support the argument {option}")
        return function

    overload(function, **_OPTIONS)(typer)
    return function


CONSTRUCTORS = {name: _constructor(name, *form) for name, form in _FORMS.items()}
