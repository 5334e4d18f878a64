"""The speed reports of the kernels that a dpjit function has."""

from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numba

from ..frontend.options import Options
from ..ir.source_lines import SourceLocation
from ..kernels.speed_report import SourceLine, SpeedReport, report_of
from ..program.launch import leaves, queue_of
from ..program.program import Program

_kernels: ContextVar[list | None] = ContextVar("kernels", default=None)


class _Reports(dict[SourceLine, SpeedReport]):
    def __repr__(self) -> str:
        texts = (f"Line {line.line}: {line.source}\n{report}" for line, report in self.items())
        return "\n\n".join(texts) or "no prange loop or array expression"


def note_kernel(
    location: SourceLocation, function: Callable, options: Options, program: Program
) -> None:
    if (kernels := _kernels.get()) is not None:
        kernels.append((location, function, options, program))


def speed_reports(uncompiled: Any, arguments: tuple) -> dict[SourceLine, SpeedReport]:
    """A line with several kernels has the report of its first; the others fold its results."""
    from ..frontend.whole_kernel.slow_lines import find_slow_lines

    kernels: list = []
    token = _kernels.set(kernels)
    try:
        uncompiled.compile(tuple(map(numba.typeof, arguments)))
    finally:
        _kernels.reset(token)
    driver = queue_of(value for _, value in leaves("", arguments)).device._driver
    reports, generated = _Reports(), str(Path(__file__).with_name("generated_kernels.py"))
    for location, function, options, program in sorted(kernels, key=lambda each: each[0].line):
        if (
            line := SourceLine(**location.describe())
        ) not in reports and location.filename != generated:
            lanes = driver.lane_layout(program.module, program.code_for(driver))
            types = program.signature
            reports[line] = report_of(
                lanes, find_slow_lines(function, types, types, options, lanes, ())
            )
    return reports
