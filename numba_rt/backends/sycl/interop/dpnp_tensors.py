"""Finds the queue of a DLPack tensor that dpnp has made, which the protocol does not tell."""

import ctypes
import functools

from ....backend_api.dlpack_structs import VERSION, Manager, manager_of
from ....backend_api.interop import Native
from .arrays import dpnp_classes


def queue_of(manager: Manager, any_queue: Native) -> Native:
    """None unless the tensor is dpnp's. It must still be alive."""
    if not dpnp_classes() or manager.deleter not in _deleters(any_queue):
        return None
    return ctypes.cast(manager.context, ctypes.py_object).value.sycl_queue


@functools.cache
def _deleters(queue: Native) -> set[int]:
    """Those of dpnp's kinds of tensor whose context proves to be the array's memory object."""
    _, usm_ndarray = dpnp_classes()
    probe = usm_ndarray((1,), dtype="u1", buffer_ctor_kwargs={"queue": queue})
    managers = (manager_of(probe.__dlpack__(max_version=v)) for v in (None, VERSION))
    return {manager.deleter for manager in managers if manager.context == id(probe.usm_data)}
