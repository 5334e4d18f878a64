"""`cuda.local`: memory of one thread."""

from typing import Any

from numba.core import types
from numba.extending import intrinsic

from ..frontend.builtins.private_arrays import declare_private, declared_array_type, extents_of
from .device_names import device_only


@intrinsic(prefer_literal=True)
def _array(typing_context: Any, shape: Any, dtype: Any, alignment: Any = None) -> Any:
    result, shape_type = declared_array_type(shape, dtype)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return declare_private(context, builder, result, extents_of(builder, args[0]))

    return result(shape_type, dtype, alignment or types.none), lower


@device_only(_array)
def array(shape: Any, dtype: Any, alignment: int | None = None) -> Any:
    """An array of a constant shape, whose elements are not set."""
