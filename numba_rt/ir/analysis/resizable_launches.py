"""Shows that a kernel of grid-stride loops does the same with any number of work-items.

The runtime then gives it one for each element. That needs each round to stand alone: it must not
know its work-item, take a value from an earlier round, or share an element with another.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from .. import builtins
from ..attributes import AtomicOperation
from ..model import Function, Instruction, Value
from ..parameters import Parameter
from .races.ownership import Ownership
from .races.survey import Survey
from .ranges.linear import NO_PROVISOS, Kind, Linear, Provisos, maximum, product
from .ranges.values import size_of
from .stride_loops import StrideLoop, find_stride_loops, less_than

_HARMLESS_CALLS = (builtins.INDEX, builtins.WRAP_INDEX, builtins.LINE, builtins.RAISE)
_MAX_ITEMS = 2**48


class Resizing(NamedTuple):
    provisos: Provisos
    """What a launch must meet."""
    sizes: dict[int, Linear]
    """The global size that it then gets, for some dimensions."""


def find_resizing(
    function: Function, parameters: Sequence[Parameter], ndim: int
) -> Resizing | None:
    """For a kernel over a plain range, with open indices. This uses `function` up."""
    survey = Survey(function, parameters, ndim)
    loops = find_stride_loops(function, survey.prover)
    sizes = {each.dimension: maximum(each.length.value, Linear(1)) for each in loops}
    if not loops or len(sizes) < len(loops) or not all(_is_alone(each, survey) for each in loops):
        return None
    function.replace_uses({v: each.counter.start for each in loops for v in _counts(each, survey)})
    survey = Survey(function, parameters, ndim)
    if not _has_own_elements(survey) or (apart := _arrays_apart(survey)) is None:
        return None
    all_sizes = (sizes.get(d, size_of("global_size", d)) for d in range(ndim))
    is_modest = -functools.reduce(product, all_sizes) + _MAX_ITEMS
    return Resizing(apart.union([is_modest], *(each.length.provisos for each in loops)), sizes)


def _counts(each: StrideLoop, survey: Survey) -> list[Value]:
    """The counter, and the hints that give it."""
    counter = each.counter.phi.result
    assert counter
    hints = (user for user in survey.users[counter] if _is_range_hint(user, each))
    return [counter, *(hint.result for hint in hints if hint.result)]


def _is_range_hint(instruction: Instruction, each: StrideLoop) -> bool:
    is_hint = instruction.calls(f"{builtins.HINT}range.")
    return is_hint and instruction.operands[0] == each.counter.phi.result


def _has_effect(instruction: Instruction) -> bool:
    if instruction.opcode == "call":
        return not builtins.is_pure(instruction) and instruction.callee not in _HARMLESS_CALLS
    return instruction.opcode in ("store", "alloca") or instruction.atomicity is not None


def _is_alone(each: StrideLoop, survey: Survey) -> bool:
    """Whether all that the kernel does, it does once for each value of the counter."""
    function, body, counter = survey.function, each.loop.body, each.counter
    exits = [b.terminator for b in map(function.blocks.get, body) if b and {*b.successors} - body]
    if [(exit.operands, exit.labels[0] in body) for exit in exits] != [([each.test.result], True)]:
        return False
    if function.blocks[each.loop.header].phis != [counter.phi]:
        return False
    assert counter.phi.result
    assert counter.addition.result
    assert each.test.result
    if any(u not in exits and not _is_range_hint(u, each) for u in survey.users[each.test.result]):
        return False
    if not {counter.phi, each.test}.issuperset(survey.users[counter.addition.result]):
        return False
    inside = {i.result for label in body for i in function.blocks[label].instructions}
    # A test at the end of a round speaks for all rounds but the first.
    tested = counter.phi.result if counter.phi.result in each.test.operands else counter.start
    below_stop = (tested, 1), (each.stop, -1)
    for label, block in function.blocks.items():
        if label not in body and any(inside.intersection(i.operands) for i in block.instructions):
            return False
        effects = list(filter(_has_effect, block.instructions))
        if any(effect not in survey.memory.accesses for effect in effects):
            return False
        is_guarded = label in body and (
            not effects or survey.prover.at_most(below_stop, -1, label) == NO_PROVISOS
        )
        if effects and not is_guarded:
            return False
    return _hides_work_item(each, survey)


def _hides_work_item(each: StrideLoop, survey: Survey) -> bool:
    """Whether the id and the size go only into the counter, and into the report of an exception."""
    counter = each.counter
    stop = survey.prover.linear(each.stop).value

    def is_counting(user: Instruction, value: Value) -> bool:
        sides = less_than(user)
        is_guard = sides and sides[0] == value and survey.prover.linear(sides[1]).value == stop
        if value == counter.start and (is_guard or user is counter.phi):
            return True
        return (user is counter.addition and value == counter.step) or _is_range_hint(user, each)

    queries = [(name, each.dimension) for name in ("global_id", "global_size")]
    asked = [v for v, i in survey.function.definitions().items() if builtins.query_of(i) in queries]
    return all(
        user.opcode in ("add", "mul") or user.callee == builtins.RAISE
        for user in _users(asked, survey, is_counting)
    )


def _users(
    values: list[Value], survey: Survey, is_left_out: Callable[[Instruction, Value], bool]
) -> Iterator[Instruction]:
    """Direct and indirect ones."""
    seen = set(values)
    for value in values:  # which grows
        for user in survey.users.get(value, ()):
            if not is_left_out(user, value):
                yield user
                if user.result and user.result not in seen:
                    seen.add(user.result)
                    values.append(user.result)


def _has_own_elements(survey: Survey) -> bool:
    """Whether work-items meet at an element only in atomics that commute."""
    ownership, accesses = Ownership(survey, lambda _: False), survey.memory.accesses.values()

    def commutes(update: Instruction) -> bool:
        is_update = update.operation not in (None, AtomicOperation.XCHG)
        return is_update and update.result not in survey.users

    for first, second in itertools.combinations_with_replacement(accesses, 2):
        one, other = first.instruction, second.instruction
        are_alike = commutes(one) and commutes(other) and one.operation == other.operation
        if (first.writes or second.writes) and not are_alike:
            proof = ownership.apart(first, second)
            if proof is None or proof.nonzero or proof.provisos:
                return False
    return True


def _arrays_apart(survey: Survey) -> Provisos | None:
    """That no array which is written overlaps another. Ownership takes that for granted."""
    used = {array for access in survey.memory.accesses.values() for array in access.arrays}
    arrays = [value for value in survey.parameters if value in used]
    if any(survey.parameters[array].layout == "A" for array in arrays):
        return None

    def argument(value: Value) -> Linear:
        return Linear.of(Kind.ARGUMENT, (survey.function.parameters.index(value), 8), 0, 2**63 - 1)

    def end(array: Value) -> Linear:
        size = Linear(survey.parameters[array].dtype.itemsize)
        extents = map(argument, survey.layout_of(array)[0])
        return argument(array) + functools.reduce(product, extents, size)

    return frozenset(
        maximum(argument(one) - end(other), argument(other) - end(one))
        for one, other in itertools.combinations(arrays, 2)
        if survey.memory.written & {one, other}
    )
