"""Virtual devices: queues that stand for the devices of a multi-device program."""

import operator
from typing import Self

from .. import _core
from .device import Device, make_virtual_devices
from .merge_buffer import MergeBuffer, merge_buffer_of
from .queue import Queue

_MOST_BY_DEFAULT = 8


class VirtualDevice(Queue):
    """A queue of `Device.virtual_devices`. Pass it wherever a device or a queue is taken."""

    @property
    def ordinal(self) -> int:
        """Its place among those that were made together."""
        return self._details.ordinal

    @property
    def label(self) -> str:
        """What traces and errors call it, such as "host#1". It can be set."""
        return self._details.label

    @label.setter
    def label(self, label: str) -> None:
        _core.queue_set_label(self._handle, label)
        self._details.label = label

    @property
    def merge_buffer(self) -> MergeBuffer:
        """Its `MergeBuffer`, into which other devices' arrays are sent."""
        return merge_buffer_of(self)

    def close(self) -> None:
        """Wait, and free the merge buffer. Launches and allocations are refused from then on.

        Its arrays can still be copied.
        """
        _core.refuse_if_capturing("closing a virtual device")
        _core.queue_close(self._handle)
        self._is_closed = True
        try:
            self.wait()
        finally:
            if self._merge_buffer is not None:
                self._merge_buffer._free()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<VirtualDevice {self.label}>"


@make_virtual_devices.implement
def _virtual_devices(device: Device, n: int | None, synchronous: bool) -> list[VirtualDevice]:
    count = (
        min(device._driver.info.compute_units, _MOST_BY_DEFAULT) if n is None else operator.index(n)
    )
    if count < 1:
        raise ValueError(f"the number of virtual devices must be at least 1, not {count}")
    made = [VirtualDevice(device, synchronous=synchronous) for _ in range(count)]
    for ordinal, each in enumerate(made):
        each._details.ordinal, each.label = ordinal, f"{device}#{ordinal}"
    return made
