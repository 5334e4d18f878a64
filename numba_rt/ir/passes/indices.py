"""Decides for each index whether the kernel wraps it around, and whether it checks it.

Neither is needed where the prover shows so. If that holds only for some launches, the code may
assume that it gets one of those, and the runtime makes sure of it.
"""

import functools
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from .. import builtins
from ..analysis.dominators import Dominators, reverse_postorder
from ..analysis.ranges.linear import NO_PROVISOS, Provisos
from ..analysis.ranges.prover import Prover
from ..builder import Builder, rewrite
from ..builtins import IndexFlags
from ..model import FALSE, Function, Instruction, Value, i32, i64
from ..types import I64, VOID
from .failed_checks import return_from_last_checks
from .loop_checks import CountedLoop, CountedLoops, sweep_test
from .wraparound import resolve_wraparound

MayAssume = Callable[[Provisos], bool]


class _Index(NamedTuple):
    """The operands of `builtins.INDEX`."""

    value: Value
    extent: Value
    location: Value
    code: Value
    flags: Value

    def has(self, flag: IndexFlags) -> bool:
        return bool((self.flags.integer or 0) & flag)


class _Decision(NamedTuple):
    wraps: bool
    is_checked: bool
    same_as: Value | None = None
    """An earlier offset, which has been checked and equals this one."""
    is_suspect: bool = False
    """Whether a launch has come that may take it out of bounds."""


def apply_options(function: Function, *, wraparound: bool, boundscheck: bool) -> None:
    """Gives each index the kernel's options, and one in a library's code the user's line."""
    _settle_hints(function)
    dominators, lines = Dominators(function), dict[str | None, int]()
    dropped = IndexFlags.WRAPS * (not wraparound) | IndexFlags.CHECKED * (not boundscheck)
    for label in reverse_postorder(function):
        block = function.blocks[label]
        line = lines.get(dominators.parent(label), 0) if block is not function.entry else 0
        for call in block.instructions:
            if call.callee == builtins.LINE:
                line = call.operands[0].integer or 0
            elif call.callee == builtins.INDEX:
                *_, code, flags = (operand.integer or 0 for operand in call.operands)
                is_forced = flags & IndexFlags.ALWAYS_CHECKED
                flags = flags & ~int(dropped) | IndexFlags.CHECKED * bool(is_forced)
                has_line = code >> builtins.LIBRARY_CODE_BITS
                call.operands[3:] = i32(code if has_line else code | line), i32(int(flags))
        lines[label] = line


def has_checked_indices(function: Function) -> bool:
    return any(index.has(IndexFlags.CHECKED) for _, _, index in _indices(function))


def _indices(function: Function) -> Iterator[tuple[str, Instruction, _Index]]:
    for label in reverse_postorder(function):
        for call in function.blocks[label].instructions:
            if call.callee == builtins.INDEX:
                yield label, call, _Index(*call.operands)


def resolve_indices(
    function: Function, extents: Collection[Value], ndim: int, may_assume: MayAssume | None
) -> Provisos:
    """Gives what the code assumes. Without `may_assume`, nothing is checked or assumed.

    `extents` are the parameters that are arrays' extents.
    """
    rewrite(function, lambda _, call: call.callee == builtins.LINE or None)
    is_planned = has_checked_indices(function)
    planner = _Planner(function, extents, may_assume) if may_assume and is_planned else None
    decisions = {
        call: planner.decide(label, call, index)
        if planner and index.has(IndexFlags.CHECKED)
        else _Decision(index.has(IndexFlags.WRAPS), False)
        for label, call, index in _indices(function)
    }

    suspects: set[Value] = set()

    def check(builder: Builder, holds: Value, index: Value, given: _Index) -> None:
        item = builtins.linear_id(builder, "global", ndim)
        builder.call(builtins.CHECK, VOID, holds, given.code, item, index, given.extent)

    def resolve(builder: Builder, call: Instruction) -> Value | None:
        if call.calls(builtins.HINT):
            return call.operands[0]
        if call.callee != builtins.INDEX:
            return None
        given, decision = _Index(*call.operands), decisions.get(call, _Decision(False, False))
        index, extent = given.value, given.extent
        if decision.same_as:
            return decision.same_as
        if planner and given.has(IndexFlags.CHECKED) and not decision.is_checked:
            if not decision.wraps:
                return index
            is_negative = builder.compare("slt", index, i64(0))
            return builder.select(is_negative, builder.binary("add", index, extent), index)
        offset = builder.call(builtins.WRAP_INDEX, I64, index, extent) if decision.wraps else index
        if decision.is_checked:
            offset = (
                builder.emit("freeze", I64, offset) if planner and planner.may_be_unset else offset
            )
            check(builder, holds := builder.compare("ult", offset, extent), index, given)
            suspects.update([holds] * decision.is_suspect)
        return offset

    for loop, given, wraps in planner.sweeps if planner else ():
        with Builder.at_end(function, function.blocks[loop.entry]) as builder:
            check(builder, *sweep_test(builder, loop, given.extent, wraps=wraps), given)
    rewrite(function, resolve)
    resolve_wraparound(function)
    if suspects:
        return_from_last_checks(function, suspects)
    return planner.assumed if planner else NO_PROVISOS


def _settle_hints(function: Function) -> None:
    """A hint is kept from a value that turns out to be a constant. By now none of the rest will."""
    tests = {i.result for i in function.instructions() if i.calls("llvm.is.constant")}

    def settle(_: Builder, instruction: Instruction) -> Value | None:
        if instruction.opcode == "select" and instruction.operands[0] in tests:
            return instruction.operands[2]
        return FALSE if instruction.result and instruction.result in tests else None

    if tests:
        rewrite(function, settle)


class _Planner:
    def __init__(
        self, function: Function, extents: Collection[Value], may_assume: MayAssume
    ) -> None:
        self._function, self._may_assume = function, may_assume
        self._prover = Prover(function, extents)
        self.sweeps: list[tuple[CountedLoop, _Index, bool]] = []
        """The indices to check in front of a loop, and whether each wraps around."""
        self._checked: dict[tuple[Value, Value], list[tuple[str, Value, Value]]] = {}
        self.assumed = NO_PROVISOS
        self.may_be_unset = any(
            i.opcode == "alloca" or any(v.is_undefined for v in i.operands if v.type.is_integer)
            for i in function.instructions()
        )
        """Whether an index may come from an unset element, and be another number at each use."""

    @functools.cached_property
    def _loops(self) -> CountedLoops:
        return CountedLoops(self._function, self._prover.conditions)

    def decide(self, label: str, call: Instruction, given: _Index) -> _Decision:
        """The indices must come in an order in which each follows those that dominate it."""
        prover = self._prover
        index, extent, wraps = given.value, given.extent, given.has(IndexFlags.WRAPS)

        refused: list[Provisos] = []

        def provisos(*terms: tuple[Value, int], limit: int = 0) -> Provisos | None:
            needed = prover.at_most(terms, limit, label)
            if needed and not self._may_assume(needed):
                refused.append(needed)
                return None
            return needed

        above = provisos((index, 1), (extent, -1), limit=-1)
        is_suspect = bool(refused)
        below = provisos((index, -1))
        if below is not None:
            wraps = False
        elif wraps and above is not None:
            below = provisos((index, -1), (extent, -1))
        if above is not None and below is not None:
            self.assumed |= above | below
            return _Decision(wraps, False)

        # As in `x[j]` and `y[j]`, where the arrays are likely to be equally long.
        alike = self._checked.setdefault((prover.conditions.original(index), given.flags), [])
        for earlier_label, earlier_extent, offset in alike:
            if prover.conditions.dominators.dominates(earlier_label, label):
                sides = [provisos((extent, s), (earlier_extent, -s)) for s in (1, -1)]
                if sides[0] is not None and sides[1] is not None:
                    self.assumed |= sides[0] | sides[1]
                    return _Decision(False, False, offset)
        assert call.result
        alike.append((label, extent, call.result))
        self.assumed |= below or NO_PROVISOS
        if not self.may_be_unset and (loop := self._loops.swept_by(index, extent, label)):
            self.sweeps.append((loop, given, wraps))
            return _Decision(wraps, False)
        return _Decision(wraps, True, is_suspect=is_suspect)
