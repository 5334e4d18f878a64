"""Gives neighbouring work-items the same number of rounds in `for i in range(id, n, size)`.

It becomes `for base in range(0, n, size)` around `if base + id < n`. Back ends run a guard that
all lanes pass without masks, and a loop that lanes may leave apart with them, many times slower.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from .. import builtins
from ..analysis.cfg import ControlFlow, Loop, sort_blocks
from ..analysis.ranges.linear import NO_PROVISOS
from ..analysis.ranges.prover import Prover
from ..analysis.stride_loops import Counter, counter_of
from ..attributes import IntPredicate
from ..builder import Builder
from ..model import Block, Function, Instruction, Value, i64

_SIZES = {"global_id": "global_size", "local_id": "local_size"}
_CONSTANT_SIZES = range(32, 2**20)  # of a group; a lesser step would make for many idle rounds
_MEETINGS = (builtins.BARRIER, builtins.SUB_GROUP)


@dataclass(frozen=True)
class _Strided:
    loop: Loop
    counter: Counter
    id: Value
    first_base: Value
    """With the id, it makes the counter's start."""
    stop: Value
    exiting: Block
    """The header, which tests the counter, or the only latch, which tests its next value."""
    results: dict[Value, Value]
    """For each of the loop's values that is used after it, the header's phi that ends with it."""


def share_rounds(function: Function, ndim: int) -> None:
    """For the loops whose counters rise along the last dimension."""
    while found := _find(function, ndim - 1):
        _rewrite(function, found)
        sort_blocks(function)


def _find(function: Function, dimension: int) -> _Strided | None:
    definitions = function.definitions()

    def query(value: Value) -> tuple[str, int] | None:
        return builtins.query_of(definitions[value]) if value in definitions else None

    def parts_of_start(counter: Counter) -> tuple[Value, Value] | None:
        start = definitions.get(counter.start)
        terms = start.operands if start and start.opcode == "add" else [counter.start, i64(0)]
        for term, rest in (terms, terms[::-1]):
            for name, size in _SIZES.items():
                is_constant = name == "local_id" and (counter.step.integer or 0) in _CONSTANT_SIZES
                is_size = is_constant or query(counter.step) == (size, dimension)
                if query(term) == (name, dimension) and is_size:
                    return term, rest
        return None

    if not any(block.phis for block in function.blocks.values()):
        return None
    for loop in ControlFlow(function).loops.values():
        for phi in function.blocks[loop.header].phis:
            counter = counter_of(phi, loop, definitions)
            parts = counter and parts_of_start(counter)
            if counter and parts and (found := _with_plain_exit(function, loop, counter, *parts)):
                return found
    return None


def _with_plain_exit(
    function: Function, loop: Loop, counter: Counter, id_: Value, first_base: Value
) -> _Strided | None:
    blocks = [function.blocks[label] for label in loop.body]
    inside = {i.result: i for block in blocks for i in block.instructions if i.result}
    leaving = [block for block in blocks if not loop.body.issuperset(block.successors)]
    if len(leaving) != 1 or (exiting := leaving[0]).successors[0] not in loop.body:
        return None
    test = inside.get(exiting.terminator.operands[0])
    if not test or test.predicate != IntPredicate.SLT or test.operands[1] in inside:
        return None
    if any(i.callee.startswith(_MEETINGS) for block in blocks for i in block.instructions):
        return None
    header, (tested, stop) = function.blocks[loop.header], test.operands
    carried = {phi.result: phi for phi in header.phis if phi.result and phi is not counter.phi}
    if tested == counter.phi.result and exiting is header:
        work = header.instructions[len(header.phis) : -1]
        is_plain = all(i.opcode in ("add", "icmp") or builtins.query_of(i) for i in work)
        results = {value: value for value in carried}
    else:
        is_latch = [b for b in blocks if loop.header in b.successors] == [exiting]
        starts_below = (counter.start, 1), (stop, -1)
        is_plain = is_latch and exiting.successors[0] == loop.header
        is_plain &= tested == counter.addition.result
        is_plain &= Prover(function, ()).at_most(starts_below, -1, loop.header) == NO_PROVISOS
        results = {_arrival(p, exiting.label): v for v, p in carried.items()} if is_plain else {}
    later = (b for label, b in function.blocks.items() if label not in loop.body)
    used = {v for block in later for i in block.instructions for v in i.operands if v in inside}
    if not is_plain or not used <= results.keys():
        return None
    return _Strided(loop, counter, id_, first_base, stop, exiting, {v: results[v] for v in used})


def _arrival(phi: Instruction, label: str) -> Value:
    return phi.operands[phi.labels.index(label)]


def _rewrite(function: Function, found: _Strided) -> None:
    """The header then tests the base. A guard leads to the body or past it, and so to a latch."""
    header, exiting = function.blocks[found.loop.header], found.exiting
    after, phis = function.blocks[exiting.successors[1]], header.phis
    for label in function.blocks.keys() - found.loop.body:
        for user in function.blocks[label].instructions:
            user.operands = [found.results.get(value, value) for value in user.operands]
    _relabel(after.phis, exiting, header)

    guard, body, latch = (function.new_block() for _ in range(3))
    exiting.instructions[-1] = Instruction("br", None, [], labels=exiting.successors[:1])
    body.instructions, header.instructions = header.instructions[len(phis) :], list(phis)
    inside = [body, *(function.blocks[label] for label in found.loop.body - {header.label})]
    _relabel((phi for block in (header, *inside) for phi in block.phis), header, body)
    _relabel((block.terminator for block in inside), header, latch)

    labels, counter = {block.label for block in inside}, found.counter.phi
    for phi in phis:
        if phi is not counter:
            _carry_past(function, phi, labels, guard, latch)
    own, base = counter.result, _count_from_base(function, found, labels, latch)
    assert own
    builder = Builder(function, header)
    builder.branch(builder.compare("slt", base, found.stop), guard, after)
    builder.block = guard
    guard.instructions.append(Instruction("add", own, [base, found.id]))
    builder.branch(builder.compare("slt", own, found.stop), body, latch)


def _relabel(instructions: Iterable[Instruction], old: Block, new: Block) -> None:
    for each in instructions:
        each.labels = [new.label if label == old.label else label for label in each.labels]


def _ways(phi: Instruction, keeps: Callable[[str], bool]) -> tuple[list[Value], list[str]]:
    kept = [position for position, label in enumerate(phi.labels) if keeps(label)]
    return [phi.operands[i] for i in kept], [phi.labels[i] for i in kept]


def _carry_past(
    function: Function, phi: Instruction, inside: set[str], guard: Block, latch: Block
) -> None:
    """An idle round leaves the header's phi as it is."""
    assert phi.result
    values, labels = _ways(phi, inside.__contains__)
    joined = Instruction("phi", None, [*values, phi.result], labels=[*labels, guard.label])
    following = Builder(function, latch).append(joined, phi.type)
    values, labels = _ways(phi, lambda label: label not in inside)
    phi.operands, phi.labels = [*values, following], [*labels, latch.label]


def _count_from_base(function: Function, found: _Strided, inside: set[str], latch: Block) -> Value:
    """Makes the counter's phi that of the base, which it gives, and finishes the latch."""
    counter, builder = found.counter, Builder(function, latch)
    base, step = function.new_value(counter.start.type), counter.step
    if query := function.definitions().get(step):  # which the body may be the one to ask
        step = builder.copy(query)
    following = builder.binary("add", base, step)
    builder.jump(function.blocks[found.loop.header])
    _, labels = _ways(counter.phi, lambda label: label not in inside)
    counter.phi.result = base
    counter.phi.operands = [*[found.first_base] * len(labels), following]
    counter.phi.labels = [*labels, latch.label]
    return base
