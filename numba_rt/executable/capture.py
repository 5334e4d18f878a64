"""`capture`: an Executable of the launches, copies and fills in a `with` block."""

import contextlib
from collections.abc import Iterator

from .. import _core
from ..errors import CaptureError
from ..program.launch import queue_of
from ..runtime.queue import choose_queue
from .active_capture import ActiveCapture
from .command_list import CommandList
from .executable import Executable, finish, unfinished
from .steps import Launch


@contextlib.contextmanager
def capture(
    queue: object = None, *, device: object = None, name: str | None = None
) -> Iterator[Executable]:
    """Capture this thread's launches, copies and fills, and run none of them.

    The Executable is ready when the block ends. It runs on `queue`, by default that of its first
    launch, and holds its arrays until it is closed.
    """
    if _core.active_capture():
        raise CaptureError("a capture cannot start inside another")
    chosen = None if queue is None and device is None else choose_queue(device, queue)
    active, executable = ActiveCapture(chosen), unfinished()
    with active.capturing():
        yield executable
    steps, values = active.steps, active.values()
    arrays = [*values.values(), *(operand for step in steps for _, operand in step.operands())]
    names = dict.fromkeys(step.name for step in steps if isinstance(step, Launch))
    home = active.queue or queue_of(arrays)
    commands = CommandList(home, steps, values, active.fixed_shapes(), active.held)
    finish(executable, name or "+".join(names) or "copies", commands)
    commands.marshal()
