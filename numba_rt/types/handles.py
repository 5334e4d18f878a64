"""The types of queues, devices and events in compiled host code, whichever library made them."""

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model

from ..runtime.device import Device
from ..runtime.event import Event
from ..runtime.queue import Queue


class HandleType(types.Type):
    def __init__(self) -> None:
        super().__init__(type(self).__name__.removesuffix("Type"))


class QueueType(HandleType):
    """Its struct is numba_rt_queuestruct in numba_rt.h."""


class DeviceType(HandleType):
    """Its struct is that of the device's default queue."""


class EventType(HandleType):
    """Its struct is numba_rt_eventstruct in numba_rt.h."""


queue_type, device_type, event_type = QueueType(), DeviceType(), EventType()
for _class, _type in ((Queue, queue_type), (Device, device_type), (Event, event_type)):
    _class._numba_type_ = _type  # type: ignore[union-attr]


@register_model(QueueType)
@register_model(DeviceType)
@register_model(EventType)
class _HandleModel(models.StructModel):
    def __init__(self, manager: object, type_: HandleType) -> None:
        members = [
            ("meminfo", types.MemInfoPointer(types.voidptr)),
            ("parent", types.pyobject),
            ("event_ref" if isinstance(type_, EventType) else "queue_ref", types.voidptr),
            ("handle", types.voidptr),
        ]
        super().__init__(manager, type_, members)
