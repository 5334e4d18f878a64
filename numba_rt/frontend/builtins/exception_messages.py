"""The numbers in an exception's arguments. The first work-item to have any writes them down."""

from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError

from ...ir import builtins
from ...ir.fault_table import Raised
from ...ir.passes.implicit_arguments import HAS_MESSAGE_OFFSET, MESSAGE_OFFSET, MESSAGE_WORDS
from ..target.fault_codes import LINEAR_ID, code_of_raising, code_with_numbers
from .atomics import atomic, relaxed
from .support import I32, I64, POINTER, call_builtin
from .texts import format_of, words_of

_MAX_NUMBERS = MESSAGE_WORDS - 2


def _format_of_constant(value: Any) -> Any:
    if value is None or isinstance(value, tuple):
        return value and list(map(_format_of_constant, value))
    return {"text": str(value)}


@code_with_numbers.implement
def _code_with_numbers(context: Any, builder: Any, class_: Any, args: tuple, types_: tuple) -> int:
    parts, words = [], []
    for value, type_ in zip(args, types_, strict=True):
        if type_ is None and isinstance(value, int | float | complex):
            type_ = context.typing_context.resolve_value_type(value)
            value = context.get_constant_generic(builder, type_, value)
        parts.append(_format_of_constant(value) if type_ is None else _format_or_name(type_))
        if type_ is not None and parts[-1] != _name_of(type_):
            words += words_of(builder, type_, value)
    if len(words) > _MAX_NUMBERS:
        raise TypingError(f"an exception's message can have at most {_MAX_NUMBERS} numbers")
    code = code_of_raising(builder, Raised.of_format(class_, parts))

    buffer = call_builtin(builder, builtins.FAULT_BUFFER, POINTER, attribute="readnone")
    flag = relaxed(builder, builder.gep(buffer, [I64(HAS_MESSAGE_OFFSET)]))
    with builder.if_then(cgutils.is_null(builder, atomic(builder, "or", I32, flag, I32(1)))):
        message = builder.bitcast(builder.gep(buffer, [I64(MESSAGE_OFFSET)]), I64.as_pointer())
        for position, word in enumerate([I64(code), call_builtin(builder, LINEAR_ID, I64), *words]):
            builder.store(word, builder.gep(message, [I64(position)]))
    return code


def _name_of(type_: types.Type) -> dict:
    return {"text": f"<{type_}>"}


def _format_or_name(type_: types.Type) -> Any:
    """What cannot leave the device, such as an array, appears as its type."""
    try:
        return format_of(type_)
    except TypingError:
        return _name_of(type_)
