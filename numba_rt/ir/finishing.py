"""From a kernel whose indices are still open to a neutral module that can run.

The same kernel can be finished in several ways, for launches of which more or less can be assumed.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from numba.core.compiler_lock import global_compiler_lock

from ..errors import CompileError
from . import builtins, llvm, preconditions
from .analysis.races.conflicts import may_conflict
from .analysis.races.survey import Survey
from .analysis.races.updates import Update, find_updates
from .analysis.ranges.launches import Launch
from .analysis.ranges.linear import NO_PROVISOS, Provisos
from .meetings.spinning import acquire_with_atomics
from .model import Instruction, Module
from .neutral import PROGRESS, NeutralModule
from .parameters import extents_among
from .parser import read_module
from .passes import barriers
from .passes.common_rounds import share_rounds
from .passes.failed_checks import return_from_failed_checks
from .passes.implicit_arguments import PRINTED_OFFSET
from .passes.indices import MayAssume, has_checked_indices, resolve_indices
from .passes.same_views import resolve_same_views
from .passes.shared_updates import guard_shared_updates
from .passes.stride_loops import cut_stride_loops
from .pipeline import on_kernel, run_passes, verify_after
from .print_formats import FAULT_BUFFER_SIZE
from .printer import print_module
from .reading import LOOP_FORMS, as_model
from .small_arrays.resolving import open_small_arrays, resolve_small_arrays
from .waiting import lines_that_wait

# After this many launches have each needed other code, the next code assumes nothing.
MAX_GUESSES = 3

_Races = tuple[Survey, list[Update]]


class _Open(NamedTuple):
    """A kernel whose small arrays are settled, and whose indices are not."""

    module: Module
    launch: Launch | None
    fixed: Provisos
    """That the extents which were taken from the launch are as they were there."""


def finished(draft: NeutralModule, module: Module) -> NeutralModule:
    """`draft` lacks its texts and what follows from them. This uses `module` up."""
    if draft.is_cuda:
        run_passes(module, [on_kernel(acquire_with_atomics)])
    with _naming(draft):
        if open_small_arrays(module, extents_among(module.kernel, draft.parameters), draft.faults):
            return _placeholder(draft, module)
    opened = _with_settled_arrays(draft, module, None)
    draft = replace(draft, source=print_module(module, builtins.declare))
    draft, races = _examined(draft, module, draft.source)
    return _finished(draft, opened, assumptions_for([]), races)


def _placeholder(draft: NeutralModule, module: Module) -> NeutralModule:
    """Code that does nothing and suits no launch, so that each gets a fallback."""
    source, function = print_module(module, builtins.declare), module.kernel
    function.blocks.clear()
    function.new_block().instructions.append(Instruction("ret", None, []))
    text = print_module(Module([function]))
    return replace(
        draft, precondition=preconditions.NEVER, source=source, unoptimised=text, optimised=text
    )


def _with_settled_arrays(neutral: NeutralModule, module: Module, launch: Launch | None) -> _Open:
    extents = extents_among(module.kernel, neutral.parameters)
    with _naming(neutral):
        return _Open(module, launch, resolve_small_arrays(module, extents, launch, neutral.faults))


@contextlib.contextmanager
def _naming(neutral: NeutralModule) -> Iterator[None]:
    try:
        yield
    except CompileError as error:
        raise type(error)(f"{neutral.name}: {error}") from None


def _examined(
    draft: NeutralModule, module: Module, text: str
) -> tuple[NeutralModule, _Races | None]:
    """With whether it waits for other work-items, and whether it may race."""
    needs = {feature: lines for feature, lines in draft.needs.items() if feature != PROGRESS}
    if lines := lines_that_wait(module.kernel, text, draft.ndim):
        known = draft.faults.locations
        needs[PROGRESS] = [known[line] for line in lines if line in known]
    races = _surveyed(draft, module)
    return replace(draft, needs=needs, may_race=may_conflict(*races) if races else False), races


def opened_for(
    neutral: NeutralModule, launch: Launch, may_assume: MayAssume
) -> tuple[Module, Provisos]:
    """Its source with the shared updates made atomic, and what that has assumed of a launch."""
    module, _, fixed = reopened(neutral, launch)
    races = _surveyed(neutral, module) if neutral.source else None
    return module, fixed | (guard_shared_updates(*races, may_assume) if races else NO_PROVISOS)


def for_any_launch(draft: NeutralModule, module: Module) -> NeutralModule:
    """For what has been made of the result of `opened_for`. It has no precondition."""
    opened = _Open(module, None, NO_PROVISOS)
    return _finished(replace(draft, source="", may_race=False), opened, _assumes_nothing, None)


def _surveyed(neutral: NeutralModule, module: Module) -> _Races | None:
    if not neutral.guards_updates:
        return None
    survey = Survey(module.kernel, neutral.parameters, neutral.ndim)
    return survey, find_updates(survey)


def assumptions_for(launches: Sequence[Launch], fixed: Provisos = NO_PROVISOS) -> MayAssume:
    """Only the launches that have the extents which are `fixed` count."""
    launches = [launch for launch in launches if launch.meets(fixed)]

    def may_assume(provisos: Provisos) -> bool:
        return len(launches) < MAX_GUESSES and all(launch.meets(provisos) for launch in launches)

    return may_assume


@global_compiler_lock
def suited_to(neutral: NeutralModule, launches: Sequence[Launch]) -> NeutralModule:
    """The same kernel, with a precondition that the last of these launches meets.

    So do those of the others whose small arrays have the same extents.
    """
    module, _, fixed = opened = reopened(neutral, launches[-1])
    if neutral.has_open_extents:
        neutral, races = _examined(neutral, module, print_module(module, builtins.declare))
    else:
        races = _surveyed(neutral, module)
    return _finished(neutral, opened, assumptions_for(launches, fixed), races)


@global_compiler_lock
def without_checks(neutral: NeutralModule, launches: Sequence[Launch] = ()) -> NeutralModule:
    """The same kernel, with no check of an index. It assumes only the last launch's extents."""
    launch = launches[-1] if launches else None
    is_guarded = neutral.precondition or neutral.may_race
    if not (is_guarded or has_checked_indices(reopened(neutral, launch).module.kernel)):
        return neutral
    return replace(_finished_again(neutral, launch, None), source="", may_race=False)


def _finished_again(
    neutral: NeutralModule, launch: Launch | None, may_assume: MayAssume | None
) -> NeutralModule:
    opened = reopened(neutral, launch)
    return _finished(neutral, opened, may_assume, _surveyed(neutral, opened.module))


def reopened(neutral: NeutralModule, launch: Launch | None) -> _Open:
    """Its `source`, in which the indices are still open and the lines are marked.

    That needs a launch if it `has_open_extents`.
    """
    module = read_module(llvm.parse(neutral.source or neutral.unoptimised))
    module.kernel.attributes = llvm.KERNEL_ATTRIBUTES
    return _with_settled_arrays(neutral, module, launch)


def _assumes_nothing(_: Provisos) -> bool:
    return False


def _finished(
    draft: NeutralModule, opened: _Open, may_assume: MayAssume | None, races: _Races | None
) -> NeutralModule:
    module, launch, assumed = opened
    if races:
        assumed |= guard_shared_updates(*races, may_assume or _assumes_nothing)
    verify_after("guard_shared_updates", module)
    extents = extents_among(module.kernel, draft.parameters)
    if draft.is_cuda and may_assume:
        assumed |= cut_stride_loops(module.kernel, extents, may_assume)
    assumed |= resolve_indices(module.kernel, extents, draft.ndim, may_assume)
    if len(precondition := preconditions.encoded(assumed)) > preconditions.MAX_STEPS:
        return _finished_again(draft, launch, _assumes_nothing)
    verify_after("resolve_indices", module)
    if draft.is_cuda and PROGRESS not in draft.needs:
        run_passes(module, [on_kernel(share_rounds, draft.ndim)])
    if module.kernel.calls(builtins.SAME_VIEWS):
        simplified = as_model(llvm.simplified(print_module(module, builtins.declare)), LOOP_FORMS)
        run_passes(module, [on_kernel(resolve_same_views, simplified.kernel, draft.ndim)])
    unoptimised, optimised = _texts(module) if draft.is_cuda else _guarded_texts(module, draft.ndim)
    # `meetings` guards a CUDA kernel's barriers, as each back end reads the module.
    may_be_apart = (
        draft.is_cuda
        and draft.is_grouped
        and (PROGRESS in draft.needs or _may_be_missed(optimised, builtins.BARRIER))
    )
    exchanges = any(f"@{name}" in unoptimised for name in (builtins.WARP, builtins.BARRIER_COUNT))
    syncs_grid = f"@{builtins.GRID_BARRIER}(" in unoptimised

    def uses(*names: str) -> bool:
        return any(f"@{name}(" in optimised for name in names)

    reporting = builtins.RAISE, builtins.RAISE_INDEX, builtins.CHECK, builtins.FAULT_BUFFER
    may_fail = uses(*reporting) or PROGRESS in draft.needs or may_be_apart or syncs_grid
    meets_after_checks = uses(builtins.CHECK) and uses(builtins.BARRIER)
    return replace(
        draft,
        fault_buffer_size=FAULT_BUFFER_SIZE
        if draft.print_formats and uses(builtins.FAULT_BUFFER)
        else PRINTED_OFFSET * may_fail,
        uses_scratch=uses(builtins.SCRATCH) or meets_after_checks or may_be_apart or exchanges,
        precondition=precondition,
        unoptimised=unoptimised,
        optimised=optimised,
    )


def _texts(module: Module) -> tuple[str, str]:
    """Unoptimised and optimised."""
    unoptimised = print_module(module, builtins.declare)
    return unoptimised, llvm.simplified(unoptimised)


def _may_be_missed(text: str, builtin: str) -> bool:
    return f"@{builtin}" in text and barriers.may_be_missed(
        as_model(text, LOOP_FORMS).kernel, builtin
    )


def _guarded_texts(module: Module, ndim: int) -> tuple[str, str]:
    """`_texts`, with no barrier or collective that could be missed unnoticed."""
    unoptimised, optimised = _texts(module)
    if f"@{builtins.CHECK}(" in optimised and _may_be_missed(optimised, builtins.BARRIER):
        run_passes(module, [on_kernel(return_from_failed_checks)])  # there will be votes anyway
        unoptimised, optimised = _texts(module)
    for builtin, guard in (
        (builtins.ARRIVE, barriers.with_head_counts),
        (builtins.BARRIER, barriers.with_votes),
    ):
        if _may_be_missed(optimised, builtin):
            run_passes(module, [on_kernel(return_from_failed_checks)])
            module.functions = [guard(module.kernel, ndim)]
            verify_after(guard.__name__, module)
            unoptimised, optimised = _texts(module)
    return unoptimised, optimised
