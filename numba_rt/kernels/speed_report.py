"""What a compiled kernel says about its own speed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..backend_api.compiler import LaneLayout
from ..base import html
from ..ir.source_lines import SourceLocation, shown_name


@dataclass(frozen=True)
class SourceLine:
    function: str
    filename: str
    line: int
    source: str
    callers: tuple["SourceLine", ...] = ()
    """For a line of a helper, the kernel's lines whose calls lead to it."""

    def __str__(self) -> str:
        own = str(SourceLocation(self.function, self.filename, self.line, self.source))
        return "\n".join([own, *(f"    called by line {c.line}: {c.source}" for c in self.callers)])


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
    scalar_math: tuple[SourceLine, ...] = ()
    """Where a function of floats has no vector form, and runs for one work-item at a time."""
    contended_atomics: tuple[SourceLine, ...] = ()
    """Where many work-items update few elements atomically, so that cores wait for each other."""
    launch: tuple[str, ...] = ()
    """Sentences on the launch's sizes: idle lanes, idle cores, or arrays that it hardly covers."""
    reason: str = ""
    """Why it is not vectorised, if the back end can tell."""

    @property
    def vectorised(self) -> bool:
        """Across work-items."""
        return self.width > 1

    def _verdict(self) -> str:
        if self.vectorised:
            return f"Vectorised: {self.width} work-items along dimension {self.dimension}."
        loops = "; simple loops are left to LLVM's vectoriser" * self.has_vector_loops
        because = f", because {self.reason}" * bool(self.reason)
        return f"Not vectorised across work-items{because}{loops}."

    def _findings(self) -> dict[str, tuple[SourceLine, ...]]:
        findings = {
            "Gathers or scatters; neighbours should use neighbouring elements": self.gathers,
            "Wraparound checks; with no negative index, set wraparound=False": (
                self.wraparound_checks
            ),
            "Bounds checks that remain at run time": self.bounds_checks,
            "float64 in a float32 kernel; cast with np.float32": self.float64,
            "Functions that run for one work-item at a time": self.scalar_math,
            "Contended atomics; combine in a variable or a group first": self.contended_atomics,
        }
        return {f"{heading}:": lines for heading, lines in findings.items() if lines}

    def __str__(self) -> str:
        parts = [self._verdict(), *self.launch]
        for heading, lines in self._findings().items():
            parts += [heading, *map(str, lines)]
        return "\n".join(parts)

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        parts = list(map(html.paragraph, [self._verdict(), *self.launch]))
        for heading, lines in self._findings().items():
            shown = (each for line in lines for each in (line, *line.callers))
            rows = ([shown_name(n.filename), str(n.line), n.function, n.source] for n in shown)
            table = html.table(["in", "line", "function", "source"], rows, align="left")
            parts += [html.paragraph(heading), table]
        return "".join(parts)


def report_of(
    lanes: LaneLayout, found: Any, contended: Iterable[int] = (), advice: Iterable[str] = ()
) -> SpeedReport:
    """`found` is the front end's `SlowLines`, and `contended` has positions of arrays."""

    def line(location: SourceLocation) -> SourceLine:
        callers = (SourceLine(**each.describe()) for each in found.callers_of(location))
        return SourceLine(**location.describe(), callers=tuple(callers))

    updates = [each for position in sorted(contended) for each in found.writes.get(position, ())]
    return SpeedReport(
        lanes.width,
        lanes.dimension,
        lanes.has_vector_loops,
        gathers=tuple(map(line, found.gathers)),
        wraparound_checks=tuple(map(line, found.wraparound_checks)),
        float64=tuple(map(line, found.float64)),
        bounds_checks=tuple(map(line, found.bounds_checks)),
        scalar_math=tuple(map(line, found.scalar_math)),
        contended_atomics=tuple(map(line, updates)),
        launch=tuple(advice),
        reason=lanes.reason,
    )
