"""`cuda.const`: arrays that are part of a kernel."""

from typing import Any

from numba.core import types
from numba.core.errors import TypingError
from numba.extending import intrinsic

from .device_names import device_only


@intrinsic
def _array_like(typing_context: Any, ndarray: Any) -> Any:
    if not isinstance(ndarray, types.Array):
        raise TypingError("it takes a NumPy array that is a global or a closure variable")
    return ndarray(ndarray), lambda context, builder, signature, args: args[0]


@device_only(_array_like)
def array_like(ndarray: Any) -> Any:
    """A global NumPy array, as a read-only one. The kernel could as well use the global itself."""
