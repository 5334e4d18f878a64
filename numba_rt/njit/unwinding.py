"""Releasing what a function holds when it fails.

numba returns from a failed call at once, and leaks every live variable. That would strand device
memory, so a function that has a runtime value releases them before each such return.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import analysis, ir, types
from numba.core.datamodel import default_manager
from numba.parfors.parfor import Parfor, parfor_defs

from ..frontend.statements import names_read
from ..types.arrays import USMArrayType
from ..types.handles import HandleType
from ..types.kernels import KernelType
from .markers import call_of, marker

_INFALLIBLE = {"null", "pair_first", "pair_second", "build_tuple", "make_function"}
_FALLIBLE_STATEMENTS = (ir.SetItem, ir.StaticSetItem, ir.DelItem, ir.SetAttr, Parfor)


def emit_before_exits(
    builder: Any, first: int, emit: Callable[[], object], *, to_handler: bool
) -> None:
    """Run `emit` ahead of each return in the function's blocks from number `first` on, and with
    `to_handler` also ahead of each jump to an `except` clause."""
    for exit_ in reopened_exits(builder, first, to_handler=to_handler):
        emit()
        if isinstance(exit_, llvm_ir.Ret):
            builder.ret(exit_.return_value)
        else:
            builder.branch(*exit_.operands)


def reopened_exits(builder: Any, first: int, *, to_handler: bool) -> Iterator[Any]:
    """Removes each of those instructions in turn, and leaves the builder where it was."""
    handler = (getattr(builder, "_in_try_block", None) or {}).get("target") if to_handler else None
    for block in builder.function.blocks[first:]:
        for instruction in block.instructions:
            # numba's pruning of reference counts assumes that a path so marked releases nothing.
            instruction.metadata.pop("numba_exception_output", None)
        exit_ = block.terminator
        if isinstance(exit_, llvm_ir.Ret) or (exit_ and list(exit_.operands) == [handler]):
            block.instructions.pop()
            block.terminator = None
            with builder.goto_block(block):
                yield exit_


@marker
def before(context: Any, builder: Any, signature: Any, args: list) -> None:
    """Marks the start of a statement that may fail."""
    builder.numba_rt_held = len(builder.function.blocks), args


@marker
def _after(context: Any, builder: Any, signature: Any, args: list) -> None:
    """Marks its end. Naming the variables again keeps numba from releasing them in between."""
    first, values = builder.numba_rt_held

    def release() -> None:
        for type_, value in zip(signature.args, values, strict=True):
            context.nrt.decref(builder, type_, value)

    emit_before_exits(builder, first, release, to_handler=False)  # where the variables live on


@functools.lru_cache(maxsize=1024)
def _parts(type_: types.Type) -> tuple[bool, bool]:
    """Whether a value holds references, and whether any part of it is a runtime value."""
    try:
        model = default_manager.lookup(type_)
        parts = [type_, *model.traverse_types(), getattr(type_, "dtype", None)]
        is_runtime = any(isinstance(p, USMArrayType | HandleType | KernelType) for p in parts)
        return model.contains_nrt_meminfo(), is_runtime
    except KeyError:  # a type that exists only for inference
        return False, False


def is_runtime_type(type_: types.Type) -> bool:
    """Whether it is, or holds, a USM array, a queue, a device, an event or a kernel."""
    return _parts(type_)[1]


def has_runtime_values(state: Any) -> bool:
    return any(map(is_runtime_type, set(state.typemap.values())))


def release_on_failure(state: Any) -> None:
    """Puts markers around each statement of a typed function that may fail."""

    def guarded(statement: Any, held: list[str]) -> list:
        if not held:
            return [statement]
        first, last = (call_of(m, held, state, statement.loc) for m in (before, _after))
        return [*first, statement, *last]

    for block, live in live_out(state.func_ir.blocks).items():
        guard_block(state, block, live, guarded)


def guard_block(state: Any, block: ir.Block, live: set[str], guarded: Callable[..., list]) -> None:
    """Replaces each statement that may fail by `guarded(statement, held)`.

    `live` has the variables that are needed after the block, and `held` those with references.
    """
    held: list[set[str]] = []
    for statement in reversed(block.body):
        read, defined = _uses(statement)
        live = (live - defined) | read
        held.insert(0, live)
    if state.flags.dbg_extend_lifetimes:  # each variable then lasts to the block's end
        gained = (_uses(statement)[1] for statement in block.body)
        held = list(itertools.accumulate(gained, set.union, initial=live))

    body = []
    for statement, names in zip(block.body, held, strict=False):
        counted = sorted(name for name in names if _parts(state.typemap[name])[0])
        may_fail = _may_fail(statement, state.typemap)
        body += guarded(statement, counted) if may_fail else [statement]
    block.body = body


def live_out(blocks: dict) -> dict[ir.Block, set[str]]:
    graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
    live_in = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
    return {
        block: {name for after, _ in graph.successors(label) for name in live_in[after]}
        for label, block in blocks.items()
    }


def _uses(statement: Any) -> tuple[set[str], set[str]]:
    """The variables that it reads, and those that it defines."""
    if isinstance(statement, Parfor):
        return parfor_defs(statement)
    is_assignment = isinstance(statement, ir.Assign)
    return set(names_read(statement)), {statement.target.name} if is_assignment else set()


def _may_fail(statement: Any, typemap: dict) -> bool:
    if not isinstance(statement, ir.Assign):
        return isinstance(statement, _FALLIBLE_STATEMENTS)
    value = statement.value
    if not isinstance(value, ir.Expr) or value.op in _INFALLIBLE:
        return False
    return value.op != "getattr" or not isinstance(typemap[value.value.name], types.Module)
