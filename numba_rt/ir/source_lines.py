"""The lines of the user's code that a module's errors and faults point at."""

import linecache
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

from ..base.json_data import fields
from ..errors import CompileError

MAX_FRAMES = 3


@dataclass(frozen=True)
class SourceLocation:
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
        heading = f'  File "{shown_name(self.filename)}", line {self.line}, in {self.function}'
        return f"{heading}\n    {self.source}" if self.source else heading


def shown_name(filename: str) -> str:
    """A cell of IPython goes by its number, since its file's name tells nobody which it is."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    named = shell.compile.format_code_name(filename) if shell else None
    return f"<{' '.join(named)}>" if named else filename


def refusal(
    cause: str, locations: Iterable[SourceLocation], kind: type[CompileError] = CompileError
) -> CompileError:
    """`locations` go from the innermost call outwards."""
    return kind("\n".join([cause, *map(str, list(locations)[:MAX_FRAMES])]))
