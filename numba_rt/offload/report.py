"""What became of each loop and expression of a function."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Report:
    """It travels among a compile result's `reload_init`, which is what numba's cache keeps."""

    owner: tuple[str, str]
    """Callers inherit a function's `reload_init`, so this tells whose it is."""
    entries: list[tuple[int, str]] = field(default_factory=list)

    def add(self, line: int, text: str) -> None:
        self.entries.append((line, text))

    def __call__(self) -> None:
        """numba calls it when it loads the function."""

    def lines(self) -> list[str]:
        return [f"line {line}: {text}" for line, text in sorted(self.entries, key=lambda e: e[0])]


def owner_of(function: Any, arguments: tuple) -> tuple[str, str]:
    return f"{function.__qualname__}:{function.__code__.co_firstlineno}", str(tuple(arguments))


def report_in(result: Any, function: Any) -> Report:
    """That of a compile result."""
    owner = owner_of(function, result.signature.args)
    reports = (entry for entry in result.reload_init if isinstance(entry, Report))
    return next(report for report in reports if report.owner == owner)
