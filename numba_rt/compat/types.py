"""numba-dpex's numba types.

Ours do not say where an array lives, so `typeof` gives none of the classes here. Its results pass
for instances of them, and convert to them.
"""

from typing import Any

import numpy as np
from numba.core import types
from numba.core.datamodel import default_manager, models
from numba.core.target_extension import current_target
from numba.core.typeconv import Conversion
from numba.core.types.abstract import _TypeMetaclass
from numba.extending import lower_cast, register_model
from numba.np.numpy_support import from_dtype

from ..errors import ArgumentError
from ..frontend.target.device_function import TARGET_NAME
from ..kernel_api.memory import FlagEnum
from ..runtime.array import check_usm_type
from ..runtime.queue import Queue, as_queue
from ..types import EventType, QueueType, USMArrayType
from ..types.handles import queue_type
from ..types.kernels import KernelType

DpctlSyclEvent = EventType
KernelDispatcherType = KernelType
float_ = types.float32


class DpctlSyclQueue(QueueType):
    """The type of a queue. It keeps only the device's filter string, as `sycl_device`."""

    def __init__(self, sycl_queue: object) -> None:
        if not isinstance(sycl_queue, Queue) and not hasattr(sycl_queue, "submit_barrier"):
            raise TypeError(f"expected a dpctl.SyclQueue, not {type(sycl_queue).__name__}")
        self.sycl_device = as_queue(sycl_queue).device.name
        types.Type.__init__(self, f"DpctlSyclQueue on {self.sycl_device}")

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        return (cls is DpctlSyclQueue and other is QueueType) or NotImplemented

    def can_convert_to(self, context: object, other: types.Type) -> Conversion | None:
        return Conversion.safe if isinstance(other, QueueType) else None

    can_convert_from = can_convert_to

    def unify(self, context: object, other: types.Type) -> types.Type | None:
        return queue_type if isinstance(other, QueueType) else None


register_model(DpctlSyclQueue)(type(default_manager[queue_type]))


@lower_cast(QueueType, QueueType)
def _cast_queue(context: Any, builder: Any, from_: Any, to: Any, value: Any) -> Any:
    return value


class _ArrayTypeClass(_TypeMetaclass):
    def __instancecheck__(cls, instance: object) -> bool:
        """An overload for device code is given its USM arrays as `types.Array`."""
        is_in_kernel = isinstance(instance, types.Array) and current_target() == TARGET_NAME
        return is_in_kernel or super().__instancecheck__(instance)


class USMNdArray(USMArrayType, metaclass=_ArrayTypeClass):
    """The type of an array in USM memory.

    `usm_type`, `device`, `queue` and `addrspace` are kept as attributes, and restrict nothing.
    With no `dtype` it is float64, or float32 on a device that lacks that.
    """

    def __init__(
        self,
        ndim: int,
        layout: str = "C",
        dtype: Any = None,
        usm_type: str = "device",
        device: str | None = None,
        queue: DpctlSyclQueue | None = None,
        readonly: bool = False,
        name: str | None = None,
        aligned: bool = True,
        addrspace: int = 1,
    ) -> None:
        check_usm_type(usm_type)
        self.queue = _queue_type(device, queue)
        self.usm_type, self.device, self.addrspace = usm_type, self.queue.sycl_device, addrspace
        super().__init__(_element(dtype, self.device), ndim, layout, readonly, aligned)
        self.aligned = aligned
        self.name = name or f"{type(self).__name__}({self.as_array}, {usm_type}, {self.device})"

    @property
    def key(self) -> tuple:
        return self.name, self.as_array, self.usm_type, self.queue, self.addrspace

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        return (cls in (USMNdArray, DpnpNdArray) and other is USMArrayType) or NotImplemented


class DpnpNdArray(USMNdArray):
    """The same, for a `dpnp.ndarray`."""


usm_ndarray = USMNdArray
register_model(USMNdArray)(models.ArrayModel)
register_model(DpnpNdArray)(models.ArrayModel)


def _queue_type(device: object, queue: object) -> DpctlSyclQueue:
    if not _is_absent(queue) and not _is_absent(device):
        raise TypeError("device and queue exclude each other")
    if type(queue) is DpctlSyclQueue:
        return queue
    if not _is_absent(queue) and not isinstance(queue, QueueType):
        raise TypeError(f"queue must be a DpctlSyclQueue, not {type(queue).__name__}")
    if not _is_absent(device) and not isinstance(device, str):
        raise TypeError(f"device must be a filter string, not {type(device).__name__}")
    return DpctlSyclQueue(as_queue(None if _is_absent(device) else device))


def _is_absent(argument: object) -> bool:
    return argument is None or isinstance(argument, types.NoneType | types.Omitted)


def _element(dtype: Any, device: str) -> types.Type:
    if not _is_absent(dtype):
        return dtype if isinstance(dtype, types.Type) else from_dtype(np.dtype(dtype))
    native = as_queue(device).sycl_queue
    return types.float64 if native is None or native.sycl_device.has_aspect_fp64 else types.float32


class IntEnumLiteral(types.IntEnumClass):
    """The type of a subclass of `FlagEnum`, which is its `literal_value`."""

    def __init__(self, value: Any) -> None:
        if not isinstance(value, type) or not issubclass(value, FlagEnum):
            raise ArgumentError(f"an IntEnumLiteral is made from a FlagEnum class, not {value!r}")
        super().__init__(value, types.int64)
        self.literal_value = value


register_model(IntEnumLiteral)(models.OpaqueModel)
