"""The text of what a launch has printed.

A fault buffer holds words: the number of a `print` call, and then the bits of its values. The
call's format is a list with, for each argument, the name of a dtype, `{"text": ...}` for a constant
string, None, or for a tuple another such list. An f-string is `{"join": [...]}`, and each of its
fields `{"value": ..., "conversion": ..., "spec": ...}`, where the spec is again a part.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ..base.dtypes import is_scalar_name, kind_of, numpy_dtype
from ..base.json_data import checked, fields, one_of
from .passes.implicit_arguments import PRINTED_OFFSET

_WORD = 8
CAPACITY, MAX_LINE = (1 << 20) // _WORD, 256
FAULT_BUFFER_SIZE = PRINTED_OFFSET + _WORD * (CAPACITY + MAX_LINE)

_CONVERSIONS: dict[str, Callable[[object], object]] = {
    "": lambda value: value,
    "s": str,
    "r": lambda value: repr(_plain(value)),
    "a": lambda value: ascii(_plain(value)),
}


def checked_format(description: object) -> list:
    for part in (parts := checked(description, list, "a print format")):
        if isinstance(part, dict) and "join" in part:
            checked_format(part["join"])
        elif isinstance(part, dict) and "value" in part:
            value, conversion, spec = fields(part, value=object, conversion=str, spec=dict)
            one_of(conversion, tuple(_CONVERSIONS), "a conversion")
            checked_format([value, spec])
        elif isinstance(part, dict):
            fields(part, text=str)
        elif isinstance(part, str):
            if not is_scalar_name(part):
                raise ValueError(f"a printed dtype cannot be {part!r}")
        elif part is not None:
            checked_format(part)
    return parts


def printed_text(data: bytes, formats: Mapping[int, list]) -> str:
    """The lines in the used part of a fault buffer."""
    starts = iter(range(0, len(data), _WORD))
    words = (data[start : start + _WORD] for start in starts)
    lines = []
    for start in starts:
        if start >= _WORD * CAPACITY:
            break
        parts = formats[int.from_bytes(data[start : start + _WORD], "little")]
        lines.append(" ".join(str(_read(part, words)) for part in parts) + "\n")
    if len(data) >= _WORD * CAPACITY:
        lines.append(f"[a launch prints at most {CAPACITY} lines and numbers; the rest is lost]\n")
    return "".join(lines)


def values_in(data: bytes, parts: list) -> tuple:
    """The arguments of an exception."""
    words = (data[start : start + _WORD] for start in range(0, len(data), _WORD))
    return tuple(_plain(_read(part, words)) for part in parts)


def spec_problem(field: dict) -> str | None:
    """Why Python would refuse an f-string's field, if its spec is a constant."""
    if "text" not in field["spec"]:
        return None
    value = _CONVERSIONS[field["conversion"]](_read(field["value"], itertools.repeat(bytes(_WORD))))
    try:
        format(value, field["spec"]["text"])
    except (TypeError, ValueError) as error:
        return str(error)
    return None


def _field(part: dict, words: Iterator[bytes]) -> str:
    value = _CONVERSIONS[part["conversion"]](_read(part["value"], words))
    spec = str(_read(part["spec"], words))
    try:
        return format(value, spec)
    except (ArithmeticError, MemoryError, TypeError, ValueError) as error:
        return f"[cannot format {value} as {spec!r}: {error}]"  # the launch is over by now


def _read(part: Any, words: Iterator[bytes]) -> object:
    if isinstance(part, list):
        return tuple(_plain(_read(member, words)) for member in part)
    if isinstance(part, dict) and "join" in part:
        return "".join(str(_read(piece, words)) for piece in part["join"])
    if isinstance(part, dict) and "value" in part:
        return _field(part, words)
    if not isinstance(part, str):
        return part and part["text"]
    dtype = numpy_dtype(part)
    if dtype.kind == "c":
        half = dtype.itemsize // 2
        return np.frombuffer(next(words)[:half] + next(words)[:half], dtype)[0]
    return np.frombuffer(next(words), dtype, 1)[0]


def _plain(value: object) -> object:
    """A value whose repr, which a tuple prints, has no `np.float32(...)` around it."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value
    if isinstance(value, np.generic) and kind_of(value.dtype) in "fc":
        return type(value.item())(str(value))
    return value.item() if isinstance(value, np.generic) else value
