"""An index's wraparound and its check become a builtin, which is resolved for the whole kernel."""

from typing import Any

from numba.core import types

from ...ir import builtins
from ...ir.builtins import IndexFlags
from ...ir.fault_table import Raised
from ..diagnostics import location_number
from ..target.code_library import NEEDS_LINE, mark
from ..target.device_function import own_boundscheck
from ..target.fault_codes import code_of_raising
from .array_names import indexed_name
from .support import I32, I64, call_builtin


def _checking_flags(context: Any, builder: Any) -> int:
    """Our own device functions keep within their arrays. A library's serve every caller."""
    if context.fndesc and context.fndesc.modname.startswith(f"{__package__}."):
        return 0
    option = own_boundscheck() if getattr(builder, "user_location", None) else None
    return {None: IndexFlags.CHECKED, True: IndexFlags.ALWAYS_CHECKED, False: 0}[option]


def checked_offset(
    context: Any,
    builder: Any,
    type_: Any,
    index: Any,
    extent: Any,
    axis: int,
    is_named: bool = True,
) -> Any:
    """An integer index as an offset from the start of an axis.

    If it `is_named`, a failure names the array that the present statement indexes.
    """
    index = context.cast(builder, index, type_, types.int64)
    raised = Raised.of_index(_array_name(builder) * is_named, axis, is_signed=type_.signed)
    return _call_index(context, builder, index, extent, raised, IndexFlags.WRAPS * type_.signed)


def check_byte(context: Any, builder: Any, offset: Any, size: Any) -> None:
    """For an offset into the bytes of an array. A negative one is out of bounds."""
    name = _array_name(builder)
    raised = Raised.of_index(name and f"{name}.view(np.uint8)", 0, is_signed=True)
    _call_index(context, builder, offset, size, raised, 0)


def _array_name(builder: Any) -> str:
    is_users = getattr(builder, "user_location", None)
    return indexed_name(builder.func_ir, builder.statement) if is_users else ""


def _call_index(
    context: Any, builder: Any, index: Any, extent: Any, raised: Raised, flags: int
) -> Any:
    location = getattr(builder, "user_location", None)
    checking, code = _checking_flags(context, builder), 0
    if checking:
        code = code_of_raising(builder, raised)
        if not location:
            mark(builder.module, NEEDS_LINE, 0)
    operands = index, extent, I64(location_number(location)), I32(code), I32(int(checking | flags))
    return call_builtin(builder, builtins.INDEX, I64, *operands)
