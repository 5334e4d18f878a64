"""What a compiled kernel says about its own speed."""

from dataclasses import dataclass
from typing import Any

from ..base import html
from ..ir.source_lines import SourceLocation, shown_name


@dataclass(frozen=True)
class SourceLine:
    function: str
    filename: str
    line: int
    source: str

    def __str__(self) -> str:
        return str(SourceLocation(self.function, self.filename, self.line, self.source))


@dataclass(frozen=True)
class SpeedReport:
    """From `CompiledKernel.speed_report`. Print it."""

    width: int
    """The work-items that run side by side, as the lanes of vectors."""
    dimension: int
    """The dimension of the range that the lanes follow."""
    has_vector_loops: bool
    """Whether work-items run alone and leave their simple loops to LLVM's vectoriser."""
    gathers: tuple[SourceLine, ...]
    """Where neighbouring work-items do not use neighbouring elements."""
    wraparound_checks: tuple[SourceLine, ...]
    """Where an index may be negative, for all that the compiler knows."""
    float64: tuple[SourceLine, ...]
    """Where a kernel on float32 arrays, with no float64 array, computes in float64."""
    bounds_checks: tuple[SourceLine, ...] = ()
    """Where an index is checked as the kernel runs, and not once for the launch."""

    @property
    def vectorised(self) -> bool:
        """Across work-items."""
        return self.width > 1

    def _verdict(self) -> str:
        if self.vectorised:
            return f"Vectorised: {self.width} work-items along dimension {self.dimension}."
        loops = "; simple loops are left to LLVM's vectoriser" * self.has_vector_loops
        return f"Not vectorised across work-items{loops}."

    def _findings(self) -> dict[str, tuple[SourceLine, ...]]:
        findings = {
            "Gathers or scatters; neighbours should use neighbouring elements": self.gathers,
            "Wraparound checks; with no negative index, set wraparound=False": (
                self.wraparound_checks
            ),
            "Bounds checks that remain at run time": self.bounds_checks,
            "float64 in a float32 kernel; cast with np.float32": self.float64,
        }
        return {f"{heading}:": lines for heading, lines in findings.items() if lines}

    def __str__(self) -> str:
        parts = [self._verdict()]
        for heading, lines in self._findings().items():
            parts += [heading, *map(str, lines)]
        return "\n".join(parts)

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        parts = [html.paragraph(self._verdict())]
        for heading, lines in self._findings().items():
            rows = ([shown_name(n.filename), str(n.line), n.function, n.source] for n in lines)
            table = html.table(["in", "line", "function", "source"], rows, align="left")
            parts += [html.paragraph(heading), table]
        return "".join(parts)
