"""NumPy's OverflowError for a Python integer that its new type cannot hold."""

from typing import Any

from numba.core import cgutils, types


def may_overflow(given: types.Type, wanted: types.Type) -> bool:
    """Whether both are integers, and `wanted` lacks some of `given`'s values."""
    given = types.unliteral(given)
    are_integers = isinstance(given, types.Integer) and isinstance(wanted, types.Integer)
    return are_integers and (given.minval < wanted.minval or given.maxval > wanted.maxval)


def require_fit(
    context: Any, builder: Any, value: Any, given: types.Type, wanted: types.Type, where: str = ""
) -> None:
    """Raise if the value is an integer that `wanted` cannot hold. `where` ends the message."""
    if not may_overflow(given, wanted):
        return
    given = types.unliteral(given)
    compare = builder.icmp_signed if given.signed else builder.icmp_unsigned
    is_outside = builder.or_(
        compare("<", value, value.type(max(given.minval, wanted.minval))),
        compare(">", value, value.type(min(given.maxval, wanted.maxval))),
    )
    with cgutils.if_unlikely(builder, is_outside):
        message = f"an integer is out of bounds for {wanted}{where}"
        context.call_conv.return_user_exc(builder, OverflowError, (message,))


def require_python_fit(
    context: Any, builder: Any, value: Any, given: types.Type, wanted: types.Type, where: str = ""
) -> None:
    """`require_fit`, for a value that may be a Python integer. NumPy's own integers wrap.

    numba makes an int64 of a Python integer, and a uint64 only of one that is too large for that.
    """
    if types.unliteral(given) == types.int64:
        require_fit(context, builder, value, given, wanted, where)
    elif types.unliteral(given) == types.uint64 and may_overflow(given, wanted):
        with builder.if_then(cgutils.is_neg_int(builder, value)):
            require_fit(context, builder, value, given, wanted, where)
