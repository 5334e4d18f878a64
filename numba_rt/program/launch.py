"""A launch with its arguments bound, and what can make one."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self, cast

import numpy as np
from numba.core import types

from .. import _core
from ..base.dtypes import passed_bits
from ..ir.analysis.ranges.launches import Launch
from ..ir.neutral import NeutralModule
from ..runtime.array import USMArray
from ..runtime.queue import Queue, numpy_queue
from ..types.classes import as_tuple
from ..types.kernels import KernelDefinition, definition_of
from .program import Program


@dataclass(frozen=True)
class BoundLaunch:
    """What `call_kernel` would run. The program may have no code for the queue's device yet."""

    program: Program
    extents: tuple[int, ...]
    group: tuple[int, ...]
    """A work-group's extents; empty for a plain range."""
    queue: Queue
    arguments: tuple[tuple[str, Any], ...]
    """The names and values of the numbers, arrays and local accessors, as `leaves` gives them.
    Defaults are filled in."""

    def suitable_program(self) -> Program:
        """`program`, or the fallback that would run in its place."""
        sizes = (*self.extents, 1, 1)[:3], (*self.group, 0, 0, 0)[:3]
        return self.program.suited_to(Launch(self._slots(), *sizes))

    def _slots(self) -> tuple[int, ...]:
        """Only integers and extents matter to a precondition."""
        slots: list[int] = []
        for _, value in self.arguments:
            parameter = self.program.module.parameters[len(slots)]
            if parameter.kind != "scalar":
                slots += [0, *value.shape, *[0] * (parameter.extent_count - parameter.ndim)]
            elif parameter.dtype.kind == "f":
                slots += [0] * (1 + np.iscomplexobj(value))
            else:
                slots.append(
                    (passed_bits(value) if isinstance(value, np.generic) else int(value)) % 2**64
                )
        return tuple(slots)


@dataclass(frozen=True)
class Sizes:
    """Those of a launch, without its arguments, which it would keep alive."""

    module: NeutralModule
    extents: tuple[int, ...]
    group: tuple[int, ...]
    compute_units: int
    elements: dict[str, int]
    """The number in each array, by its name."""

    @classmethod
    def of(cls, launch: BoundLaunch) -> Self:
        units = launch.queue.device._driver.info.compute_units
        elements = {name: math.prod(getattr(v, "shape", ())) for name, v in launch.arguments}
        return cls(launch.program.module, launch.extents, launch.group, units, elements)


class Launchable(KernelDefinition, Protocol):
    """What compiles a kernel, as the layers below the decorators see it."""

    def watch_of(self, program: Program) -> _core.Watch:
        """While it holds, `program` would give that answer again."""

    def constant_positions(self, count: int) -> list[int]:
        """Which of so many arguments are for parameters that are annotated `Const`."""

    def program(self, item: types.Type, argument_types: tuple[types.Type, ...]) -> Program:
        """For the present globals. It is compiled if need be.

        Raises ArgumentError if the kernel cannot take such arguments, and CompileError.
        """

    def defaults_after(self, count: int) -> list:
        """The defaults of the parameters after the first `count`, if all of them have one.

        They are in plain form, so one that is a constant is a `ConstType`.
        """

    def bind(
        self, index_space: object, args: tuple, kwargs: dict, *, is_kept: bool = False
    ) -> BoundLaunch:
        """Check a launch as `call_kernel` does, and run nothing.

        With `is_kept` it is for later runs, so a merge buffer's array raises ArgumentError.
        """


def launchable_of(kernel: object) -> Launchable | None:
    """None for anything but a `Kernel`."""
    return cast(Launchable | None, definition_of(kernel))


def leaves(name: str, value: object) -> Iterator[tuple[str, object]]:
    """A tuple's members go by names such as "size[0]" and "point.x"."""
    if not isinstance(value := as_tuple(value), tuple):
        yield name, value
        return
    suffixes = [f".{field}" for field in getattr(value, "_fields", ())]
    for suffix, member in zip(
        suffixes or map("[{}]".format, range(len(value))), value, strict=True
    ):
        yield from leaves(name + suffix, member)


def queue_of(arguments: Iterable[object]) -> Queue:
    """Where a launch of these leaves would run, if its arrays are on one device."""
    arrays = (a if isinstance(a, USMArray) else _core.view_dpnp(a) for a in arguments)
    queues = (each.queue for each in arrays if each is not None)
    return next((queue for queue in queues if queue is not numpy_queue()), numpy_queue())
