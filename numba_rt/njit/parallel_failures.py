"""Exceptions in the parallel loops of a `parallel=True` function.

numba drops one that is raised on another thread, and the function goes on with part of the loop
undone. So in a function that has a runtime value, each loop gets a cell. A thread that fails
releases what it holds and leaves its exception there, which the function raises after the loop.
"""

import threading
from collections.abc import Iterable
from typing import Any, NoReturn

from llvmlite import ir as llvm_ir
from numba.core import cgutils, types
from numba.parfors.parfor import Parfor, unwrap_parfor_blocks, wrap_parfor_blocks

from ..program.c_interface import I32, I64, POINTER
from .markers import call_of, internal_function, marker
from .unwinding import before, guard_block, live_out, reopened_exits

_raised: dict[int, BaseException] = {}  # for each thread, what its last failed loop raised


class _LoopError(Exception):
    """Compiled code raises only constants. Making this one raises the loop's own exception."""

    def __new__(cls) -> NoReturn:
        raise _raised.pop(threading.get_ident())


def _remember(error: BaseException) -> None:
    _raised[threading.get_ident()] = error


def pass_on_failures(state: Any) -> None:
    for block in state.func_ir.blocks.values():
        block.body = [new for old in block.body for new in _with_cell(state, old)]


def _with_cell(state: Any, loop: Any) -> list:
    if not isinstance(loop, Parfor):
        return [loop]
    making = call_of(_new_cell, [], state, loop.loc, types.intp)
    cell = making[-1].target.name
    rewritten = {*loop.redvars, *loop.races}  # numba finds these by how they are used

    def guard_body(each: Parfor, lasting: Iterable[str]) -> None:
        needed = live_out(wrap_parfor_blocks(each))
        unwrap_parfor_blocks(each)
        for block in each.loop_body.values():
            guard_block(state, block, needed[block].union(lasting), guarded)

    def guarded(statement: Any, held: list[str]) -> list:
        held, location = [name for name in held if name not in rewritten], statement.loc
        if isinstance(statement, Parfor):  # an inner one, which runs serially
            guard_block(state, statement.init_block, set(held), guarded)
            guard_body(statement, held)
            return [statement]
        first, last = (call_of(m, [*held, cell], state, location) for m in (before, _after))
        return [*first, statement, *last]

    guard_body(loop, loop.params)
    loop.params = {*loop.params, cell}
    return [*making, loop, *call_of(_raise_from_cell, [cell], state, loop.loc)]


@marker
def _new_cell(context: Any, builder: Any, signature: Any, args: list) -> Any:
    return builder.ptrtoint(cgutils.alloca_once_value(builder, POINTER(None)), I64)


@marker
def _after(context: Any, builder: Any, signature: Any, args: list) -> None:
    """Like `unwinding`'s own, with the cell last. The thread then ends as if nothing had failed."""
    first, held = builder.numba_rt_held
    for exit_ in reopened_exits(builder, first, to_handler=False):
        for type_, value in zip(signature.args, held, strict=True):
            context.nrt.decref(builder, type_, value)
        details = builder.load(context.call_conv._get_excinfo_argument(builder.function))
        keep = _keeper(context, builder.module, details.type)
        builder.call(keep, [held[-1], exit_.return_value, details])
        context.call_conv.return_native_none(builder)


def _keeper(context: Any, module: Any, details_type: Any) -> Any:
    """A function that puts the exception of a status in a cell, unless that has one."""
    name = ".keep_failure"
    if name in module.globals:
        return module.get_global(name)
    builder = internal_function(module, name, I64, I32, details_type)
    address, code, details = builder.function.args
    python, cell = context.get_python_api(builder), builder.inttoptr(address, POINTER.as_pointer())
    gil = python.gil_ensure()
    status = context.call_conv._get_return_status(builder, code, details)
    context.call_conv.raise_error(builder, python, status)
    parts = [cgutils.alloca_once(builder, python.pyobj) for _ in range(3)]
    python.err_fetch(*parts)
    normalise = llvm_ir.FunctionType(llvm_ir.VoidType(), [part.type for part in parts])
    builder.call(python._get_function(normalise, "PyErr_NormalizeException"), parts)
    with builder.if_then(cgutils.is_null(builder, builder.load(cell))):
        builder.store(builder.load(parts[1]), cell)
        builder.store(POINTER(None), parts[1])
    for part in parts:
        python.decref(builder.load(part))
    python.gil_release(gil)
    builder.ret_void()
    return builder.function


@marker
def _raise_from_cell(context: Any, builder: Any, signature: Any, args: list) -> None:
    error = builder.load(builder.inttoptr(args[0], POINTER.as_pointer()))
    with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, error)):
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        remember = python.unserialize(python.serialize_object(_remember))
        for reference in (python.call_function_objargs(remember, [error]), remember, error):
            python.decref(reference)
        python.gil_release(gil)
        context.call_conv.return_user_exc(builder, _LoopError, ())
