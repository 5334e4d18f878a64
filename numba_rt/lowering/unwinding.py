"""Releasing what a function holds when it fails.

numba returns from a failed call at once, and leaks every live variable. That would strand device
memory, so a function that has a value of ours gets its failures' exits mended.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

from llvmlite import ir as llvm_ir
from numba.core import analysis, ir, rewrites, types
from numba.core.cpu import CPUContext
from numba.core.datamodel import default_manager
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from ..types.arrays import USMArrayType
from ..types.handles import HandleType
from ..types.kernels import KernelType
from .statements import names_read

_INFALLIBLE = {"null", "pair_first", "pair_second", "build_tuple", "make_function"}


def mend_exits(builder: Any, first: int, emit: Callable[[], object], *, to_handler: bool) -> None:
    """Run `emit` ahead of each return in the function's blocks from number `first` on, and with
    `to_handler` also ahead of each jump to an `except` clause."""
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
                emit()
                if isinstance(exit_, llvm_ir.Ret):
                    builder.ret(exit_.return_value)
                else:
                    builder.branch(handler)


def _before(*held: object) -> None:
    """Marks the start of a statement that may fail."""


def _after(*held: object) -> None:
    """Marks its end. Naming the variables again keeps numba from releasing them in between."""


@lower_builtin(_before, types.VarArg(types.Any))
def _lower_before(context: Any, builder: Any, signature: Any, args: list) -> Any:
    builder.numba_rt_held = len(builder.function.blocks), args
    return context.get_dummy_value()


@lower_builtin(_after, types.VarArg(types.Any))
def _lower_after(context: Any, builder: Any, signature: Any, args: list) -> Any:
    first, values = builder.numba_rt_held

    def release() -> None:
        for type_, value in zip(signature.args, values, strict=True):
            context.nrt.decref(builder, type_, value)

    mend_exits(builder, first, release, to_handler=False)  # where the variables live on
    return context.get_dummy_value()


class _Marker(types.Function):
    def __init__(self, function: Callable) -> None:
        super().__init__(type(function.__name__, (templates.AbstractTemplate,), {"key": function}))

    def get_impl_key(self, signature: Any) -> Any:
        return self.typing_key


register_model(_Marker)(models.OpaqueModel)
_MARKERS = {marker: _Marker(marker) for marker in (_before, _after)}


@functools.lru_cache(maxsize=1024)
def _parts(type_: types.Type) -> tuple[bool, bool]:
    """Whether a value holds references, and whether any part of it is ours."""
    try:
        model = default_manager.lookup(type_)
        parts = [type_, *model.traverse_types(), getattr(type_, "dtype", None)]
        is_ours = any(isinstance(p, USMArrayType | HandleType | KernelType) for p in parts)
        return model.contains_nrt_meminfo(), is_ours
    except KeyError:  # a type that exists only for inference
        return False, False


def has_ours(state: Any) -> bool:
    return any(_parts(type_)[1] for type_ in set(state.typemap.values()))


@rewrites.register_rewrite("after-inference")
class ReleaseOnFailure(rewrites.Rewrite):
    def __init__(self, state: Any) -> None:
        self._state = state
        self._live_out: dict[ir.Block, set[str]] = {}
        function, flags = state.func_ir, state.flags
        if not isinstance(state.targetctx, CPUContext) or not flags.nrt or not has_ours(state):
            return
        # A generator's variables outlive a return, and parallel loops are yet to be cut out.
        if not function.is_generator and not flags.auto_parallel.enabled:
            self._live_out = _live_out(function.blocks)

    def match(self, function: Any, block: Any, typemap: dict, calltypes: dict) -> bool:
        self._block = block
        return block in self._live_out

    def apply(self) -> Any:
        block, typemap = self._block, self._state.typemap
        live = self._live_out.pop(block)
        held: list[set[str]] = []
        for statement in reversed(block.body):
            live = (live - _defined(statement)) | set(names_read(statement))
            held.insert(0, live)
        if self._state.flags.dbg_extend_lifetimes:  # each variable then lasts to the block's end
            gained = (_defined(statement) for statement in block.body)
            held = list(itertools.accumulate(gained, set.union, initial=live))

        body = []
        for statement, names in zip(block.body, held, strict=False):
            counted = sorted(name for name in names if _parts(typemap[name])[0])
            if counted and _may_fail(statement, typemap):
                body += [*self._mark(_before, counted, statement.loc), statement]
                body += self._mark(_after, counted, statement.loc)
            else:
                body.append(statement)
        block.body = body
        return block

    def _mark(self, marker: Callable, held: list[str], location: Any) -> list:
        scope, typemap = self._block.scope, self._state.typemap
        function, result = (scope.redefine("$unwinding", location) for _ in range(2))
        call = ir.Expr.call(
            function, [ir.Var(scope, name, location) for name in held], (), location
        )
        typemap[function.name], typemap[result.name] = _MARKERS[marker], types.none
        self._state.calltypes[call] = types.none(*(typemap[name] for name in held))
        return [
            ir.Assign(ir.Global(marker.__name__, marker, location), function, location),
            ir.Assign(call, result, location),
        ]


def _live_out(blocks: dict) -> dict[ir.Block, set[str]]:
    graph, uses = analysis.compute_cfg_from_blocks(blocks), analysis.compute_use_defs(blocks)
    live_in = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
    return {
        block: {name for after, _ in graph.successors(label) for name in live_in[after]}
        for label, block in blocks.items()
    }


def _defined(statement: Any) -> set[str]:
    return {statement.target.name} if isinstance(statement, ir.Assign) else set()


def _may_fail(statement: Any, typemap: dict) -> bool:
    if not isinstance(statement, ir.Assign):
        return isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.DelItem | ir.SetAttr)
    value = statement.value
    if not isinstance(value, ir.Expr) or value.op in _INFALLIBLE:
        return False
    return value.op != "getattr" or not isinstance(typemap[value.value.name], types.Module)
