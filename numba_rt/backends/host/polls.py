"""Polls: the places at which a running launch can be stopped.

A poll reads one flag. While that is raised, it asks csrc/backends/host/stopping.c whether to stop.
All the lanes of a gang poll together, and stop as they do at a failed check.
"""

import functools
from typing import NamedTuple

from ...ir import builtins
from ...ir.analysis.addresses import offset_terms
from ...ir.analysis.cfg import ControlFlow, Loop
from ...ir.analysis.dominators import cycle_headers
from ...ir.builder import Builder
from ...ir.model import DIVISIONS, FALSE, Function, Instruction, Value, i64
from ...ir.passes.wraparound import wrap_of
from ...ir.types import I1, I8, I64, PTR

POLL = f"{builtins.PREFIX}poll"
"""`void poll(ptr flag, ptr watch)`"""

ASK = "must_stop"
# Not preserve_allcc, after which LLVM clears the upper halves of the vectors that it has restored.
_KEEPS_REGISTERS = "preserve_mostcc"
_FLAG_OFFSET, _FUNCTION_OFFSET = 56, 64  # in an rt_host_watch
_FEW_TRIPS = 1024
_TIGHT_LOOP = 32  # instructions; in a longer loop a poll's cost does not show
_QUICK_CALLS = "fma fmuladd fabs abs smin smax umin umax minnum maxnum minimum maximum".split()


class Polls(NamedTuple):
    has_loops: bool
    """If so, a caller must poll now and then."""
    walks_arrays: bool
    """Whether a loop with no poll may take so long that a caller should poll before each gang."""
    in_loops: bool
    """If so, the function takes a poll's two operands as its last parameters."""


def add_polls(item: Function, *, has_vector_loops: bool) -> Polls:
    """To each loop but the innermost ones that are sure to end, and that a poll would slow."""
    flow, walks_arrays = ControlFlow(item), False
    polled = cycle_headers(item)
    for loop in flow.loops.values():
        if len(loop.body & flow.loops.keys()) > 1:
            continue
        rounds = _Rounds(item, loop)
        if rounds.are_few():
            polled.remove(loop.header)
        elif (has_vector_loops or rounds.are_tight) and rounds.walk_an_array():
            polled.remove(loop.header)
            walks_arrays = True

    operands = [Value(PTR, "%poll.flag"), Value(PTR, "%poll.watch")]
    item.parameters += operands if polled else []
    for block in map(item.blocks.__getitem__, polled):
        poll = Instruction("call", None, [*operands], callee=POLL)
        block.instructions.insert(len(block.phis), poll)
    return Polls(flow.has_cycles, walks_arrays, bool(polled))


class _Rounds:
    """What bounds the rounds of an innermost loop."""

    def __init__(self, function: Function, loop: Loop) -> None:
        blocks = [function.blocks[label] for label in loop.body]
        self._loop, self._header = loop, function.blocks[loop.header]
        self._latches = [block for block in blocks if loop.header in block.successors]
        inside = [i for block in blocks for i in block.instructions]
        self._definitions = {i.result: i for i in inside if i.result}
        self._step = functools.cache(self._step_of)
        self.are_tight = len(inside) <= _TIGHT_LOOP and not any(map(_is_slow, inside))

    def are_few(self) -> bool:
        """Whether it counts by one, from a constant up to one that is near."""
        branch = self._latches[0].terminator
        test = self._definitions.get(branch.operands[0]) if branch.operands else None
        if len(self._latches) > 1 or not test or test.opcode != "icmp":
            return False
        goes_on_if_true = branch.labels[0] == self._header.label
        if test.predicate not in (
            ("ne", "ult", "slt") if goes_on_if_true else ("eq", "ugt", "sgt")
        ):
            return False
        if self._loop.body.issuperset(branch.labels):
            return False
        counter, stop = test.operands[0], test.operands[1].integer
        for phi in self._header.phis:
            starts = [v.integer for v in phi.operands if v not in self._definitions]
            if counter in (phi.result, *phi.operands) and self._increment(phi) == 1:
                return stop is not None and all(
                    start is not None and 0 <= start < stop <= _FEW_TRIPS for start in starts
                )
        return False

    def walk_an_array(self) -> bool:
        """Whether each round moves on in memory by a constant, which an array's size bounds."""
        always = [self._header, *self._latches * (len(self._latches) == 1)]
        accesses = (i for b in always for i in b.instructions if i.opcode in ("load", "store"))
        return any(self._step(access.operands[-1]) for access in accesses)

    def _increment(self, phi: Instruction) -> int | None:
        pairs = zip(phi.operands, phi.labels, strict=True)
        following, *others = {value for value, label in pairs if label in self._loop.body}
        add = self._definitions.get(following)
        if others or not add or add.opcode != "add" or add.operands[0] != phi.result:
            return None
        return add.operands[1].integer

    def _step_of(self, value: Value) -> int | None:
        """How much it grows in each round, if that is a constant. Narrow integers may wrap."""
        if (definition := self._definitions.get(value)) is None:
            return 0
        if wrap_of(value, self._definitions):  # it changes once, as its index passes zero
            return 0
        if value.type != I64 and not value.type.is_pointer:
            return None
        operands = definition.operands
        match definition.opcode, operands[-1].integer if operands else None:
            case "phi", _ if definition in self._header.phis:
                return self._increment(definition)
            case "add", _:
                terms = [(operand, 1) for operand in operands]
            case "mul", int(factor):
                terms = [(operands[0], factor)]
            case "shl", int(count):
                terms = [(operands[0], 1 << count % 64)]
            case "getelementptr", _:
                terms = [(operands[0], 1), *offset_terms(definition)]
            case _:
                return None
        total = 0
        for term, scale in terms:
            if (step := self._step(term)) is None:
                return None
            total += step * scale
        return total % 2**64


def _is_slow(instruction: Instruction) -> bool:
    if instruction.opcode == "call":
        name = builtins.math_function(instruction)
        return instruction.callee != builtins.CHECK and name not in _QUICK_CALLS
    return instruction.is_atomic_access or instruction.opcode in DIVISIONS | {"fdiv", "frem"}


def read_flag_address(builder: Builder, watch: Value) -> Value:
    return builder.load(PTR, builder.offset(watch, i64(_FLAG_OFFSET)))


def emit_poll(builder: Builder, flag: Value, watch: Value) -> Value:
    """Whether to stop."""
    raised = builder.append(Instruction("load", None, [flag], is_volatile=True), I8)
    is_raised = builder.compare("ne", raised, Value(I8, "0"))
    return builder.either(
        builder.call("llvm.expect", I1, is_raised, FALSE),
        lambda: builder.call(ASK, I1, watch, convention=_KEEPS_REGISTERS),
        lambda: FALSE,
    )


def asking_function(attributes: str) -> str:
    """What a poll calls, as text, since the model has no call through a pointer.

    LLVM is told that it touches no memory of the kernel's, so loads still leave the loops.
    """
    return f"""
define internal {_KEEPS_REGISTERS} i1 @{ASK}(ptr %watch) cold noinline optnone nounwind
    memory(inaccessiblemem: readwrite, argmem: read) {attributes} {{
  %member = getelementptr i8, ptr %watch, i64 {_FUNCTION_OFFSET}
  %function = load ptr, ptr %member
  %answer = call zeroext i1 %function(ptr %watch)
  ret i1 %answer
}}
"""
