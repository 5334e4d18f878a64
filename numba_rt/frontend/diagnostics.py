"""Short compile errors that point at the user's line."""

import re
from typing import Any

from ..errors import CompileError
from ..ir.source_lines import MAX_FRAMES, SourceLocation

ALLOCATES = (
    "this line allocates memory, which a kernel cannot do; for a list or a string, use a tuple, a "
    "generator expression or a constant, and for an array, fill np.empty(shape) in a loop"
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAX_CAUSE_LINES = 3
_MAX_LINE_LENGTH = 300


_location_numbers: dict[SourceLocation | None, int] = {None: 0}


def location_number(location: SourceLocation | None) -> int:
    """What stands for a line in IR, within this process."""
    return _location_numbers.setdefault(location, len(_location_numbers))


def numbered_location(number: int) -> SourceLocation | None:
    return list(_location_numbers)[number]


def is_users(function: Any) -> bool:
    """Whether a Python function is the user's, not part of numba or of this package.

    The demo's kernel and those of numba's tests stand for the user's, and follow the same rules.
    """
    package, _, rest = (function.__module__ or "").partition(".")
    return package not in ("numba", "numba_rt") or rest == "_demo" or "tests" in rest.split(".")


def condensed(error: BaseException, location: SourceLocation | None) -> CompileError:
    """One of numba's errors, or of ours from a callee, cut to its cause and then `location`."""
    lines: list[str] = []
    for line in _COLOUR.sub("", str(error)).splitlines():
        if lines and (not line.strip() or line.startswith("During:")):
            break
        if line.strip() and not line.startswith("Failed in "):
            lines.append(line[:_MAX_LINE_LENGTH])
    starts = [i for i, line in enumerate(lines) if line.startswith('  File "')]
    cause = lines[: min([*starts, _MAX_CAUSE_LINES])] or [type(error).__name__]
    frames = ["\n".join(lines[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=False)]
    if location is not None and str(location) not in frames:
        frames = [*frames[: MAX_FRAMES - 1], str(location)]
    return CompileError("\n".join(cause + frames))
