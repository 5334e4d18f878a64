"""The events that a command waits for, as compiled host code gives them."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba.core import cgutils, ir, ir_utils, rewrites, types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from ..frontend.statements import operation_of, value_of
from ..program.c_interface import I64, POINTER
from ..types.handles import event_type
from .c_calls import stack_array
from .context import RTContext

# function -> the position and the name of its parameter for events
_parameters: dict[Callable, tuple[int, str]] = {}


def takes_events(function: Callable, position: int, name: str) -> None:
    _parameters[function] = position, name


def check_events(events: types.Type) -> None:
    if isinstance(events, types.BaseTuple):
        members = list(events)
    else:
        members = [events.dtype if isinstance(events, types.List | types.ListType) else events]
    if not set(members) <= {event_type, types.Optional(event_type), types.none}:
        raise TypingError(f"dependencies are a list or tuple of events, not {events}")


@intrinsic
def _address(typing_context: Any, event: types.Type) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return builder.ptrtoint(context.make_helper(builder, event_type, args[0]).handle, I64)

    return types.int64(event_type), lower


def _addresses(wrapped: tuple) -> np.ndarray:
    (events,) = wrapped  # numba warns of a bare list as an argument
    addresses, count = np.empty(len(events), np.int64), 0
    for event in events:
        if event is not None:
            addresses[count] = _address(event)
            count += 1
    return addresses[:count]


@contextlib.contextmanager
def event_handles(context: Any, builder: Any, type_: types.Type, value: Any) -> Iterator[tuple]:
    """An array of the events' handles, and its length."""
    members = type_ if isinstance(type_, types.BaseTuple) else [type_]
    is_list = isinstance(type_, types.List | types.ListType)
    if not is_list and any(member != event_type for member in members):  # some may be None
        is_tuple, optional = members is type_, types.Optional(event_type)
        given = cgutils.unpack_tuple(builder, value, len(members)) if is_tuple else [value]
        casts = [context.cast(builder, v, t, optional) for v, t in zip(given, members, strict=True)]
        is_list, type_, value = (
            True,
            types.UniTuple(optional, len(casts)),
            cgutils.pack_array(builder, casts),
        )
    if is_list:
        signature = types.int64[::1](types.UniTuple(type_, 1))
        wrapped = cgutils.pack_array(builder, [value])
        addresses = context.compile_internal(builder, _addresses, signature, [wrapped])
        array, runtime = (
            context.make_helper(builder, types.int64[::1], addresses),
            RTContext(context),
        )
        with runtime.cleanup(builder, runtime.meminfo_release, array.meminfo):
            yield builder.bitcast(array.data, POINTER), array.nitems
        return
    events = [value] if type_ == event_type else cgutils.unpack_tuple(builder, value, len(type_))
    handles = [context.make_helper(builder, event_type, event).handle for event in events]
    yield stack_array(builder, handles, POINTER), I64(len(handles))


@rewrites.register_rewrite("before-inference")
class _EmptyListOfEvents(rewrites.Rewrite):
    """numba cannot infer the type of `[]`, so that becomes `()` where it is written as events."""

    def match(self, function: Any, block: Any, typemap: None, calltypes: None) -> bool:
        self._block = block
        empty = {
            statement.target.name: statement.value
            for statement in block.find_insts(ir.Assign)
            if getattr(statement.value, "op", None) == "build_list" and not statement.value.items
        }
        self._found = [
            empty[events.name]
            for call in (block.find_exprs("call") if empty else ())
            if (events := _events_in(function, call)) and events.is_temp and events.name in empty
        ]
        return bool(self._found)

    def apply(self) -> Any:
        for expression in self._found:
            expression.op = "build_tuple"
        return self._block


@intrinsic
def _no_events(typing_context: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return context.build_list(builder, signature.return_type, [])

    return types.List(event_type)(), lower


@rewrites.register_rewrite("before-inference")
class _FirstListOfEvents(rewrites.Rewrite):
    """Types the `[]` of `events = []`, where `events` is passed as events and assigned again.

    numba learns a list's type only from its methods, so one that has a method called is left alone.
    """

    def match(self, function: Any, block: Any, typemap: None, calltypes: None) -> bool:
        self._block = block
        self._found = [
            statement
            for statement in block.find_insts(ir.Assign)
            if operation_of(statement.value) == "build_list" and not statement.value.items
            if _starts_a_chain(function, block, statement.target.name)
        ]
        self._function = function
        return bool(self._found)

    def apply(self) -> Any:
        block = self._block
        for statement in self._found:
            where = statement.loc
            callee = block.scope.redefine("$no_events", where)
            named = ir.Assign(ir.Global("_no_events", _no_events, where), callee, where)
            block.body.insert(next(i for i, s in enumerate(block.body) if s is statement), named)
            statement.value = ir.Expr.call(callee, [], (), where)
        self._function._definitions = ir_utils.build_definitions(self._function.blocks)
        return block


def _starts_a_chain(function: Any, block: Any, name: str) -> bool:
    copies = (s for s in block.find_insts(ir.Assign) if isinstance(s.value, ir.Var))
    names = {name, *(copy.target.name for copy in copies if copy.value.name == name)}
    expressions = [e for each in function.blocks.values() for e in each.find_exprs()]
    passed = (_events_in(function, e) for e in expressions if e.op == "call")
    return any(
        events and events.name in names and len(function._definitions[events.name]) > 1
        for events in passed
    ) and not any(e.op == "getattr" and e.value.name in names for e in expressions)


def _events_in(function: Any, call: Any) -> Any:
    callee = value_of(function, call.func)
    for known, (position, name) in _parameters.items():
        if callee is known:
            return call.args[position] if position < len(call.args) else dict(call.kws).get(name)
    return None
