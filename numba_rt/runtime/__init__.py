"""Devices, queues, events and USM arrays: thin objects over the C runtime."""

from numba.core.runtime import _nrt_python

from .. import _core, errors
from . import array, creation, event, layout, param, process, queue, tensors  # noqa: F401

_core.register_runtime(
    argument_error=errors.ArgumentError,
    backend_error=errors.BackendError,
    capture_error=errors.CaptureError,
    launch_error=errors.LaunchError,
    array_class=array.USMArray,
    layout_class=layout.Layout,
    event_class=event.Event,
    param_class=param.Param,
    as_queue=queue.as_queue,
    numpy_queue=queue.numpy_queue,
    asarray=creation.asarray,
    view_like=creation.view_like,
    array_of_class=creation.array_of_class,
    event_handles=event.handles_of,
    use_tensor=tensors.use_tensor,
)
_core.use_nrt(_nrt_python.c_helpers["get_api"])
