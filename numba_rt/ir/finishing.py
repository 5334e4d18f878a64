"""From a kernel whose indices are still open to a neutral module that can run.

The same kernel can be finished in several ways, for launches of which more or less can be assumed.
"""

from collections.abc import Sequence
from dataclasses import replace

from numba.core.compiler_lock import global_compiler_lock

from . import builtins, llvm, preconditions
from .analysis.ranges.linear import Provisos
from .model import Function, Module, Value
from .neutral import NeutralModule
from .parameters import Parameter
from .parser import read_module
from .passes import barriers
from .passes.failed_checks import return_from_failed_checks
from .passes.implicit_arguments import PRINTED_OFFSET
from .passes.indices import MayAssume, has_checked_indices, resolve_indices
from .passes.same_views import resolve_same_views
from .pipeline import on_kernel, run_passes, verify_after
from .preconditions import Launch
from .print_formats import FAULT_BUFFER_SIZE
from .printer import print_module
from .reading import LOOP_FORMS, as_model

# After this many launches have each needed other code, the next code assumes nothing.
_MAX_GUESSES = 3


def finished(draft: NeutralModule, module: Module) -> NeutralModule:
    """`draft` lacks its texts and what follows from them. This uses `module` up."""
    if not has_checked_indices(module.kernel):
        return _finished(draft, module, None)
    draft = replace(draft, source=print_module(module, builtins.declare))
    return _finished(draft, module, assumptions_for([]))


def assumptions_for(launches: Sequence[Launch]) -> MayAssume:
    def may_assume(provisos: Provisos) -> bool:
        return len(launches) < _MAX_GUESSES and all(launch.meets(provisos) for launch in launches)

    return may_assume


@global_compiler_lock
def suited_to(neutral: NeutralModule, launches: Sequence[Launch]) -> NeutralModule:
    """The same kernel, with a precondition that these launches meet."""
    return _finished(neutral, _reopened(neutral), assumptions_for(launches))


@global_compiler_lock
def without_checks(neutral: NeutralModule) -> NeutralModule:
    """The same kernel, with no precondition and no check of an index."""
    if not neutral.source:
        return neutral
    return _finished(replace(neutral, source=""), _reopened(neutral), None)


def _reopened(neutral: NeutralModule) -> Module:
    module = read_module(llvm.parse(neutral.source))
    module.kernel.attributes = llvm.KERNEL_ATTRIBUTES
    return module


def extents_among(function: Function, parameters: Sequence[Parameter]) -> set[Value]:
    """The function's parameters that are the extents of its arrays."""
    return {
        function.parameters[position + axis]
        for position, parameter in enumerate(parameters, 1)
        for axis in range(parameter.ndim)
    }


def _finished(draft: NeutralModule, module: Module, may_assume: MayAssume | None) -> NeutralModule:
    extents = extents_among(module.kernel, draft.parameters)
    precondition = preconditions.encoded(
        resolve_indices(module.kernel, extents, draft.ndim, may_assume)
    )
    if len(precondition) > preconditions.MAX_STEPS:
        return _finished(draft, _reopened(draft), lambda _: False)
    verify_after("resolve_indices", module)
    if module.kernel.calls(builtins.SAME_VIEWS):
        simplified = as_model(llvm.simplified(print_module(module, builtins.declare)), LOOP_FORMS)
        run_passes(module, [on_kernel(resolve_same_views, simplified.kernel, draft.ndim)])
    unoptimised, optimised = _guarded_texts(module, draft.ndim)

    def uses(*names: str) -> bool:
        return any(f"@{name}(" in optimised for name in names)

    may_fail = uses(builtins.RAISE, builtins.RAISE_INDEX, builtins.CHECK)
    return replace(
        draft,
        fault_buffer_size=FAULT_BUFFER_SIZE
        if uses(builtins.FAULT_BUFFER)
        else PRINTED_OFFSET * may_fail,
        uses_scratch=uses(builtins.SCRATCH) or (uses(builtins.CHECK) and uses(builtins.BARRIER)),
        precondition=precondition,
        unoptimised=unoptimised,
        optimised=optimised,
    )


def _guarded_texts(module: Module, ndim: int) -> tuple[str, str]:
    """Unoptimised and optimised, with no barrier or collective that could be missed unnoticed."""

    def texts() -> tuple[str, str]:
        unoptimised = print_module(module, builtins.declare)
        return unoptimised, llvm.simplified(unoptimised)

    def may_be_missed(builtin: str) -> bool:
        return f"@{builtin}(" in optimised and barriers.may_be_missed(
            as_model(optimised, LOOP_FORMS).kernel, builtin
        )

    unoptimised, optimised = texts()
    if f"@{builtins.CHECK}(" in optimised and may_be_missed(builtins.BARRIER):
        run_passes(module, [on_kernel(return_from_failed_checks)])  # there will be votes anyway
        unoptimised, optimised = texts()
    for builtin, guard in (
        (builtins.ARRIVE, barriers.with_head_counts),
        (builtins.BARRIER, barriers.with_votes),
    ):
        if may_be_missed(builtin):
            run_passes(module, [on_kernel(return_from_failed_checks)])
            module.functions = [guard(module.kernel, ndim)]
            verify_after(guard.__name__, module)
            unoptimised, optimised = texts()
    return unoptimised, optimised
