"""What became of each loop and expression of a function."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Report:
    """It travels among a compile result's `reload_init`, which is what numba's cache keeps."""

    owner: tuple[str, str]
    """Callers inherit a function's `reload_init`, so this tells whose it is."""
    entries: list[tuple[int, str]] = field(default_factory=list)
    heading: str | None = None
    """That of an undecorated helper, whose report only its callers can show."""

    def add(self, line: int, text: str) -> None:
        self.entries.append((line, text))

    def __call__(self) -> None:
        """numba calls it when it loads the function."""

    def lines(self) -> list[str]:
        return [f"line {line}: {text}" for line, text in sorted(self.entries, key=lambda e: e[0])]


def owner_of(function: Any, arguments: tuple) -> tuple[str, str]:
    return f"{function.__qualname__}:{function.__code__.co_firstlineno}", str(tuple(arguments))


def heading_of(function: Any, arguments: tuple) -> str:
    return f"{function.__name__}({', '.join(map(str, arguments))})"


def report_lines(result: Any, function: Any) -> list[str]:
    """Those of a compile result, and then those of the undecorated helpers that it calls."""
    reports = {entry.owner: entry for entry in result.reload_init if isinstance(entry, Report)}
    lines = reports.pop(owner_of(function, result.signature.args)).lines()
    for _, report in sorted(reports.items()):
        if report.heading and report.entries:
            lines += [f"in {report.heading}", *(f"  {line}" for line in report.lines())]
    return lines
