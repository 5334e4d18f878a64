"""`UnboundLocalError` for a variable that no statement has set. numba reads it as zero."""

import dis
from collections.abc import Collection
from typing import Any

from numba.core import analysis, ir, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.extending import intrinsic

from ..statements import Statements, names_read, reanalyse

UNSET_IS_ZERO = "numba_rt_unset_is_zero"
"""A pipeline with this key in its state keeps numba's rule."""


@intrinsic(prefer_literal=True)
def _require_set(typing_context: Any, is_set: Any, name: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        with builder.if_then(builder.not_(args[0]), likely=False):
            message = f"'{name.literal_value}' is read before it has been set"
            context.call_conv.return_user_exc(builder, UnboundLocalError, (message,))

    return types.none(types.boolean, name), lower


def _doubtful_reads(function: Any, exempt: Collection[str]) -> dict[int, set[str]]:
    """By a statement's id, the variables that it reads and that some path has not set."""
    blocks = function.blocks
    graph = analysis.compute_cfg_from_blocks(blocks)
    sets = analysis.compute_use_defs(blocks).defmap
    certain: dict[int, set[str]] = {min(blocks): set()}
    pending = [min(blocks)]
    while pending:
        leaving = certain[label := pending.pop()] | sets[label]
        for successor, _ in graph.successors(label):
            if successor not in certain or not certain[successor] <= leaving:
                certain[successor] = certain.get(successor, leaving) & leaving
                pending.append(successor)

    # An inlined comprehension saves and restores its variable, whether that is set or not.
    steps = dis.get_instructions(function.func_id.code)
    saved = {step.argval for step in steps if step.opname == "LOAD_FAST_AND_CLEAR"}
    doubtful = {}
    for label, known in certain.items():
        known = known.union(saved, exempt)
        for statement in blocks[label].body:
            if names := {n for n in names_read(statement) if n[0] != "$"} - known:
                doubtful[id(statement)] = names
                known |= names
            if isinstance(statement, ir.Assign):
                known.add(statement.target.name)
    return doubtful


def check_unset_variables(function: Any, exempt: Collection[str] = ()) -> bool:
    """Each variable in doubt gets a flag. Where it is always set in fact, LLVM drops the check."""
    if not (doubtful := _doubtful_reads(function, exempt)):
        return False
    entry = function.blocks[min(function.blocks)]
    names = sorted(set().union(*doubtful.values()))
    flags = {name: entry.scope.redefine("$is_set", entry.loc) for name in names}
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for flag in flags.values() if block is entry else ():
            new.constant(False, flag)
        for statement in block.body:
            new.location = statement.loc
            for name in sorted(doubtful.get(id(statement), ())):
                new.call(_require_set, [flags[name], new.constant(name.partition(".")[0])])
            new.append(statement)
            if isinstance(statement, ir.Assign) and statement.target.name in flags:
                new.constant(True, flags[statement.target.name])
        block.body = list(new)
    reanalyse(function)
    return True


@register_pass(mutates_CFG=True, analysis_only=False)
class CheckUnsetVariables(FunctionPass):
    _name = "numba_rt_check_unset_variables"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        return UNSET_IS_ZERO not in state and check_unset_variables(state.func_ir)
