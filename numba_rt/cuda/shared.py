"""`cuda.shared`: memory that the threads of a block have in common."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic

from ..frontend.builtins.local_arrays import declare_local, dynamic_local
from ..frontend.builtins.private_arrays import declared_array_type, extents_of
from .device_names import device_only


@intrinsic(prefer_literal=True)
def _array(typing_context: Any, shape: Any, dtype: Any, alignment: Any = None) -> Any:
    result, shape_type = declared_array_type(shape, dtype)
    only = shape[0] if isinstance(shape, types.BaseTuple) and len(shape) == 1 else shape
    is_dynamic = getattr(only, "literal_value", None) == 0

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if is_dynamic:
            return dynamic_local(context, builder, result)
        return declare_local(context, builder, result, extents_of(builder, args[0]), is_static=True)

    # numba keeps one lowering for each signature, so the two kinds must not share theirs.
    return result(shape if is_dynamic else shape_type, dtype, alignment or types.none), lower


@device_only(_array)
def array(shape: Any, dtype: Any, alignment: int | None = None) -> Any:
    """An array of a constant shape, whose elements are not set.

    With the shape 0 it is a vector over all of the launch's dynamic shared memory.
    """
