"""The type of an event in compiled host code."""

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model

from ..runtime.event import Event


class EventType(types.Type):
    def __init__(self) -> None:
        super().__init__("Event")


event_type = EventType()
Event._numba_type_ = event_type  # type: ignore[attr-defined]

# numba_rt_eventstruct in include/numba_rt.h
EVENT_MEMBERS = [
    ("meminfo", types.MemInfoPointer(types.voidptr)),
    ("parent", types.pyobject),
    ("handle", types.voidptr),
]

register_model(EventType)(lambda manager, type_: models.StructModel(manager, type_, EVENT_MEMBERS))
