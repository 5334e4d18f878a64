"""Where branches or the rounds of a loop meet, merges arrays' elements and not their addresses.

LLVM keeps an array in registers only if each access is known to go to it. So where no alias could
tell, the variable gets a copy of the array. In `f = f + x` that copy costs nothing in the end.
"""

from collections import defaultdict
from collections.abc import Iterator

from .. import builtins, constants
from ..builder import Builder, rewrite
from ..builtins import MAX_UNROLLED
from ..model import FALSE, TRUE, Constant, Function, Instruction, Module, Value, i64
from ..types import I1, I64, PTR
from .lifetimes import Lifetimes, is_nothing, merged_by

_NULL = Value(PTR, "null")
_SPARE = Constant("numba_rt.spare", constants.zero(I64), 8)


def separate_other_memory(module: Module) -> None:
    """For a variable that is only read, and holds now a view and now a new array.

    That is `p` in `p = pos[i]`, followed by `p = p + v` in a loop. Its merge becomes one for each
    kind of pointer and one for a flag, and each load chooses by the flag. The load that is not
    chosen reads spare memory, so that there is no branch, and LLVM can move both out of loops.
    """
    function = module.kernel
    lifetimes = Lifetimes(function)
    merges = _mixed_merges(function, lifetimes)
    if not merges:
        return
    parts = {merge: tuple(map(function.new_value, (I1, PTR, PTR))) for merge in merges}

    spare = Builder(function, function.entry).variable(I64)

    def parts_of(pointer: Value) -> tuple[Value, ...]:
        if pointer in parts:
            return parts[pointer]
        is_ours = pointer in lifetimes.roots or is_nothing(pointer)
        return (TRUE, pointer, _NULL) if is_ours else (FALSE, _NULL, pointer)

    def moved(builder: Builder, pointer: Value, kind: int) -> Value:
        if pointer in parts:
            return parts[pointer][kind]
        offset = lifetimes.definitions[pointer]
        return builder.copy(offset, moved(builder, offset.operands[0], kind), *offset.operands[1:])

    def separated(old: Instruction) -> list[Instruction]:
        if old.result not in parts:
            return [old]
        condition = old.operands[: old.opcode == "select"]
        return [
            old.copy(part, condition + [parts_of(pointer)[kind] for pointer in merged_by(old)])
            for kind, part in enumerate(parts[old.result])
        ]

    def choose(builder: Builder, old: Instruction) -> Value | bool | None:
        if old.opcode == "load" and (root := lifetimes.roots.get(old.operands[0])) in parts:
            is_new, (new, other) = (
                parts[root][0],
                (moved(builder, old.operands[0], n) for n in (1, 2)),
            )
            pointers = (new, spare), (Value(PTR, _SPARE.ref), other)
            loaded = [builder.copy(old, builder.select(is_new, *pair)) for pair in pointers]
            return builder.select(is_new, *loaded)
        return True if old.result and lifetimes.roots.get(old.result) in parts else None

    for block in function.blocks.values():
        block.instructions = [new for old in block.instructions for new in separated(old)]
    rewrite(function, choose)
    module.constants.append(_SPARE)


def _mixed_merges(function: Function, lifetimes: Lifetimes) -> list[Value]:
    """Those of views and new arrays, which only loads and other such merges use."""
    users = defaultdict(list)
    for instruction in function.instructions():
        for operand in instruction.operands:
            users[lifetimes.roots.get(operand)].append((instruction, operand))

    mixed: dict[Value, None] = {}
    for _ in lifetimes.merges:
        for merge in lifetimes.merges:
            is_mixed = (p in mixed or p not in lifetimes.roots for p in _incoming(merge))
            if merge.result and merge.type == PTR and any(is_mixed):
                mixed[merge.result] = None

    def is_only_read(root: Value) -> bool:
        return all(
            user.opcode in ("load", "getelementptr") or (user.result in mixed and pointer == root)
            for user, pointer in users[root]
        )

    while others := [root for root in mixed if not is_only_read(root)]:
        mixed = {root: None for root in mixed if root not in others}
    return list(mixed)


def _incoming(merge: Instruction) -> Iterator[Value]:
    return (pointer for pointer in merged_by(merge) if not is_nothing(pointer))


def merge_elements(function: Function) -> None:
    """Each call of `builtins.NEW_ARRAY` must have its capacity as its only extent."""
    copied = _copyable_merges(Lifetimes(function))

    def elements(builder: Builder, pointer: Value, like: Instruction) -> list[Value]:
        _, sample, capacity = like.operands
        return [
            constants.poison(sample.type)
            if is_nothing(pointer)
            else builder.load(sample.type, builder.element(sample.type, pointer, i64(position)))
            for position in range(capacity.integer or 0)
        ]

    def copy(builder: Builder, merge: Instruction, values: list[Value]) -> None:
        assert merge.result
        like = copied[merge]
        builder.block.instructions.append(like.copy(merge.result, like.operands))
        for position, value in enumerate(values):
            builder.store(value, builder.element(value.type, merge.result, i64(position)))

    def copy_selected(builder: Builder, merge: Instruction) -> bool | None:
        if merge not in copied:
            return None
        pairs = zip(*(elements(builder, p, copied[merge]) for p in merged_by(merge)), strict=True)
        copy(builder, merge, [builder.select(merge.operands[0], *pair) for pair in pairs])
        return True

    for block in function.blocks.values():
        columns = {}
        for phi in (phi for phi in block.phis if phi in copied):
            rows = {}
            for label, pointer in zip(phi.labels, phi.operands, strict=True):
                with Builder.at_end(function, function.blocks[label]) as builder:
                    rows[label] = elements(builder, pointer, copied[phi])
            columns[phi] = list(zip(*map(rows.__getitem__, phi.labels), strict=True))
        rest = block.instructions[len(block.phis) :]
        block.instructions = [phi for phi in block.phis if phi not in copied]
        builder = Builder(function, block)
        merged = {
            phi: [builder.copy(phi, *column, type_=column[0].type) for column in columns[phi]]
            for phi in columns
        }
        for phi, values in merged.items():
            copy(builder, phi, values)
        block.instructions += rest
    rewrite(function, copy_selected)


def _copyable_merges(lifetimes: Lifetimes) -> dict[Instruction, Instruction]:
    """Each with a call that makes an array like those that it merges."""

    def is_unobserved(root: Value) -> bool:
        aliases = lifetimes.aliases_after(root)
        return not aliases or lifetimes.written[root].isdisjoint([root, *aliases])

    found = {}
    for merge in lifetimes.merges:
        assert merge.result
        sites = lifetimes.sites[merge.result]
        calls = [lifetimes.definitions[site] for site in sorted(sites, key=str)]
        is_alike = len({tuple(call.operands[1:]) for call in calls}) == 1
        # The parts of complex numbers count singly.
        is_small = (calls[0].operands[2].integer or 0) <= 2 * MAX_UNROLLED
        if is_alike and is_small and not sites & lifetimes.escaped and is_unobserved(merge.result):
            found[merge] = calls[0]

    def is_whole(pointer: Value) -> bool:
        definition = lifetimes.definitions.get(pointer)
        return definition in found or bool(definition and definition.calls(builtins.NEW_ARRAY))

    while others := [merge for merge in found if not all(map(is_whole, _incoming(merge)))]:
        found = {merge: like for merge, like in found.items() if merge not in others}
    return found
