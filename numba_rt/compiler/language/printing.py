"""`print` inside kernels.

A work-item appends the number of its call and the bits of its values to the launch's record,
and Python formats them when the launch has finished. So the text is Python's own, on every
device, and it goes to `sys.stdout`.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError

from ...types.weak import strengthened
from ..ir import builtins
from ..ir.hidden import PRINTED_OFFSET, PRINTED_WORDS_OFFSET
from ..overrides import override
from .atomics import atomic, relaxed
from .support import I32, I64, POINTER, call_builtin

_WORD = 8
_CAPACITY, _MAX_LINE = (1 << 20) // _WORD, 256
RECORD_SIZE = PRINTED_OFFSET + _WORD * (_CAPACITY + _MAX_LINE)

# Takes the next of a line's words, and gives one of its values.
Reader = Callable[[Iterator[bytes]], Any]

_calls: list[list[Reader]] = []


def _encode(context: Any, builder: Any, type_: types.Type, value: Any, words: list) -> Reader:
    if isinstance(type_, types.StringLiteral | types.NoneType):
        return lambda _: getattr(type_, "literal_value", None)
    type_ = strengthened(types.unliteral(type_)) if isinstance(type_, types.Number) else type_
    if isinstance(type_, types.BaseTuple | types.Complex):
        is_tuple = isinstance(type_, types.BaseTuple)
        members = type_ if is_tuple else [type_.underlying_float] * 2
        parts = zip(members, cgutils.unpack_tuple(builder, value, len(members)), strict=True)
        readers = [_encode(context, builder, *part, words) for part in parts]
        if is_tuple:
            return lambda line: tuple(_plain(read(line)) for read in readers)
        return lambda line: np.dtype(str(type_)).type(complex(*(read(line) for read in readers)))
    if not isinstance(type_, types.Number | types.Boolean):
        raise TypingError(f"print takes constant strings, numbers and tuples, not {type_}")
    dtype = np.dtype(str(types.unliteral(type_)))
    bits = builder.bitcast(value, ir.IntType(type_.bitwidth)) if dtype.kind == "f" else value
    words.append(builder.zext(bits, I64))
    return lambda line: np.frombuffer(next(line), dtype, 1)[0]


def _plain(value: object) -> object:
    """A value whose repr, which a tuple prints, has no `np.float32(...)` around it."""
    if isinstance(value, np.inexact):
        return type(value.item())(str(value))
    return value.item() if isinstance(value, np.generic) else value


@override(print, on=(types.VarArg(types.Any),))
def _print(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    words = [I64(len(_calls))]
    arguments = zip(signature.args, args, strict=True)
    _calls.append([_encode(context, builder, *argument, words) for argument in arguments])
    if len(words) >= _MAX_LINE:
        raise TypingError(f"print takes fewer than {_MAX_LINE - 1} numbers")

    record = call_builtin(builder, builtins.RECORD, POINTER, attribute="readnone")
    used = relaxed(builder, builder.gep(record, [I64(PRINTED_WORDS_OFFSET)]))
    # Looking first keeps the count from wrapping around.
    with builder.if_then(
        builder.icmp_unsigned("<", atomic(builder, "load", I32, used), I32(_CAPACITY))
    ):
        start = atomic(builder, "add", I32, used, I32(len(words)))
        with builder.if_then(builder.icmp_unsigned("<", start, I32(_CAPACITY))):
            printed = builder.bitcast(builder.gep(record, [I64(PRINTED_OFFSET)]), I64.as_pointer())
            line = builder.gep(printed, [builder.zext(start, I64)])
            for position, word in enumerate(words):
                builder.store(word, builder.gep(line, [I64(position)]))
    return context.get_dummy_value()


def printed_text(data: bytes) -> str:
    """The lines in the used part of a record."""
    starts = iter(range(0, len(data), _WORD))
    words = (data[start : start + _WORD] for start in starts)
    lines = []
    for start in starts:
        if start >= _WORD * _CAPACITY:
            break
        readers = _calls[int.from_bytes(data[start : start + _WORD], "little")]
        lines.append(" ".join(str(read(words)) for read in readers) + "\n")
    if len(data) >= _WORD * _CAPACITY:
        lines.append(f"[a launch prints at most {_CAPACITY} lines and numbers; the rest is lost]\n")
    return "".join(lines)
