"""Refuses a launch that is sure to race."""

from .analysis.races.conflicts import Conflict, find_conflict
from .analysis.races.survey import Survey
from .analysis.races.tracing import Event
from .analysis.races.updates import find_updates
from .analysis.ranges.launches import Launch
from .finishing import reopened
from .neutral import PROGRESS, NeutralModule
from .source_lines import refusal

_OF_LOCKS = (
    "A lock or a flag orders them only if it is an AtomicRef that is written with "
    "MemoryOrder.RELEASE and read with MemoryOrder.ACQUIRE."
)


def refuse_certain_race(neutral: NeutralModule, launch: Launch) -> None:
    """Raises CompileError, with both lines. For a module whose `may_race` is set."""
    survey = Survey(reopened(neutral, launch).module.kernel, neutral.parameters, neutral.ndim)
    if not (conflict := find_conflict(survey, find_updates(survey), launch)):
        return
    lines = [survey.line_of(event.access) for event in (conflict.write, conflict.other)]
    known = [neutral.faults.locations[n] for n in lines if n in neutral.faults.locations]
    numbers = [f" on line {location.line}" for location in known] if len(known) == 2 else ["", ""]
    element = f"an element of '{conflict.array}'"
    if conflict.element:
        element = f"{conflict.array}[{', '.join(map(str, conflict.element))}]"
    first = f"{_item(conflict.write)} {'updates' if conflict.is_update else 'writes'} {element}"
    second = f"{_item(conflict.other)} {'writes' if conflict.other.access.writes else 'reads'} it"
    advice = _advice(conflict, launch)
    if PROGRESS in neutral.needs:
        advice = f"{_OF_LOCKS} Otherwise: {advice}"
    raise refusal(
        f"{neutral.name}: a race: {first}{numbers[0]} while {second}{numbers[1]}, so the result "
        f"would depend on which comes first. {advice}",
        dict.fromkeys(known),
    )


def _item(event: Event) -> str:
    return f"work-item {event.item[0] if len(event.item) == 1 else event.item}"


def _advice(conflict: Conflict, launch: Launch) -> str:
    write, other = conflict.write, conflict.other
    is_one_group = all(
        size and a // size == b // size
        for a, b, size in zip(write.item, other.item, launch.local_size, strict=False)
    )
    if write.access.is_local and write.access is not other.access:
        return "Put a group_barrier between the two."
    in_group = " Within one work-group, a group_barrier between the two will do." * is_one_group
    if other.access.writes and conflict.is_update:
        advice = "Do one of the two in a launch of its own."
    elif other.access.writes:
        advice = "Let one work-item write it, or give each an element of its own."
    elif not conflict.has_several_writers:
        advice = "Write the results to another array, or read this one in a later launch."
    elif conflict.is_update:
        advice = "Read it in a later launch, or use the value that an AtomicRef's fetch_add gives."
    else:
        advice = "To accumulate in it, use one update that commutes, such as `a[k] += v`."
    return advice + in_group
