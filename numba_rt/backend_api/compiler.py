"""From neutral modules to a device's code. None of this needs the device."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from numba.core.compiler_lock import global_compiler_lock

from ..ir.neutral import NeutralModule


@dataclass(frozen=True)
class Target:
    """All that a compiler is told about a device."""

    name: str
    """What errors call it."""
    kind: str
    """"cpu", "gpu", or another word of the back end's."""
    model: str = ""
    """The hardware and its driver's version, as far as the code depends on them."""
    lacks: tuple[str, ...] = ()
    """Features such as "float64" and "64-bit atomics"."""


@dataclass(frozen=True)
class Code:
    """Kernels, compiled for one target."""

    binary: bytes
    llvm: str
    """The module from which `binary` was emitted."""
    options: str = ""
    """What the driver must build `binary` with."""
    entry: str = ""
    """The kernel's name in `binary`, unless that is its module's own."""
    fallbacks: Iterable[Code] = field(default=(), compare=False, repr=False)
    """Slower forms of the same kernels, to try in turn if a driver cannot build this one."""


@dataclass(frozen=True)
class LaneLayout:
    """How a kernel's work-items are spread over vector lanes."""

    width: int
    dimension: int
    speculates_strides: bool = False
    """Whether a clamped or divided id makes a gather only in the gangs at an edge."""
    has_vector_loops: bool = False
    reason: str = ""
    """Why the width is 1, as words that can follow "because"."""
    scalar_math: frozenset[str] = frozenset()
    """The callees that run for one lane at a time."""
    private_accumulators: frozenset[int] = frozenset()
    """The positions of the arrays in which each thread can update a copy of its own."""


class Stage(NamedTuple):
    name: str
    run: Callable[[Any], Any]
    """Takes what the stage before it returned."""


class Compiler(Protocol):
    """Gives the builtins of `ir.builtins` a meaning on one target."""

    def cache_key(self) -> str:
        """Equal for two compilers, in any processes, only if each one's code serves for the other.

        The disk cache adds the version of numba_rt, but not that of a back end from elsewhere.
        """

    def stages(self, level: int) -> Sequence[Stage]:
        """For an optimisation level from 0 to 3.

        The first takes a mapping of names to `NeutralModule`s. The last returns one `Code`, which
        holds each module under its name.
        """

    def disassemble(self, code: Code) -> str:
        """The binary as text, for people."""


@global_compiler_lock
def run_stages(
    compiler: Compiler,
    modules: Mapping[str, NeutralModule],
    level: int = 2,
    *,
    until: str | None = None,
) -> Any:
    """The `Code` of these modules, or the result of the stage named `until`."""
    stages = list(compiler.stages(level))
    names = [stage.name for stage in stages]
    if until is not None and until not in names:
        raise ValueError(f"there is no stage {until!r}; the stages are {', '.join(names)}")
    result: Any = modules
    for stage in stages[: None if until is None else names.index(until) + 1]:
        result = stage.run(result)
    return result
