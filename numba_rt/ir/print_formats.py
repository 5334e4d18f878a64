"""The text of what a launch has printed.

A fault buffer holds words: the number of a `print` call, and then the bits of its values. The
call's format is a list with, for each argument, the name of a dtype, `{"text": ...}` for a constant
string, None, or for a tuple another such list.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..base.dtypes import is_scalar_name, kind_of, numpy_dtype
from ..base.json_data import checked, fields
from .passes.implicit_arguments import PRINTED_OFFSET

_WORD = 8
CAPACITY, MAX_LINE = (1 << 20) // _WORD, 256
FAULT_BUFFER_SIZE = PRINTED_OFFSET + _WORD * (CAPACITY + MAX_LINE)


def checked_format(description: object) -> list:
    for part in (parts := checked(description, list, "a print format")):
        if isinstance(part, dict):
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


def _read(part: Any, words: Iterator[bytes]) -> object:
    if isinstance(part, list):
        return tuple(_plain(_read(member, words)) for member in part)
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
