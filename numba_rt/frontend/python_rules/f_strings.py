"""f-strings, which numba reads only if they have no format spec.

The instructions that build one are shown to numba as those that build a tuple, since they do the
same to the stack. They become calls of the two functions here, which a kernel replaces.
"""

import dis
from typing import Any

from numba.core import types
from numba.core.errors import TypingError
from numba.extending import overload

_CONVERSIONS = ("", "s", "r", "a")
_HAS_SPEC = 4


def formatted(value: Any, conversion: str, spec: str) -> str:
    """One field."""
    return f"{{0{'!' * bool(conversion)}{conversion}:{{1}}}}".format(value, spec)


def joined(first: str, second: str) -> str:
    return first + second


@overload(formatted, prefer_literal=True, strict=False)
def _formatted_on_host(value: Any, conversion: Any, spec: Any) -> Any:
    if conversion not in map(types.literal, ("", "s")) or spec != types.literal(""):
        raise TypingError("outside kernels and prange loops, an f-string can have no format spec")
    return lambda value, conversion, spec: str(value)


@overload(joined, strict=False)
def _joined_on_host(first: Any, second: Any) -> Any:
    return lambda first, second: first + second


def disguise_as_tuples(code: Any) -> dict[int, str | None]:
    """Changes the bytecode. Gives, by offset, a field's conversion, or None for a whole string."""
    found: dict[int, str | None] = {}
    for step in code:
        match step.opname:
            case "BUILD_STRING":
                found[step.offset] = None
            case "FORMAT_VALUE":  # before Python 3.13
                found[step.offset] = _CONVERSIONS[step.arg % _HAS_SPEC]
                step.arg = 1 + step.arg // _HAS_SPEC
            case "CONVERT_VALUE":
                found[step.offset], step.arg = _CONVERSIONS[step.arg], 1
            case "FORMAT_SIMPLE" | "FORMAT_WITH_SPEC":
                found[step.offset], step.arg = "", 1 + (step.opname == "FORMAT_WITH_SPEC")
            case _:
                continue
        step.opname, step.opcode = "BUILD_TUPLE", dis.opmap["BUILD_TUPLE"]
    return found
