"""Type inference for a function whose arrays take their dtypes from its numbers.

After `t = 0`, a loop may make `t` a float. numba meets the integer first, and cannot take back the
dtype that it gave `row * t`. So the numbers are settled in a first run, and the arrays in a second.
"""

from collections.abc import Callable
from typing import Any

from numba.core import types, typing
from numba.core.errors import TypingError

from ..python_rules.integer_typing import standing_in
from ..statements import assignments, names_read, operation_of
from .vector_sums import start_sums_with_arrays

_MAX_CHANGES = 1000  # two variables may swap arrays for ever


def _holds_array(type_: types.Type) -> bool:
    if isinstance(type_, types.BaseTuple):
        return any(map(_holds_array, type_))
    return isinstance(type_, types.Array)


class _Watching:
    """Stands in for the typing context, and notes arrays that have no common type with a value."""

    def __init__(self, context: Any, *, is_lenient: bool) -> None:
        self._context, self._is_lenient = context, is_lenient
        self._changes = 0
        self.conflicts: list[tuple[types.Type, types.Type]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    unify_types = typing.BaseContext.unify_types

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        common = self._context.unify_pairs(first, second)
        if common is not None:
            return common
        if _holds_array(first) or _holds_array(second):
            self.conflicts.append((first, second))
        self._changes += 1  # an array's methods and iterators change with it
        may_change = self._is_lenient and self.conflicts and self._changes < _MAX_CHANGES
        return second if may_change else None


def infer_with_arrays(state: Any, infer: Callable[[], object]) -> None:
    """`infer` sets the `typemap` and `calltypes` of `state`, by `UserTyping`."""
    declared, return_type = state.locals, state.return_type

    def run(*, is_lenient: bool) -> bool:
        watching, state.return_type = _Watching(state.typingctx, is_lenient=is_lenient), return_type
        try:
            with standing_in(state, watching):
                infer()
        except TypingError as error:
            if not watching.conflicts or not (is_lenient or "unify" in str(error)):
                raise
            raise TypingError(_explained(*watching.conflicts[0]), error.loc) from None
        return bool(watching.conflicts)

    has_conflicts = run(is_lenient=True)
    adjust = state.typingctx.adjust_function
    while (has_conflicts and start_sums_with_arrays(state)) or adjust(state):
        has_conflicts = run(is_lenient=True)
    if has_conflicts:
        merged = (
            s.target.name
            for s in assignments(state.func_ir)
            if operation_of(s.value) == "phi"
            if not any(_holds_array(state.typemap[name]) for name in names_read(s))
        )
        numbers = {n: t for n in merged if isinstance(t := state.typemap[n], types.Number)}
        state.locals = numbers | declared
        run(is_lenient=False)
        state.locals = declared


def _explained(first: types.Type, second: types.Type) -> str:
    def shown(type_: types.Type) -> str:
        if isinstance(type_, types.Array):
            return f"a {type_.ndim}-D array of {type_.dtype}"
        return "a number" if isinstance(type_, types.Number) else str(type_)

    advice = "give both one rank and dtype, with dtype= or astype"
    if not (_holds_array(first) and _holds_array(second)):
        advice = "make both arrays, as np.zeros(3) is"
    return f"a variable or a result is now {shown(first)} and now {shown(second)}; {advice}"
