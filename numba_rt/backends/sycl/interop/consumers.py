"""Keeps one of our queues in order with another, on which a library uses memory of ours."""

from dataclasses import dataclass

from ....backend_api.interop import Native

_NOTHING = bytearray(1)


@dataclass(eq=False)
class NamedStream:
    lender: Native
    queue: Native

    def go_first(self) -> None:
        self.lender.submit_barrier([self.queue.submit_barrier()])

    def go_next(self) -> None:
        self.queue.submit_barrier([self.lender.submit_barrier()])


class DpnpsQueue(NamedStream):
    """It goes by dpctl's list of the queue's events, which dpnp's commands wait for and add to.

    A barrier would also wait for the tasks in which dpnp drops its views, which need the GIL. A
    wait behind one holds a lock of SYCL's, which another thread may want with the GIL held.
    """

    def __init__(self, lender: Native, queue: Native) -> None:
        super().__init__(lender, queue)
        from dpctl.utils import SequentialOrderManager

        self._lists = SequentialOrderManager

    def go_first(self) -> None:
        if events := self._lists[self.queue].submitted_events:
            self.lender.submit_barrier(events)

    def go_next(self) -> None:
        # An empty command, so that a wait or a barrier on the queue itself covers ours too.
        event = self.queue.memcpy_async(_NOTHING, _NOTHING, 0, [self.lender.submit_barrier()])
        self._lists[self.queue].add_event_pair(event, event)
