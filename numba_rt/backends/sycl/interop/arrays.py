"""Other libraries' arrays in SYCL memory."""

import ctypes
import functools
import importlib
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from .... import _core
from ....backend_api.interop import USM_TYPES, ArrayClass, ForeignArray, Native


def dpnp_classes() -> Any:
    """Its ndarray and the usm_ndarray inside that, if it has been imported."""
    dpnp = sys.modules.get("dpnp")
    return (dpnp.ndarray, dpnp.tensor.usm_ndarray) if hasattr(dpnp, "ndarray") and dpnp else ()


def memory_at(address: int, owner: object) -> Any:
    """dpctl resolves every form of "syclobj", and checks the pointer against it."""
    from dpctl.memory import as_usm_memory

    first_byte = {"version": 1, "typestr": "|u1", "shape": (1,), "strides": None}
    first_byte |= {"data": (address, True), "syclobj": owner}
    return as_usm_memory(SimpleNamespace(__sycl_usm_array_interface__=first_byte))


def _names_a_queue(owner: Any) -> bool:
    """The other forms of "syclobj" name a context or a device."""
    capsule = owner._get_capsule() if hasattr(owner, "_get_capsule") else owner
    return bool(ctypes.pythonapi.PyCapsule_IsValid(ctypes.py_object(capsule), b"SyclQueueRef"))


def read_interface(array: object, interface: dict, our_queue: Callable) -> ForeignArray:
    from dpctl import SyclQueue, get_device_cached_queue
    from dpctl.memory import MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared

    dtype = np.dtype(interface["typestr"])
    address, flag = interface["data"]
    queue: Native = interface["syclobj"]
    names_a_queue = _names_a_queue(queue)
    if all(interface["shape"]) or not isinstance(queue, SyclQueue):
        memory = memory_at(address, queue)
        queue = queue if isinstance(queue, SyclQueue) else memory.sycl_queue
        if not names_a_queue:  # dpctl has made a new one, on which nothing else would be in order
            queue = get_device_cached_queue((memory.sycl_context, memory.sycl_device))
        usm_type = memory.get_usm_type()
    else:
        usm_type = getattr(array, "usm_type", "device")
    strides = interface.get("strides")
    found = ForeignArray(
        queue=queue,
        usm_type=usm_type,
        address=address + interface.get("offset", 0) * dtype.itemsize,
        shape=tuple(interface["shape"]),
        dtype=dtype,
        strides=None if strides is None else tuple(s * dtype.itemsize for s in strides),
        # dpctl.memory's flag means "writable", against the specification.
        readonly=bool(flag)
        and not isinstance(array, (MemoryUSMDevice, MemoryUSMHost, MemoryUSMShared)),
    )
    if type(array) in dpnp_classes():
        _trust_struct_if_it_agrees(_usm_ndarray(array), found, our_queue)
    return found


def _usm_ndarray(array: Any) -> Any:
    return array.get_array() if isinstance(array, dpnp_classes()[0]) else array


def _trust_struct_if_it_agrees(array: Any, found: ForeignArray, our_queue: Callable) -> None:
    """From then on csrc/python/dpnp.c reads dpnp's arrays, with no wait and no Python."""
    known_size = object.__basicsize__ + 72  # of the struct that it was written for
    if type(array).__basicsize__ != known_size or not array.size:
        return
    layout = _core.dpnp_layout(array)
    if (layout.ctypes.data, layout.shape, layout.dtype, layout.flags.writeable) == (
        found.address,
        found.shape,
        found.dtype,
        not found.readonly,
    ) and found.strides in (None, layout.strides):
        _core.trust_dpnp(*dpnp_classes(), our_queue, USM_TYPES.__getitem__)


def dpnp_view(owner: object, part: ForeignArray) -> object:
    """None unless `owner` is one of dpnp's arrays."""
    if not isinstance(owner, dpnp_classes()):
        return None
    whole = _usm_ndarray(owner)
    class_ = ArrayClass.USM_NDARRAY if whole is owner else ArrayClass.DPNP
    return _array_over(whole.usm_data, part, class_, whole.flags.writable)


def _array_over(memory: Any, part: ForeignArray, class_: int, writable: bool) -> object:
    ndarray, usm_ndarray = dpnp_classes()
    start = part.address - memory._pointer
    result = usm_ndarray(
        part.shape,
        dtype=part.dtype,
        strides=part.strides and tuple(stride // part.dtype.itemsize for stride in part.strides),
        buffer=memory,
        offset=start // part.dtype.itemsize if all(part.shape) else 0,
    )
    result.flags.writable = writable
    return ndarray._create_from_usm_ndarray(result) if class_ == ArrayClass.DPNP else result


@functools.lru_cache(maxsize=64)
def _class_number(class_: type) -> int:
    numbered = zip(dpnp_classes(), (ArrayClass.DPNP, ArrayClass.USM_NDARRAY), strict=False)
    return next((n for known, n in numbered if issubclass(class_, known)), ArrayClass.OURS)


def array_of_class(
    class_: int, part: ForeignArray, address: int, size: int, owner: object
) -> object:
    import dpctl.memory

    importlib.import_module("dpnp")  # a function from numba's cache may be the first to need it
    if size:
        whole = {"version": 1, "typestr": "|u1", "shape": (size,), "strides": None}
        whole |= {"data": (address, True), "syclobj": part.queue}
        holder = SimpleNamespace(__sycl_usm_array_interface__=whole, owner=owner)
        memory = dpctl.memory.as_usm_memory(holder)
    else:
        memory = getattr(dpctl.memory, f"MemoryUSM{part.usm_type.title()}")(16, queue=part.queue)
    return _array_over(memory, part, class_, not part.readonly)


_core.register_interop(class_number=_class_number)
