"""What a kernel is compiled with."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    wraparound: bool
    boundscheck: bool
    fastmath: tuple[str, ...]
    """LLVM's flags."""
    assume_no_races: bool = False
    is_cuda: bool = False
    """Whether it is a `cuda.jit` function."""
    is_reversed: bool = False
    """As `NeutralModule.is_reversed`. The compiler chooses it."""
