"""Keyword arguments in a `try` block.

numba ends a basic block after each instruction there. Before Python 3.13 a call's keywords come in
an instruction of their own, so numba forgets them, and passes their values by position.
"""

import dis
import inspect
import re
import weakref
from collections.abc import Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from numba.core import ir, rewrites, target_extension, types
from numba.core.bytecode import _FIXED_OFFSET
from numba.core.cpu import CPUContext
from numba.core.dispatcher import Dispatcher

from ..frontend.python_rules.translation import KEEPS_KEYWORDS
from ..frontend.statements import operation_of
from ..ir.source_lines import SourceLocation, refusal
from .unwinding import has_runtime_values, is_runtime_type

_PACKAGE = __name__.partition(".")[0]
_LOST = "numba_rt_lost_keywords"
_CALLS_RESULT = re.compile(r"\$(\d+)call\.\d+")  # with the instruction's offset

# numba compiles an inner function apart if it is passed on, and then it may not name this package.
_inner_functions: weakref.WeakSet[CodeType] = weakref.WeakSet()


class _Call(NamedTuple):
    code: CodeType
    offset: int
    line: int | None
    keywords: tuple[str, ...]


def _guarded_calls(code: CodeType) -> Iterator[_Call]:
    """Those with keywords that have an exception handler, in inner functions too."""
    bytecode, keywords = dis.Bytecode(code), ()
    handled = [range(entry.start, entry.end) for entry in bytecode.exception_entries]  # type: ignore[attr-defined]
    for instruction in bytecode if handled else ():
        if instruction.opname == "KW_NAMES":
            keywords = code.co_consts[instruction.arg or 0]
        elif instruction.opname == "CALL":
            if keywords and any(instruction.offset in span for span in handled):
                line = instruction.positions and instruction.positions.lineno
                yield _Call(code, instruction.offset, line, keywords)
            keywords = ()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _guarded_calls(constant)


def _assignments(state: Any) -> Iterator[ir.Assign]:
    return (s for block in state.func_ir.blocks.values() for s in block.find_insts(ir.Assign))


def _lead_to_package(values: Iterable[object]) -> bool:
    """Whether one is of this package, or is a compiled function that names such a value."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
        if str(home).partition(".")[0] == _PACKAGE:
            return True
        if isinstance(value, Dispatcher) and value not in seen:
            seen.add(value)
            named = inspect.getclosurevars(value.py_func)
            pending += [*named.globals.values(), *named.nonlocals.values()]
    return False


def _names_package(state: Any) -> bool:
    """What can be told before the types are inferred."""
    values = (
        s.value.value for s in _assignments(state) if isinstance(s.value, ir.Global | ir.FreeVar)
    )
    return (
        state.targetctx.target is target_extension.target_registry.get("dpex")
        or KEEPS_KEYWORDS in state.metadata
        or state.func_ir.func_id.code in _inner_functions
        # Of a function that is being inlined, numba knows neither the types nor the caller.
        or any(is_runtime_type(type_) or type_ == types.pyobject for type_ in state.args)
        or _lead_to_package(values)
    )


@rewrites.register_rewrite("before-inference")
class _RestoreKeywords(rewrites.Rewrite):
    """It leaves the calls that still lack them in `state.metadata`."""

    def __init__(self, state: Any) -> None:
        code = state.func_ir.func_id.code
        if not isinstance(state.targetctx, CPUContext) or not (calls := list(_guarded_calls(code))):
            return
        if _names_package(state):
            _inner_functions.update(call.code for call in calls if call.code is not code)
            if KEEPS_KEYWORDS in state.metadata:
                return
            for call, made in _made_by_position(state, calls):
                count = len(made.args) - len(call.keywords)
                made.kws = list(zip(call.keywords, made.args[count:], strict=True))
                made.args = made.args[:count]
        state.metadata[_LOST] = {call: at for call in calls if (at := _where_lost(state, call))}


def _made_by_position(state: Any, calls: Iterable[_Call]) -> Iterator[tuple[_Call, ir.Expr]]:
    """Those of the function's own code that have lost their keywords, with their expressions."""
    own = {call.offset: call for call in calls if call.code is state.func_ir.func_id.code}
    for statement in _assignments(state):
        name, made = _CALLS_RESULT.fullmatch(statement.target.name), statement.value
        call = own.get(int(name[1]) - _FIXED_OFFSET) if name else None
        if call and operation_of(made) == "call" and not made.kws:
            yield call, made


def _binds_alike(state: Any, call: _Call, made: ir.Expr) -> bool:
    """Whether each value reaches the parameter that its keyword named."""
    signature = getattr(state.calltypes.get(made), "pysig", None)
    reached = tuple(signature.parameters)[: len(made.args)] if signature else ()
    return reached[len(made.args) - len(call.keywords) :] == call.keywords


def _where_lost(state: Any, call: _Call) -> ir.Loc | None:
    """None if the call has its keywords, or if its line has been pruned."""
    on_line = [s for s in _assignments(state) if s.loc.line == call.line]
    given = (tuple(dict(s.value.kws)) for s in on_line if operation_of(s.value) == "call")
    return on_line[0].loc if on_line and call.keywords not in given else None


@rewrites.register_rewrite("after-inference")
class _RefuseLostKeywords(rewrites.Rewrite):
    """For inner functions, which numba has inlined, and our values that only the types show."""

    def __init__(self, state: Any) -> None:
        if not (lost := state.metadata.get(_LOST)) or not (
            has_runtime_values(state) or _names_package(state)
        ):
            return
        right = {c for c, made in _made_by_position(state, lost) if _binds_alike(state, c, made)}
        if wrong := [place for call, place in lost.items() if call not in right]:
            raise refusal(
                "numba would pass this call's keyword arguments by position, as it is in a `try` "
                "statement: write them by position, or make the call in a function of its own",
                [SourceLocation.of(state.func_id.func, wrong[0])],
            )
