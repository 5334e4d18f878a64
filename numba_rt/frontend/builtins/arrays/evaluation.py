"""Lowers the call that `fusion` makes of an array expression."""

from typing import Any

from numba.core import types

from ...target.fusion import Term, evaluate
from ...target.overrides import override
from .code import Code
from .elements import Elements, View


@override(evaluate, on=(types.VarArg(types.Any),))
def _evaluate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    code, result = Code(context, builder), signature.return_type

    def built(term: Term | int) -> Any:
        if isinstance(term, int):
            return Elements.of(code, signature.args[term], args[term])
        plain = (args[position] for position in term.plain)
        return term.operation.build(code, *plain, *map(built, term.read))

    term = signature.args[-1].term
    value = built(term)
    if not term.operation.is_lazy:
        return value
    if not isinstance(result, types.Array):
        return code.cast(value.at([]), value.dtype, result)
    array = code.new_array(result.dtype, value.shape)
    value.copy_to(View.of(code, result, array))
    return array
