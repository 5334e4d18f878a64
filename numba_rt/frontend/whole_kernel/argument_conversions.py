"""The call of a kernel from its entry point, which converts arguments to a declared signature."""

from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from ..integer_bounds import may_overflow, require_python_fit


def call_converted(
    context: Any,
    builder: Any,
    result: Any,
    given: Sequence[types.Type],
    values: Sequence,
    *,
    wraps: bool,
) -> Any:
    """Gives the call's status, which is an OverflowError if an integer does not fit its type.

    If it `wraps`, as in CUDA, such an integer keeps its low bits instead.
    """
    wanted = result.signature.args

    def converted(builder: Any, values: Sequence) -> list:
        return [context.cast(builder, *part) for part in zip(values, given, wanted, strict=True)]

    if wraps or not any(may_overflow(*pair) for pair in _leaves(given, wanted)):
        arguments = converted(builder, values)
        return context.call_internal_no_propagate(
            builder, result.fndesc, result.signature, arguments
        )[0]

    # Only a function of numba's convention can raise.
    convention = context.call_conv
    checked = ir.Function(
        builder.module, convention.get_function_type(types.none, given), "checked"
    )
    inner = ir.IRBuilder(checked.append_basic_block("entry"))
    arguments = convention.decode_arguments(inner, given, checked)
    for name, *argument in zip(result.fndesc.args, arguments, given, wanted, strict=True):
        _check(context, inner, name, *argument)
    context.call_internal(inner, result.fndesc, result.signature, converted(inner, arguments))
    convention.return_native_none(inner)
    return convention.call_function(builder, checked, types.none, given, values)[0]


def _leaves(given: Sequence[types.Type], wanted: Sequence[types.Type]) -> Iterator[tuple]:
    for pair in zip(given, wanted, strict=True):
        yield from _leaves(*pair) if isinstance(pair[1], types.BaseTuple) else [pair]


def _check(context: Any, builder: Any, name: str, value: Any, given: Any, wanted: Any) -> None:
    if not isinstance(wanted, types.BaseTuple):
        require_python_fit(context, builder, value, given, wanted, f" in the argument '{name}'")
        return
    for member in zip(cgutils.unpack_tuple(builder, value, len(given)), given, wanted, strict=True):
        _check(context, builder, name, *member)
