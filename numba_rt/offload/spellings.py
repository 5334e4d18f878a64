"""`reversed` and `np.s_` in a dpjit function's host code. numba has no types for them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.errors import TypingError
from numba.extending import overload

from ..frontend.statements import Statements, assignments, drop_unread, operation_of, value_of
from ..types.arrays import is_array


def backwards(items: Any) -> Iterable:
    return reversed(items)


def _of_range(items: Any) -> range:
    start, step = np.int64(items.start), np.int64(items.step)
    return range(start + (np.int64(len(items)) - 1) * step, start - step, -step)


def _of_sliceable(items: Any) -> Iterable:
    return items[::-1]


def _of_list(items: Any) -> Iterator:
    """It sees what the loop does to the list, as Python's does."""
    position = len(items) - 1
    while 0 <= position < len(items):
        yield items[position]
        position -= 1


@overload(backwards, strict=False)
def _backwards(items: types.Type) -> Callable:
    if isinstance(items, types.RangeType):
        return _of_range
    if is_array(items) or isinstance(items, types.UniTuple):
        return _of_sliceable
    if isinstance(items, types.List | types.ListType):
        return _of_list
    raise TypingError(f"reversed takes a range, an array, a list or a uniform tuple, not {items}")


def respell(function: Any) -> None:
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            value: Any = getattr(statement, "value", None)
            match operation_of(value):
                case "call" if value_of(function, value.func) is reversed:
                    # Here, since numba cannot return a range's iterator.
                    statement.value = ir.Expr.getiter(new.assign(value), new.location)
                case "getitem" | "static_getitem" if value_of(function, value.value) is np.s_:
                    statement.value = value.index if value.op == "getitem" else value.index_var
            new.append(statement)
        block.body = list(new)
    for statement in assignments(function):
        if isinstance(statement.value, ir.Global) and statement.value.value is reversed:
            statement.value = ir.Global("reversed", backwards, statement.loc)
    drop_unread(function, lambda statement: value_of(function, statement.target) is np.s_)
