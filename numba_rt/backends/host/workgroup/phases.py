"""Splits a kernel at its barriers into phases, each of which a whole group runs in turn.

A value that outlives a barrier is computed again if it is index arithmetic, kept once if it is
the same in the whole group, and otherwise kept for each work-item in the group's frame.
"""

from ....ir import builtins, llvm
from ....ir.analysis.cfg import ControlFlow, unify_returns
from ....ir.analysis.divergence import UNIFORM
from ....ir.analysis.recomputing import Recomputing
from ....ir.builder import Builder, rewrite
from ....ir.model import (
    Function,
    Instruction,
    Module,
    Value,
    i32,
    i64,
)
from ....ir.passes.barriers import divergence_within
from ....ir.passes.regions import Demoted, isolate_barriers, live_values
from ....ir.pipeline import on_kernel, run_passes, verify_after
from ....ir.printer import print_module
from ....ir.reading import LOOP_FORMS, as_model
from ....ir.types import I64, PTR, VOID, IntType, Type

# What a phase takes after the kernel's parameters. The frame has an array for each value, of
# `frame.items` elements. The shared values are read from one place and written to another, since
# later gangs still need the old ones; before them stands the number of the next phase.
_FRAME, _BEFORE, _AFTER = (Value(PTR, f"%frame{part}") for part in ("", ".before", ".after"))
_ITEMS = Value(I64, "%frame.items")
SHARED_SLOT = 8
# Calls, because LLVM would merge stores into one whose value seems to differ between lanes.
_NEXT_PHASE = f"{builtins.PREFIX}next_phase."


def _store_next_phases(function: Function) -> None:
    def store(builder: Builder, instruction: Instruction) -> bool | None:
        if not instruction.calls(_NEXT_PHASE):
            return None
        builder.store(i32(int(instruction.callee.removeprefix(_NEXT_PHASE))), _AFTER)
        return True

    rewrite(function, store)


class Phases:
    """`functions[0]` starts the kernel; as a next phase, 0 stands for the end."""

    def __init__(self, module: Module, ndim: int) -> None:
        function, self._ndim = module.kernel, ndim
        self.frame_size = 0
        """In bytes for each work-item."""
        self.shared: dict[Value, int] = {}
        """The slot of each value that is kept once."""
        self.followers: list[set[int]] = []
        """For each phase, those that may come next."""
        self._columns: dict[Value, int] = {}
        function.parameters += [_FRAME, _ITEMS, _BEFORE, _AFTER]
        if not function.calls(builtins.BARRIER):
            self.functions, self.followers = [function], [{0}]
            return

        rewrite(function, self._move_to_frame)
        starts = [function.entry.label, *isolate_barriers(function)]
        flow = ControlFlow(function)
        self._divergence = divergence_within(function, flow) if flow.is_reducible else None
        self._definitions = function.definitions()
        self._recomputing = Recomputing(self._definitions, self._is_shared, "freeze")
        live = live_values(function)
        self._live = {label: [v for v in self._definitions if v in live[label]] for label in starts}
        self._kept = {label: self._recomputing.ingredients(self._live[label]) for label in starts}
        self._demoted = Demoted(function, {v for kept in self._kept.values() for v in kept})
        self.functions = [self._simplified(self._phase(start, starts), module) for start in starts]

    def _new_column(self, size: int) -> int:
        self.frame_size += size
        return self.frame_size - size

    def _in_frame(self, builder: Builder, column: int, size: int) -> Value:
        array = builder.offset(_FRAME, builder.binary("mul", _ITEMS, i64(column)))
        item = builtins.linear_id(builder, "local", self._ndim)
        return builder.offset(array, builder.binary("mul", item, i64(size)))

    def _move_to_frame(self, builder: Builder, instruction: Instruction) -> Value | None:
        if instruction.opcode != "alloca":
            return None
        size = instruction.element_type.size
        return self._in_frame(builder, self._new_column(size), size)

    def _is_shared(self, value: Value) -> bool:
        return self._divergence is not None and self._divergence.lane_stride(value) == UNIFORM

    def _place(self, builder: Builder, value: Value, shared: Value) -> tuple[Value, Type]:
        """Where a value is kept, and as which type."""
        type_ = value.type
        if type_.is_integer:
            type_ = IntType(8 * type_.size)
        if self._is_shared(value) and type_.size <= SHARED_SLOT:
            slot = self.shared.setdefault(value, 1 + len(self.shared))
            return builder.offset(shared, i64(slot * SHARED_SLOT)), type_
        if value not in self._columns:
            self._columns[value] = self._new_column(type_.size)
        return self._in_frame(builder, self._columns[value], type_.size), type_

    def _phase(self, start: str, starts: list[str]) -> Function:
        builder, slots = self._demoted.new_function(), self._demoted.slots
        restored: dict[Value, Value] = {}

        def restore(value: Value) -> Value:
            if value not in self._definitions or value in restored:
                return restored.get(value, value)
            if self._recomputing.covers(value):
                definition = self._definitions[value]
                result = builder.copy(definition, *map(restore, definition.operands))
            else:
                pointer, type_ = self._place(builder, value, _BEFORE)
                result = builder.load(type_, pointer)
                result = (
                    result if type_ == value.type else builder.emit("trunc", value.type, result)
                )
            restored[value] = result
            if value in slots:
                builder.store(result, slots[value])
            return result

        for value in self._live[start]:
            restore(value)
        changed = self._results_of_phase(start)
        self.followers.append(set())

        def stop(at: Builder, barrier: str | None, code: Value | None) -> None:
            for value in self._kept[barrier] if barrier else ():
                if value in changed:
                    pointer, type_ = self._place(at, value, _AFTER)
                    current = at.load(value.type, slots[value])
                    at.store(
                        current if type_ == value.type else at.emit("zext", type_, current), pointer
                    )
            self.followers[-1].add(number := starts.index(barrier) if barrier else 0)
            at.call(f"{_NEXT_PHASE}{number}", VOID)
            at.block.instructions.append(Instruction("ret", None, []))

        self._demoted.copy_region(builder, start, stop)
        return builder.function

    def _results_of_phase(self, start: str) -> set[Value | None]:
        blocks, pending, seen = self._demoted.function.blocks, [start], {start}
        while pending:
            for label in blocks[pending.pop()].successors:
                if label not in seen and label not in self._kept:
                    seen.add(label)
                    pending.append(label)
        return {instruction.result for label in seen for instruction in blocks[label].instructions}

    def _simplified(self, phase: Function, module: Module) -> Function:
        phase.attributes = llvm.KERNEL_ATTRIBUTES
        verify_after("splitting into phases", phase)
        text = print_module(Module([phase], module.constants), builtins.declare)
        result = as_model(llvm.simplified(text), LOOP_FORMS)
        run_passes(result, map(on_kernel, (_store_next_phases, unify_returns)))
        return result.kernel
