"""Points a stored module's lines at where its functions are now.

A function keeps its entry in the disk cache when it moves: down its file, or to another file, as
every cell of a notebook does at each restart.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from ..frontend.fingerprint.facts import Span
from ..ir.neutral import NeutralModule
from ..ir.source_lines import SourceLocation


def relocated(
    module: NeutralModule, before: Sequence[Span], now: Sequence[Span]
) -> NeutralModule | None:
    """The spans are those of the same functions, the kernel's first.

    None if a line cannot be followed, as when two functions that shared it have parted.
    """
    if before == now:
        return module
    moved = {}
    for location in module.locations():
        if (found := _followed(location, before, now)) is None:
            return None
        moved[location] = found
    annotated = _annotated_at(module.annotated_source, before[0], now[0])
    return replace(module.with_locations(moved.__getitem__), annotated_source=annotated)


def nowhere(module: NeutralModule) -> NeutralModule:
    """The same module wherever its functions are, for keys."""
    return module.with_locations(lambda location: replace(location, filename="", line=0))


def _followed(
    location: SourceLocation, before: Sequence[Span], now: Sequence[Span]
) -> SourceLocation | None:
    in_file = [
        pair for pair in zip(before, now, strict=True) if pair[0].filename == location.filename
    ]
    if all(old == new for old, new in in_file):
        return location
    places = {
        (new.filename, location.line - old.first + new.first)
        for old, new in in_file
        if old.first <= location.line < old.first + old.line_count
    }
    if len(places) != 1:
        return None
    filename, line = places.pop()
    return replace(location, filename=filename, line=line)


def _annotated_at(text: str, old: Span, new: Span) -> str:
    text = text.replace(f"# File: {old.filename}\n", f"# File: {new.filename}\n")
    numbers = re.compile(r"^( *# --- LINE )(\d+)", re.MULTILINE)
    return numbers.sub(lambda found: f"{found[1]}{int(found[2]) - old.first + new.first}", text)
