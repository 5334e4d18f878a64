"""`np.array([... for k in range(n)])`, which numba turns into a new array and a loop of stores."""

from typing import Any

from numba.core import ir, types
from numba.core.errors import TypingError
from numba.np.unsafe.ndarray import empty_inferred

from ....types.elements import is_number
from ....types.weak_scalars import strengthened
from ...shapes import given_extents
from ...statements import all_statements
from ...target.overrides import override
from .code import ZERO, Code


@override(empty_inferred, on=(types.Any,))
def _new_array(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """numba takes the dtype from the first type that it finds for an element, which may change."""
    code, dtype = Code(context, builder), signature.return_type.dtype
    name = builder.statement.target.name
    stores = (s for s in all_statements(builder.func_ir) if isinstance(s, ir.SetItem))
    stored = (context.fndesc.typemap[s.value.name] for s in stores if s.target.name == name)
    if not is_number(dtype) or {strengthened(types.unliteral(t)) for t in stored} != {dtype}:
        raise TypingError(
            "a comprehension must give one row of numbers of one type; give np.array a dtype=, or "
            "fill np.empty(shape) in loops"
        )
    extents = given_extents(context, builder, signature.args, args)
    return code.new_array(dtype, [code.greatest(extent, ZERO) for extent in extents])
