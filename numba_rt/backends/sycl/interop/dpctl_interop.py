"""dpctl's queues and events and dpnp's arrays, as the runtime asks about them."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ....backend_api.dlpack_structs import Manager
from ....backend_api.interop import Consumer, ForeignArray, Native
from ....errors import ArgumentError
from .. import process_safety
from ..dpctl_module import dpctl, dpctl_class
from . import arrays, dpnp_tensors
from .consumers import DpnpsQueue, NamedStream

_DLPACK_TYPE = 14  # kDLOneAPI
_ROLES = {"SyclQueue": "queue", "SyclEvent": "event", "SyclDevice": "device"}


@functools.cache
def _event_class(ours: Any) -> type:
    theirs = dpctl().SyclEvent
    plain = property(lambda event: theirs(event._get_capsule()), doc=ours.sycl_event.__doc__)
    return type("Event", (ours, theirs), {"__module__": ours.__module__, "sycl_event": plain})


class DpctlInterop:
    """`obstacle` says why there is no SYCL device, or gives None if there is one."""

    library = "dpctl"

    def __init__(self, obstacle: Callable[[], str | None]) -> None:
        self._obstacle = obstacle

    def role_of(self, class_: type) -> str | None:
        for name, role in _ROLES.items():
            if issubclass(class_, dpctl_class(name)):
                return role
        return "array" if issubclass(class_, arrays.dpnp_classes()) else None

    def queue_beside(self, queue: Native) -> Native:
        return dpctl().SyclQueue(queue.sycl_context, queue.sycl_device, property="in_order")

    def publish(self, queue: Native) -> None:
        """dpnp's commands follow ours by the queue's order, but its waits look at this list.

        dpctl never drops a queue from it, so it is left alone where there is no dpnp.
        """
        process_safety.refuse_after_fork()
        if "dpnp" not in sys.modules:
            return
        from dpctl.utils import SequentialOrderManager

        barrier = queue.submit_barrier()
        SequentialOrderManager[queue].add_event_pair(barrier, barrier)

    def event_class(self, ours: type) -> type:
        return _event_class(ours)

    def event_address(self, event: Any) -> int | None:
        return event.addressof_ref() if isinstance(event, dpctl_class("SyclEvent")) else None

    def view_array(self, array: object, our_queue: Callable[[Native], Any]) -> ForeignArray | None:
        # dpnp waits for its pending work on the array when it is asked for this.
        interface = getattr(array, "__sycl_usm_array_interface__", None)
        if interface is None:
            return None
        if obstacle := self._obstacle():
            raise ArgumentError(f"a {type(array).__name__} is SYCL memory. {obstacle}")
        return arrays.read_interface(array, interface, our_queue)

    array_like = staticmethod(arrays.dpnp_view)
    array_of_class = staticmethod(arrays.array_of_class)

    def dlpack_device(self, queue: Native) -> tuple[int, int]:
        device = queue.sycl_device
        is_root = device.parent_device is None
        if not is_root or queue.sycl_context != device.sycl_platform.default_context:
            raise BufferError("DLPack has no name for a sub-device, or for a context of one's own")
        return _DLPACK_TYPE, device.get_device_id()

    def dlpack_queue(self, device: tuple[int, int], manager: Manager | None) -> Native:
        type_, number = device
        known = dpctl().get_devices() if type_ == _DLPACK_TYPE and not self._obstacle() else []
        if not 0 <= number < len(known):
            return None
        dpnps_default = dpctl().get_device_cached_queue(known[number])
        return (manager and dpnp_tensors.queue_of(manager, dpnps_default)) or dpnps_default

    def consumer(self, lender: Native, stream: object) -> Consumer:
        dpnps_default = dpctl().get_device_cached_queue(lender.sycl_device)
        if isinstance(stream, dpctl_class("SyclQueue")) and stream != dpnps_default:
            return NamedStream(lender, stream)
        return DpnpsQueue(lender, dpnps_default)

    def usm_type_at(self, address: int, queue: Native) -> str:
        return arrays.memory_at(address, queue).get_usm_type()
