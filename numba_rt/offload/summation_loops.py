"""Generated loops that add up floats as accurately as NumPy, however many there are."""

from collections.abc import Sequence
from dataclasses import replace

from numba.core import types

from ..frontend.options import Options

_BLOCK_SIZE = 16  # so many terms in a row lose next to nothing
_FAST = ("afn", "arcp", "contract", "ninf", "nnan", "nsz")


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def loop(
    index: str,
    start: str,
    stop: str,
    statements: Sequence[str],
    summed: types.Type | None,
    block_size: int = _BLOCK_SIZE,
) -> list[str]:
    """A `for` over a range. If the statements add floats to `_total0`, `summed` is their type.

    They are then added in short blocks, and the blocks by Kahan's method, which carries what each
    addition lost to rounding into the next. Such loops can be nested.
    """
    if summed is None:
        return [f"for {index} in range({start}, {stop}):", *indented(statements)]
    total, lost, first = (f"{index}_{word}" for word in ("total", "lost", "first"))
    zero = f"_np.{summed}(0)"
    block = [
        f"_total0 = {zero}",
        *loop(index, first, f"min({first} + {block_size}, {stop})", statements, None),
        f"_term = _total0 + {lost}",
        f"_next = {total} + _term",
        f"{lost} = _term - (_next - {total})",
        f"{lost} = {lost} if {lost} - {lost} == {zero} else {zero}",  # an infinite sum stays so
        f"{total} = _next",
    ]
    return [
        f"{total}, {lost} = _total0, {zero}",
        f"for {first} in range({start}, {stop}, {block_size}):",
        *indented(block),
        f"_total0 = {total}",
    ]


def in_written_order(options: Options) -> Options:
    """Reassociation would find that nothing is ever lost."""
    flags = _FAST if "fast" in options.fastmath else options.fastmath
    return replace(options, fastmath=tuple(flag for flag in flags if flag != "reassoc"))
