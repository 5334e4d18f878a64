"""A kernel cut at its meetings, into the stretches that a work-item runs alone."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

from ..analysis.cfg import ControlFlow
from ..analysis.recomputing import Recomputing
from ..builder import Builder, rewrite
from ..model import Block, Function, Instruction, Value
from ..passes.regions import Demoted, live_values
from ..types import I32, I64, Type
from .convergence import IsMeeting
from .warp_calls import Kind, barrier, kind_of, mode_of, own_lane, source_lane


@dataclass(frozen=True, eq=False)
class Stop:
    """A meeting."""

    number: int
    """From 1, in the order of the code."""
    label: str
    call: Instruction

    @property
    def kind(self) -> Kind | None:
        return kind_of(self.call)


class Mailbox:
    """A work-item's variables for the operands and the result of its meeting."""

    _TYPES = (("code", I32), ("mask", I32), ("source", I32), ("value", I64), ("result", I64))

    def __init__(self, builder: Builder) -> None:
        self._slots = {name: (builder.variable(type_), type_) for name, type_ in self._TYPES}

    def put(self, builder: Builder, **values: Value) -> None:
        for name, value in values.items():
            slot, type_ = self._slots[name]
            builder.store(
                value if value.type == type_ else builder.emit("zext", type_, value), slot
            )

    def get(self, builder: Builder, name: str, as_type: Type | None = None) -> Value:
        slot, type_ = self._slots[name]
        value = builder.load(type_, slot)
        return value if as_type in (None, type_) else builder.emit("trunc", as_type or type_, value)

    def fill(self, builder: Builder, constant: str) -> None:
        for slot, type_ in self._slots.values():
            builder.store(Value(type_, constant), slot)


class Stretches:
    """Each starts at a stop, or with None at the entry. It takes `function` over.

    Index arithmetic is done again in each, so that a vectoriser still sees its strides. It may
    start from the values in `uniform`, which the caller keeps the same in all work-items.
    """

    def __init__(
        self, function: Function, ndim: int, is_meeting: IsMeeting, uniform: Collection[Value] = ()
    ) -> None:
        self._function, self._ndim, self._uniform = function, ndim, uniform
        self.mailbox = Mailbox(Builder(function, function.entry))
        calls = self._cut(is_meeting)
        labels = [label for label in ControlFlow(function).order if label in calls]
        self._stops = {label: Stop(n, label, calls[label]) for n, label in enumerate(labels, 1)}
        self.stops = list(self._stops.values())
        self._definitions = {
            v: i for v, i in function.definitions().items() if i.opcode != "alloca"
        }
        self._recomputing = Recomputing(
            self._definitions, lambda v: v in self._uniform, "addrspacecast"
        )
        live = live_values(function)
        self._live = {s: [v for v in self._definitions if v in live[s.label]] for s in self.stops}
        self._kept = {
            stop: self._recomputing.ingredients(values) for stop, values in self._live.items()
        }
        self._demoted = Demoted(function, {v for kept in self._kept.values() for v in kept})
        self.slots = self._demoted.slots
        self._blocks_of = functools.cache(self._find_blocks)

    def _cut(self, is_meeting: IsMeeting) -> dict[str, Instruction]:
        """Each meeting becomes a barrier that starts a block, between uses of the mailbox."""
        calls = {}

        def cut(builder: Builder, call: Instruction) -> Value | bool | None:
            if not is_meeting(call):
                return None
            first = "mask" if kind_of(call) else "code"
            operands = dict(zip((first, "value"), call.operands, strict=False))
            if kind_of(call) is Kind.SHUFFLE:
                lane = own_lane(builder, self._ndim)
                operands["source"] = source_lane(builder, mode_of(call), lane, call.operands[2])
            self.mailbox.put(builder, **operands)
            builder.jump(after := builder.function.new_block())
            builder.block, calls[after.label] = after, call
            barrier(builder)
            return self.mailbox.get(builder, "result", call.type) if call.result else True

        rewrite(self._function, cut)
        return calls

    def _label(self, start: Stop | None) -> str:
        return start.label if start else self._function.entry.label

    def _find_blocks(self, start: Stop | None) -> set[str]:
        seen, pending = {self._label(start)}, [self._label(start)]
        while pending:
            new = set(self._function.blocks[pending.pop()].successors) - seen - self._stops.keys()
            seen |= new
            pending += new
        return seen

    def followers(self, start: Stop | None) -> list[Stop]:
        """The stops at which the stretch may end."""
        blocks = self._function.blocks
        targets = {to for label in self._blocks_of(start) for to in blocks[label].successors}
        return [stop for stop in self.stops if stop.label in targets]

    def runs_any(self, start: Stop | None, branches: Collection[Instruction]) -> bool:
        blocks = self._function.blocks
        return any(blocks[label].terminator in branches for label in self._blocks_of(start))

    def changed(self, start: Stop | None, end: Stop) -> list[Value]:
        """The values that the stretch may compute, and that are kept at that stop."""
        blocks = self._function.blocks
        results = {i.result for label in self._blocks_of(start) for i in blocks[label].instructions}
        return [value for value in self._kept[end] if value in results]

    def new_function(self) -> Builder:
        return self._demoted.new_function()

    def restore(self, builder: Builder, start: Stop | None) -> None:
        """Prepares a stretch. That is harmless in a work-item which has returned."""
        restored: dict[Value, Value] = {}

        def restore(value: Value) -> Value:
            if value not in self._definitions or value in restored:
                return restored.get(value, value)
            if not self._recomputing.covers(value):
                return builder.load(value.type, self.slots[value])
            definition = self._definitions[value]
            restored[value] = builder.copy(definition, *map(restore, definition.operands))
            if value in self.slots:
                builder.store(restored[value], self.slots[value])
            return restored[value]

        for value in self._live[start] if start else ():
            restore(value)
        needed = self._kept[start] if start else ()
        for value in {v: None for end in self.followers(start) for v in self.changed(start, end)}:
            if value not in needed:  # or it would be kept for the work-items that skip the stretch
                builder.store(Value(value.type, "undef"), self.slots[value])

    def copy(
        self,
        builder: Builder,
        start: Stop | None,
        arrive: Callable[[Builder, Stop | None], Block | None],
    ) -> None:
        """Emits a stretch, and goes on behind it. `arrive` gets None at a return, and may give
        another block to go to."""
        after = builder.function.new_block()

        def end(at: Builder, label: str | None, _: Value | None) -> None:
            at.jump(arrive(at, self._stops[label] if label else None) or after)

        self._demoted.copy_region(builder, self._label(start), end)
        builder.block = after
