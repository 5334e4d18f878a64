"""Instruments a kernel with a test that every race fails, and that a back end can vectorise.

Each granule of an array has a shadow word with the tag of its last writer, and one with that of its
readers. A tag is a group, the number of barriers that it has passed, and a work-item's rank. Groups
must run one after another. Some correct kernels fail too, such as two that write one value.

Lanes run each instruction together, so a lane reads its tag back to see whether another has written
the same word. The shadow is read through one parameter and written through another, which keeps
LLVM from treating those words as a work-item's own.
"""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from .. import builtins
from ..analysis.accesses import Access
from ..analysis.addresses import offset_terms
from ..builder import Builder, rewrite
from ..model import Block, Function, Instruction, Value, i32, i64
from ..types import I64, LOCAL_PTR, PTR, VOID, IntType, Type
from .regions import isolate_barriers

WORD = I64.size
MAX_GROUPS = 1 << 24
_PHASE, _GROUP = 1 << 14, 1 << 38  # what each adds to a tag
# Ranks that no work-item has.
_SEVERAL, _ATOMICS, _COPIERS = _PHASE - 3, _PHASE - 2, _PHASE - 1
_SEVERAL_GROUPS = i64(1)  # a whole tag, which nothing follows


class Shadow(NamedTuple):
    """That of one array. Arrays that share a pointer must differ only in `start`."""

    start: Value
    """The number of the writers' word of the array's first element."""
    to_readers: Value | None
    """How many words later the readers' words lie; None if it is never read."""
    granule: int


def screen(
    function: Function,
    ndim: int,
    words: tuple[Value, Value],
    shadows: Mapping[Value, Shadow],
    private: Mapping[Value, Type],
    accesses: Sequence[Access],
    by_group: Collection[Instruction],
    *,
    is_grouped: bool,
) -> None:
    """`words` are two parameters with the address of the zeroed shadow. Each access must be to
    arrays of one kind in `shadows`, or to one in `private`. A failure is that of a check."""
    unwritten = _reads_between_writes(function, accesses)
    offsets = _add_offsets(function, accesses, shadows)
    old_entry, entry = function.entry, function.new_block()
    function.blocks = {entry.label: entry} | function.blocks
    entry.instructions = [i for i in old_entry.instructions if i.opcode == "alloca"]
    old_entry.instructions = [i for i in old_entry.instructions if i.opcode != "alloca"]
    start = Builder(function, entry)
    tags = _Tags(start, ndim, words, is_grouped=is_grouped)
    twins = {array: _zeroed(start, type_) for array, type_ in private.items()}
    start.jump(old_entry)
    by_instruction = {access.instruction: access for access in accesses}

    def instrument(builder: Builder, instruction: Instruction) -> None:
        if instruction.calls(builtins.BARRIER):
            tags.pass_barrier(builder)
        if (access := by_instruction.get(instruction)) is None:
            return
        origin, offset, size = (
            min(access.origins),
            offsets[access.pointer],
            access.size.integer or 0,
        )
        if origin in twins:
            place, ones = builder.offset(twins[origin], offset), Value(IntType(8 * size), "-1")
            if access.writes:
                builder.store(ones, place, 1)
            else:
                _require(builder, builder.compare("eq", builder.load(ones.type, place, 1), ones))
            return
        shadow = shadows[origin]
        tests = [builder.compare("eq", builder.binary("and", offset, i64(WORD - 1)), i64(0))]
        rank = _ATOMICS if instruction.atomicity else _COPIERS if instruction in by_group else None
        for granule in range(size // shadow.granule):
            word = builder.binary("add", offset, i64(granule * WORD))
            visit = _Visit(builder, tags, rank, is_local=origin.type == LOCAL_PTR)
            tests += visit.run(access, word, shadow.to_readers, is_alone=instruction in unwritten)
        _require(builder, functools.reduce(functools.partial(builder.binary, "and"), tests))

    rewrite(function, instrument)


def _require(builder: Builder, condition: Value) -> None:
    builder.call(builtins.CHECK, VOID, condition, i32(-1), i64(0), i64(0), i64(0))


def _zeroed(builder: Builder, type_: Type) -> Value:
    array = builder.variable(type_)
    with builder.for_range(i64(0), i64(type_.size // WORD)) as index:
        builder.store(i64(0), builder.element(I64, array, index))
    return array


class _Tags:
    """The parts of this work-item's tag. In a plain range, each work-item is a group."""

    def __init__(
        self, builder: Builder, ndim: int, words: tuple[Value, Value], *, is_grouped: bool
    ) -> None:
        self.is_grouped = is_grouped
        self.reading, self.writing = (builder.emit("addrspacecast", PTR, each) for each in words)
        if is_grouped:
            number = i64(0)
            for dimension in range(ndim):
                count, id_ = (
                    builder.call(builtins.query_name(query, dimension), I64)
                    for query in ("group_count", "group_id")
                )
                number = builder.binary("add", builder.binary("mul", number, count), id_)
            self.group = builder.binary("mul", builder.binary("add", number, i64(1)), i64(_GROUP))
            self.rank = builtins.linear_id(builder, "local", ndim)
        else:
            self.group = builder.binary("add", builtins.linear_id(builder, "global", ndim), i64(2))
            self.rank = i64(0)
        self.passed = builder.variable(I64)
        builder.store(i64(0), self.passed)

    def pass_barrier(self, builder: Builder) -> None:
        passed = builder.binary("add", builder.load(I64, self.passed), i64(_PHASE))
        _require(builder, builder.compare("ult", passed, i64(_GROUP)))
        builder.store(passed, self.passed)


class _Visit:
    """One access to one granule. With a `rank`, it shares its tag with others of its kind."""

    def __init__(self, builder: Builder, tags: _Tags, rank: int | None, *, is_local: bool) -> None:
        self._builder, self._tags, self._is_local = builder, tags, is_local
        self._passed = builder.load(I64, tags.passed)
        self._phase = builder.binary("add", tags.group, self._passed)
        self._tag = builder.binary("add", self._phase, tags.rank if rank is None else i64(rank))

    def run(
        self, access: Access, word: Value, to_readers: Value | None, *, is_alone: bool
    ) -> Iterator[Value]:
        """Gives the conditions that must hold. `is_alone` is whether nothing writes the array
        between the same two barriers."""
        builder, writer = self._builder, self._load(word)
        if self._is_local and access.reads:
            yield builder.compare("uge", writer, self._tags.group)
        if is_alone:
            return
        yield self._follows(writer)
        if to_readers:
            readers = builder.binary("add", word, builder.binary("mul", to_readers, i64(WORD)))
            if access.writes:
                yield self._follows(self._load(readers))
            else:
                self._add_reader(readers)
        if access.writes:
            self._store(self._tag, word)
            yield builder.compare("eq", self._load(word), self._tag)

    def _load(self, word: Value) -> Value:
        return self._builder.load(I64, self._builder.offset(self._tags.reading, word))

    def _store(self, tag: Value, word: Value) -> None:
        self._builder.store(tag, self._builder.offset(self._tags.writing, word))

    def _follows(self, tag: Value) -> Value:
        """Whether this access is ordered after those that the tag stands for."""
        builder = self._builder
        if self._is_local:  # what earlier groups did was to other memory
            is_earlier = builder.compare("ult", tag, self._phase)
        else:
            is_earlier = builder.compare("eq", tag, i64(0))
            if self._tags.is_grouped:
                since = builder.binary("sub", tag, self._tags.group)
                is_earlier = builder.binary(
                    "or", is_earlier, builder.compare("ult", since, self._passed)
                )
        return builder.binary("or", is_earlier, builder.compare("eq", tag, self._tag))

    def _add_reader(self, word: Value) -> None:
        builder, earlier = self._builder, self._load(word)
        several = _SEVERAL_GROUPS
        if self._tags.is_grouped:
            several = builder.binary("add", self._phase, i64(_SEVERAL))
        is_here = builder.compare("uge", earlier, self._tags.group)
        joint = several if self._is_local else builder.select(is_here, several, _SEVERAL_GROUPS)
        self._store(tag := builder.select(self._follows(earlier), self._tag, joint), word)
        with builder.if_then(builder.compare("ne", self._load(word), tag)):
            self._store(several, word)


def _reads_between_writes(function: Function, accesses: Sequence[Access]) -> set[Instruction]:
    """The reads of local arrays that barriers part from every write of them."""
    barriers = isolate_barriers(function)
    by_instruction = {access.instruction: access for access in accesses}
    is_local = {a.instruction for a in accesses if min(a.origins).type == LOCAL_PTR}
    for start in (function.entry.label, *barriers):
        blocks = _up_to_barriers(function, start, barriers)
        inside = [by_instruction[i] for b in blocks for i in b.instructions if i in by_instruction]
        written = {origin for access in inside if access.writes for origin in access.origins}
        is_local -= {access.instruction for access in inside if access.origins & written}
    return is_local


def _up_to_barriers(function: Function, start: str, barriers: list[str]) -> Iterator[Block]:
    seen, pending = {start, *barriers}, [start]
    while pending:
        yield (block := function.blocks[pending.pop()])
        pending += set(block.successors) - seen
        seen.update(block.successors)


def _add_offsets(
    function: Function, accesses: Sequence[Access], shadows: Mapping[Value, Shadow]
) -> dict[Value, Value]:
    """For the pointer of each access, its offset in the shadow or in its private array.

    They are computed as the pointers are, so that they rise from lane to lane as plainly.
    """
    definitions, scales, offsets = function.definitions(), {}, {}
    entry = Builder(function, Block(""))
    for access in accesses:
        shadow, pending = shadows.get(min(access.origins)), [access.pointer]
        while pending:
            if (pointer := pending.pop()) in offsets:
                continue
            definition = definitions.get(pointer)
            if pointer in shadows:
                offsets[pointer] = entry.binary("mul", shadows[pointer].start, i64(WORD))
            elif definition is None or definition.opcode == "alloca":
                offsets[pointer] = i64(0)
            else:
                offsets[pointer] = function.new_value(I64)
                scales[definition] = WORD // shadow.granule if shadow else 1
                pending += [operand for operand in definition.operands if operand.type.is_pointer]
    function.entry.instructions[:0] = entry.block.instructions

    def follow(builder: Builder, original: Instruction) -> None:
        if original not in scales or not original.result:
            return
        operands = [offsets[v] if v.type.is_pointer else v for v in original.operands]
        if original.opcode in ("phi", "select"):
            builder.recompute(original, *operands, type_=I64)
        else:
            total = operands[0]
            for index, size in offset_terms(original) if original.opcode == "getelementptr" else ():
                index = index if index.type == I64 else builder.emit("sext", I64, index)
                step = builder.binary("mul", index, i64(size * scales[original]))
                total = builder.binary("add", total, step)
            builder.binary("add", total, i64(0))
        builder.block.instructions[-1].result = offsets[original.result]

    rewrite(function, follow)
    return offsets
