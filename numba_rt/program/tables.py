"""Puts a kernel's table where the kernel can read it."""

from .. import _core
from ..ir.tables import Table, table_named_in
from ..runtime.array import USMArray
from ..runtime.layout import address_of
from ..runtime.queue import Queue, numpy_queue

# Of kernels that were built from their binaries, which live as long as the process.
_kept: set[Table] = set()


def _table_address(entry: str, queue: Queue, has_program: bool) -> int:
    """Zero if this process knows no table of that entry point."""
    if (table := table_named_in(entry)) is None:
        return 0
    if not has_program:
        _kept.add(table)
    if queue._place == numpy_queue()._place:
        return address_of(table.contents)
    if queue._place not in table.copies:
        # On a queue of its own, since the launch's may be busy, or be closed or dropped later.
        copy = USMArray._of_numpy(table.contents)._copied(queue._beside(), "device")
        table.copies.setdefault(queue._place, copy)
    return address_of(table.copies[queue._place]._layout)


_core.register_program(table_address=_table_address)
