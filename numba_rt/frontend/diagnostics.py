"""Short compile errors that point at the user's line."""

import linecache
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

from ..base.json_data import fields
from ..errors import CompileError

ALLOCATES = (
    "this line allocates memory (an array, list or string), which a kernel cannot do; "
    "use a PrivateArray, a tuple or a constant string"
)

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAX_CAUSE_LINES = 3
_MAX_LINE_LENGTH = 300
_MAX_FRAMES = 3


@dataclass(frozen=True)
class Site:
    """A line of the user's code."""

    function: str
    filename: str
    line: int
    source: str

    @classmethod
    def of(cls, function: Any, location: Any = None) -> Self:
        """A numba IR location in a Python function, or else that function's first line."""
        code = function.__code__
        filename, line = code.co_filename, code.co_firstlineno
        if location is not None and location.line and not location.filename.startswith("unknown"):
            filename, line = location.filename, location.line
        return cls(function.__name__, filename, line, linecache.getline(filename, line).strip())

    def describe(self) -> dict:
        return asdict(self)

    @classmethod
    def restore(cls, description: object) -> Self:
        return cls(*fields(description, function=str, filename=str, line=int, source=str))

    def __str__(self) -> str:
        heading = f'  File "{self.filename}", line {self.line}, in {self.function}'
        return f"{heading}\n    {self.source}" if self.source else heading


_site_numbers: dict[Site | None, int] = {None: 0}


def site_number(site: Site | None) -> int:
    """What stands for a line in IR, within this process."""
    return _site_numbers.setdefault(site, len(_site_numbers))


def numbered_site(number: int) -> Site | None:
    return list(_site_numbers)[number]


def is_users(function: Any) -> bool:
    """Whether a Python function is the user's, not part of numba or of this package.

    The demo's kernel stands for one of the user's, and follows the same rules.
    """
    module = function.__module__ or ""
    return module == "numba_rt._demo" or module.partition(".")[0] not in ("numba", "numba_rt")


def refusal(
    cause: str, sites: Iterable[Site], kind: type[CompileError] = CompileError
) -> CompileError:
    """`sites` go from the innermost call outwards."""
    return kind("\n".join([cause, *map(str, list(sites)[:_MAX_FRAMES])]))


def condensed(error: BaseException, site: Site | None) -> CompileError:
    """One of numba's errors, or of ours from a callee, cut to its cause and then `site`."""
    lines: list[str] = []
    for line in _COLOUR.sub("", str(error)).splitlines():
        if lines and (not line.strip() or line.startswith("During:")):
            break
        if line.strip() and not line.startswith("Failed in "):
            lines.append(line[:_MAX_LINE_LENGTH])
    starts = [i for i, line in enumerate(lines) if line.startswith('  File "')]
    cause = lines[: min([*starts, _MAX_CAUSE_LINES])] or [type(error).__name__]
    frames = ["\n".join(lines[a:b]) for a, b in zip(starts, [*starts[1:], None], strict=False)]
    if site is not None and str(site) not in frames:
        frames = [*frames[: _MAX_FRAMES - 1], str(site)]
    return CompileError("\n".join(cause + frames))
