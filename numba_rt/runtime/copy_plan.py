"""How a copy would be carried out."""

import math
from dataclasses import dataclass
from typing import Any

from .. import _core
from .copying import checked_sides
from .queue import Queue


@dataclass(frozen=True)
class CopyPlan:
    """One command: nested loops around calls of a copy engine. Strides are in bytes."""

    queue: Queue
    engine: str
    unit: int
    """The bytes that the engine moves as one element."""
    loops: tuple[tuple[int, int, int], ...]
    """From the outermost: the extent, and the strides in dst and in src."""
    shape: tuple[int, ...]
    """Of one call. It has a rank of the engine's, and is padded with ones to that."""
    dst_strides: tuple[int, ...]
    src_strides: tuple[int, ...]

    @property
    def calls(self) -> int:
        return math.prod(extent for extent, *_ in self.loops)


def plan_copy(dst: Any, src: Any) -> list[CopyPlan]:
    """The commands of `copy(dst, src)`, of which none runs. Staging takes more than one."""
    commands = _core.keep_commands(_core.copy, (*checked_sides(dst, src), (), True))
    return [
        CopyPlan(queue, engine, unit, axes[:loops], *zip(*axes[loops:], strict=True))
        for queue, (engine, unit, _, _, loops, axes) in _core.plans_of(commands)
    ]
