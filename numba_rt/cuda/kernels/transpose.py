"""The transpose of a matrix, as a copy."""

from typing import Any

from ..array_creation import device_array
from ..cudadrv.devicearray import view_or_copy


def transpose(a: Any, b: Any = None) -> Any:
    """Write the transpose of `a` to `b`, or to a new device array, and return that."""
    source = view_or_copy(a)
    if source.ndim != 2:
        raise ValueError(f"transpose takes a matrix, not an array of shape {source.shape}")
    if b is None:
        b = device_array(source.T.shape, source.dtype, stream=getattr(a, "stream", 0))
    target = view_or_copy(b)
    if target.shape != source.T.shape:
        raise ValueError(f"the transpose of {source.shape} does not fit the shape {target.shape}")
    target[...] = source.T
    return b
