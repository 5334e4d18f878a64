"""Makes an update such as `a[k] += v` atomic, unless its element is a work-item's own."""

import functools
from collections.abc import Callable, Sequence

from ..analysis.dominators import cycle_headers
from ..analysis.races.accesses import Access
from ..analysis.races.ownership import Ownership, Proof
from ..analysis.races.survey import Survey
from ..analysis.races.updates import Update
from ..analysis.ranges.linear import NO_PROVISOS, Provisos, product
from ..analysis.ranges.values import size_of
from ..builder import Builder, rewrite
from ..constants import zero
from ..model import Function, Instruction, Value
from .atomic_forms import AtomicForms, load_atomically


def guard_shared_updates(
    survey: Survey, updates: Sequence[Update], may_assume: Callable[[Provisos], bool]
) -> Provisos:
    """Gives what the code assumes. It uses `survey` up."""
    ownership = Ownership(survey, may_assume)
    atomics = [a for a in survey.memory.accesses.values() if a.writes and a.is_atomic]
    rivals = [*atomics, *(update.stores[0] for update in updates)]
    assumed, unsure = NO_PROVISOS, dict[Update, list[Value]]()
    for update in updates:
        proof = _against_all(ownership, update.stores[0], rivals)
        assumed |= proof.provisos if proof else NO_PROVISOS
        if proof is None or proof.nonzero:
            value = ownership.bounds(update.stores[0].label).value
            unsure[update] = list(map(value, sorted(proof.nonzero))) if proof else []
    if not unsure:
        return assumed
    if cycle_headers(survey.function):  # a serial loop would be many times slower
        items = functools.reduce(product, (size_of("global_size", d) for d in range(survey.ndim)))
        several, alone = frozenset([items - 2]), frozenset([-items + 1])
        if may_assume(several):
            assumed |= several
        elif may_assume(alone):
            return alone
    _make_atomic(survey.function, unsure)
    return assumed


def _against_all(ownership: Ownership, store: Access, rivals: Sequence[Access]) -> Proof | None:
    total = Proof()
    for rival in (store, *rivals):
        if (proof := ownership.apart(store, rival)) is None:
            return None
        total = Proof(total.provisos | proof.provisos, total.nonzero | proof.nonzero)
    return total


def _make_atomic(function: Function, updates: dict[Update, list[Value]]) -> None:
    """An update that comes with values is its work-item's own if none of them is zero."""
    by_store = {store.instruction: update for update in updates for store in update.stores}

    def replace_store(builder: Builder, store: Instruction) -> bool | None:
        if not (update := by_store.get(store)):
            return None
        if store is update.stores[-1].instruction:
            _emit(builder, update, updates[update])
        return True

    rewrite(function, replace_store)
    olds = {load.instruction: load for update in updates for load in update.loads}
    _drop_unused(function, list(olds))
    rewrite(function, lambda b, load: load_atomically(b, olds[load]) if load in olds else None)


def _emit(builder: Builder, update: Update, nonzero: list[Value]) -> None:
    forms = AtomicForms(builder, update)

    def where_all(
        tests: list[Value], then: Callable[[], None], or_else: Callable[[], None]
    ) -> None:
        holds = functools.reduce(functools.partial(builder.binary, "and"), tests)
        builder.choose(holds, then, or_else)

    def as_update() -> None:
        if tests := [builder.compare("ne", value, zero(value.type)) for value in nonzero]:
            where_all(tests, forms.plain, forms.atomic)
        else:
            forms.atomic()

    if update.crossed:
        where_all(list(map(forms.is_missed_by, update.crossed)), as_update, forms.as_written)
    else:
        as_update()


def _drop_unused(function: Function, loads: list[Instruction]) -> None:
    """Those loads, and what was computed from them, as far as nothing needs it any more."""
    doubtful = {load.result for load in loads}
    size = 0
    while size != (size := len(doubtful)):
        doubtful |= {
            i.result
            for i in function.instructions()
            if i.result and not i.is_atomic_access and doubtful.intersection(i.operands)
        }
    size = 0
    while size != (size := len(doubtful)):
        doubtful -= {
            v for i in function.instructions() if i.result not in doubtful for v in i.operands
        }
    rewrite(function, lambda _, i: i.result in doubtful or None)
