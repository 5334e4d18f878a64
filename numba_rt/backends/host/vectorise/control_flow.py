"""Turns the function of one work-item into that of a gang of them, one in each vector lane.

Lanes run in lockstep, so each work-item's own accesses keep their order, and loops inside a
kernel stay loops around vector instructions. Where lanes agree on a branch it stays a branch.
Where they may not, its region becomes straight code in which each block has a mask.
"""

from collections.abc import Callable, Collection
from functools import partial

from ....ir import builtins
from ....ir.analysis.cfg import ControlFlow, Loop, sort_blocks
from ....ir.analysis.divergence import UNIFORM, Divergence, Region, acts_for_each_lane
from ....ir.meetings.warp_calls import same_in_all_lanes
from ....ir.model import DIVISIONS, FALSE, Block, Function, Instruction, Value
from ....ir.types import I1, I64, VOID, IntType
from ..polls import POLL
from .lanes import LaneValues, Mask, VectorBuilder
from .stride_guards import StrideGuards
from .widen import Widener, is_vector_intrinsic

LANES = Value(I64, "%lanes")

# Running this many instructions with no lane is cheaper than a test that skips them.
_SHORT_BLOCK = 24
# How far unmasked copies of regions may grow a function.
_GROWTH, _MIN_BUDGET = 3, 600


def vectorise(
    source: Function,
    ids: Collection[Value],
    width: int,
    nontemporal: Collection[Instruction],
    *,
    masked: bool,
) -> Function:
    """A parameter in `ids` takes its first lane's value, and rises by one.

    If `masked`, a last parameter has a bit for each lane that runs. If the source has a check or a
    poll, the result returns whether it has stopped at one.
    """
    return _Vectoriser(source, ids, width, nontemporal).run(masked)


def _can_run_without_lanes(instruction: Instruction) -> bool:
    if instruction.opcode == "call":
        return is_vector_intrinsic(instruction)
    needs_lanes = instruction.opcode in DIVISIONS | {"load", "store", "fence"}
    return not needs_lanes and not acts_for_each_lane(instruction)


class _Vectoriser:
    def __init__(
        self,
        source: Function,
        ids: Collection[Value],
        width: int,
        nontemporal: Collection[Instruction],
    ) -> None:
        self._blocks = source.blocks
        self._entry = source.entry.label
        self._flow = ControlFlow(source)
        seeds = dict.fromkeys(ids, 1) | dict.fromkeys(same_in_all_lanes(source), UNIFORM)
        self._divergence = Divergence(source, self._flow, seeds if width > 1 else None)
        self._function = Function(source.name, list(source.parameters))
        self._function.return_type = (
            I1 if source.calls(builtins.CHECK) or source.calls(POLL) else VOID
        )
        self._builder = VectorBuilder(self._function, self._function.new_block(), width)
        self._values = LaneValues(self._builder, source, self._divergence)
        self._widener = Widener(self._builder, self._values, ids, nontemporal)
        self._budget = max(_GROWTH * self._size(self._blocks), _MIN_BUDGET)

    def run(self, masked: bool) -> Function:
        builder, mask = self._builder, None
        if masked:
            self._function.parameters.append(LANES)
            bits = builder.emit("trunc", IntType(builder.width), LANES)
            mask = builder.emit("bitcast", builder.wide(I1), bits)
        self._run_together(self._entry, self._blocks, mask, lambda source, target: None)
        sort_blocks(self._function)
        return self._function

    def _size(self, labels: Collection[str]) -> int:
        return sum(len(self._blocks[label].instructions) for label in labels)

    def _is_cheap(self, labels: Collection[str]) -> bool:
        instructions = [i for label in labels for i in self._blocks[label].instructions]
        return len(instructions) <= _SHORT_BLOCK and all(map(_can_run_without_lanes, instructions))

    def _emit_body(self, label: str, mask: Mask) -> Instruction:
        """All of a block but its terminator, which is returned."""
        self._values.start_block()
        *body, terminator = self._blocks[label].instructions
        for instruction in body:
            if instruction.opcode == "phi" and instruction.result:
                self._values.define(
                    instruction.result, self._values.read(instruction.result, "phi")
                )
            else:
                self._widener.emit(instruction, mask)
        return terminator

    def _pass_phis(self, source: str, target: str, lanes: Mask, present: Mask = None) -> None:
        """With `lanes`, others keep what they were given on another edge. That need not hold for
        those `present` in the source: if they come later, they bring a new value."""
        builder, values = self._builder, self._values
        for phi in self._blocks[target].phis:
            assert phi.result
            parts = values.in_form_of(phi.operands[phi.labels.index(source)], phi.result)
            for part, slot in zip(parts, values.slots(phi.result, "phi"), strict=True):
                if lanes is not None:
                    chosen = (present or lanes) if part.type.is_vector else builder.any(lanes)
                    part = builder.select(chosen, part, builder.load(part.type, slot))
                builder.store(part, slot)

    # Lanes that move together

    def _run_together(
        self, start: str, scope: Collection[str], mask: Mask, leave: Callable[[str, str], None]
    ) -> None:
        """Emit the blocks of `scope` with real branches. `leave` ends an edge that leaves it."""
        builder = self._builder
        copies: dict[str, Block] = {}
        pending: list[str] = []

        def go_to(label: str | None) -> None:
            if label is None:  # every way from here is an endless loop
                builder.emit("unreachable", VOID)
                return
            if label not in copies:
                copies[label] = self._function.new_block()
                pending.append(label)
            builder.jump(copies[label])

        def take_edge(source: str, target: str) -> None:
            if target in scope:
                self._pass_phis(source, target, None)
                go_to(target)
            else:
                leave(source, target)

        go_to(start)
        while pending:
            label = pending.pop(0)
            builder.block = copies[label]
            if label in self._divergence.loops:
                region = self._divergence.region_of(self._flow.loops[label])
                masks = self._new_masks(region)
                builder.store(mask or builder.all_lanes, masks[label])
                self._run_apart(region.blocks, masks)
                go_to(region.end)
                continue
            terminator = self._emit_body(label, mask)
            edges = [partial(take_edge, label, target) for target in terminator.labels]
            if label in self._divergence.branches:
                go_to(self._diverge(label, mask, edges))
            elif len(edges) == 2:
                self._branch(self._values.first(terminator.operands[0]), edges)
            elif edges:
                edges[0]()
            else:
                builder.emit("ret", VOID, *[FALSE] * (self._function.return_type is I1))

    def _branch(self, condition: Value, edges: list[partial[None]]) -> None:
        arms = [self._function.new_block() for _ in edges]
        self._builder.branch(condition, *arms)
        for self._builder.block, take in zip(arms, edges, strict=True):
            take()

    def _diverge(self, label: str, mask: Mask, edges: list[partial[None]]) -> str | None:
        """A branch on which lanes may differ. Returns the block where they meet again."""
        region = self._divergence.region_after(label)
        size = self._size(region.blocks)
        if mask is None and size <= self._budget and not self._is_cheap(region.blocks):
            # At a guard such as `if i < n`, nearly every gang does agree.
            self._budget -= size
            self._branch_if_unanimous(self._blocks[label], edges)
        masks = self._new_masks(region)
        self._send_lanes(label, mask, masks)
        self._run_apart(region.blocks, masks)
        return region.end

    def _branch_if_unanimous(self, block: Block, edges: list[partial[None]]) -> None:
        builder, condition = self._builder, block.terminator.operands[0]
        guards = StrideGuards(builder, self._values)
        all_true, all_false, mixed = (self._function.new_block() for _ in range(3))
        for outcome, agreed in ((True, all_true), (False, all_false)):
            undecided = self._function.new_block()
            builder.branch(guards.surely(condition, outcome), agreed, undecided)
            builder.block = undecided
        bits = builder.bits(self._values.vector(condition))
        builder.switch(bits, mixed, {-1: all_true, 0: all_false})
        for builder.block, take in zip((all_true, all_false), edges, strict=True):
            take()
        builder.block = mixed

    # Lanes that move apart

    def _new_masks(self, region: Region) -> dict[str, Value]:
        """For each block, a slot with the lanes that wait to run it."""
        builder = self._builder
        masks = {label: builder.variable(builder.no_lanes.type) for label in region.blocks}
        for slot in masks.values():
            builder.store(builder.no_lanes, slot)
        return masks

    def _take_lanes(self, label: str, masks: dict[str, Value]) -> Value:
        lanes = self._builder.load(self._builder.no_lanes.type, masks[label])
        self._builder.store(self._builder.no_lanes, masks[label])
        return lanes

    def _send(
        self, source: str, target: str, lanes: Value, masks: dict[str, Value], present: Mask = None
    ) -> None:
        builder = self._builder
        # All the lanes in a loop reach its header on one edge.
        self._pass_phis(source, target, None if target in self._flow.loops else lanes, present)
        if target in masks:
            waiting = builder.load(lanes.type, masks[target])
            builder.store(builder.binary("or", waiting, lanes), masks[target])

    def _send_lanes(
        self, label: str, mask: Mask, masks: dict[str, Value], *, has_lanes: bool = True
    ) -> None:
        builder, terminator = self._builder, self._blocks[label].terminator
        shares = [mask or builder.all_lanes]
        if terminator.operands and label not in self._divergence.branches and has_lanes:
            arms = (partial(self._send, label, to, shares[0], masks) for to in terminator.labels)
            builder.choose(self._values.first(terminator.operands[0]), *arms)
            return
        if terminator.operands:
            condition = self._values.vector(terminator.operands[0])
            opposite = builder.binary("xor", condition, builder.all_lanes)
            shares = [builder.within(mask, condition), builder.within(mask, opposite)]
        for target, lanes in zip(terminator.labels, shares, strict=False):
            self._send(label, target, lanes, masks, mask or builder.all_lanes)

    def _run_apart(self, labels: list[str], masks: dict[str, Value]) -> None:
        builder, position = self._builder, 0
        while position < len(labels):
            label = labels[position]
            loop = self._flow.loops.get(label)
            length = len(loop.body) if loop else 1
            if loop and label in self._divergence.loops:
                self._run_divergent_loop(labels[position : position + length], masks)
            elif loop:
                self._run_uniform_loop(loop, masks)
            elif self._is_cheap([label]):
                self._emit_body(label, lanes := self._take_lanes(label, masks))
                self._send_lanes(label, lanes, masks, has_lanes=False)
            else:
                lanes = self._take_lanes(label, masks)
                with builder.if_then(builder.any(lanes)):
                    self._run_masked(label, lanes, masks)
            position += length

    def _run_masked(self, label: str, lanes: Value, masks: dict[str, Value]) -> None:
        self._emit_body(label, lanes)
        self._send_lanes(label, lanes, masks)

    def _run_divergent_loop(self, labels: list[str], masks: dict[str, Value]) -> None:
        builder, header = self._builder, labels[0]
        top, after = self._function.new_block(), self._function.new_block()

        def repeat_while_lanes_wait() -> None:
            builder.branch(
                builder.any(builder.load(builder.no_lanes.type, masks[header])), top, after
            )

        repeat_while_lanes_wait()
        builder.block = top
        self._run_masked(header, self._take_lanes(header, masks), masks)
        self._run_apart(labels[1:], masks)
        repeat_while_lanes_wait()
        builder.block = after

    def _run_uniform_loop(self, loop: Loop, masks: dict[str, Value]) -> None:
        builder, lanes = self._builder, self._take_lanes(loop.header, masks)
        inside, after = self._function.new_block(), self._function.new_block()

        def leave(source: str, target: str) -> None:
            self._send(source, target, lanes, masks)
            builder.jump(after)

        builder.branch(builder.any(lanes), inside, after)
        builder.block = inside
        self._run_together(loop.header, loop.body, lanes, leave)
        builder.block = after
