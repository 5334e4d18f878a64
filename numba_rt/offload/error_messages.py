"""Short messages for what a dpjit function cannot do with USM arrays and with dpnp."""

import operator
from collections.abc import Callable
from typing import Any

from numba.core import errors, types

from ..frontend.statements import names_read, operation_of
from ..frontend.target.typing_rules import reason_in
from ..types.arrays import USMArrayType
from .dpnp_objects import CONSTRUCTORS

_ADVICE: dict[Any, str] = {
    **dict.fromkeys((bool, operator.truth), "use its any() or all()"),
    **{function: f"use its {function.__name__}()" for function in (all, any, max, min, sum)},
}

TypeOf = Callable[[str], Any]


def short_message_for(statement: Any, error: errors.TypingError, type_of: TypeOf) -> str | None:
    """In place of numba's error for a statement, or None if that will do."""
    value = statement.value
    if operation_of(value) == "getattr":
        owner = type_of(value.value.name)
        if isinstance(owner, types.Module) and owner.pymod.__name__.startswith(("dpnp", "numpy")):
            return f"compiled code cannot use {owner.pymod.__name__}.{value.attr}"
        if isinstance(owner, USMArrayType):
            return f"in compiled code a USM array has no '{value.attr}'"
    if "No implementation" not in str(error.msg).partition("\n")[0]:  # it may be a tuple
        return None
    function = _callee(value, type_of)
    if function in CONSTRUCTORS.values():
        innermost = errors.TypingError(error.msg.rpartition("No implementation")[2])
        reason = reason_in(innermost) if "specific error" in innermost.msg else ""
        return f"dpnp.{function.__name__} cannot take these arguments{reason}"
    if not _reads_usm(statement, type_of):
        return None
    if function in _ADVICE or str(getattr(function, "__module__", "")).startswith("numpy"):
        return _cannot_give(function, _ADVICE.get(function, "write a prange loop"))
    if any(isinstance(type_of(name), types.Optional) for name in names_read(statement)):
        return "compiled code cannot do this with a USM array that may also be None"
    return f"compiled code cannot do this with a USM array{reason_in(error)}"


def _callee(value: Any, type_of: TypeOf) -> Any:
    callee = type_of(value.func.name) if operation_of(value) == "call" else None
    return callee.typing_key if isinstance(callee, types.Function) else None


def _reads_usm(statement: Any, type_of: TypeOf) -> bool:
    read = map(type_of, names_read(statement))
    plain = (type_.type if isinstance(type_, types.Optional) else type_ for type_ in read)
    return any(isinstance(type_, USMArrayType) for type_ in plain)


def _cannot_give(function: Any, advice: str) -> str:
    return f"compiled code cannot give {function.__name__}() a USM array; {advice}"
