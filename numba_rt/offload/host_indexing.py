"""Checks of the indices of NumPy arrays in the part of a dpjit function that stays on the host.

numba checks index arrays itself. Its error for an integer would name neither that nor the array.
"""

import operator
from collections.abc import Callable
from typing import Any

from numba.core import lowering, types
from numba.np.arrayobj import make_array_flat_cls

from ..frontend.builtins.array_names import indexed_name
from ..ir.source_lines import SourceLocation
from ..njit.index_checks import check_index, check_integer


class NamingLower(lowering.Lower):
    """Notes which statement is being lowered, for the message of a failed check."""

    def lower_inst(self, inst: Any) -> None:
        self.builder.statement, self.builder.func_ir = inst, self.func_ir
        super().lower_inst(inst)


def is_indexing(function: object, signature: Any) -> bool:
    if function not in (operator.getitem, operator.setitem):
        return False
    target, index = signature.args[:2]
    is_flat = isinstance(target, types.NumpyFlatType) and isinstance(index, types.Integer)
    return is_flat or isinstance(target, types.Array)


def checking_first(context: Any, signature: Any, access: Callable) -> Callable:
    """`access` is numba's lowering of that signature."""
    target, index = signature.args[:2]

    def lower(builder: Any, args: Any, loc: Any = None) -> Any:
        where = _where(builder)
        if isinstance(target, types.Array):
            check_index(context, builder, target, args[0], index, args[1], where)
        else:
            array = make_array_flat_cls(target)(context, builder, args[0]).array
            size = context.make_helper(builder, target.array_type, array).nitems
            check_integer(context, builder, index, args[1], size, 0, where)
        return access(builder, args, loc)

    return lower


def _where(builder: Any) -> str:
    if (statement := getattr(builder, "statement", None)) is None:
        return ""
    name = indexed_name(builder.func_ir, statement)
    location = SourceLocation.of(builder.func_ir.func_id.func, statement.loc)
    return f" of '{name}'" * bool(name) + f"\n{location}"
