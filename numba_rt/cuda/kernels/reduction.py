"""`cuda.reduce`, over `numba_rt.reduce`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ...algorithms.primitives.combining import reduce
from ..cudadrv.devicearray import view_or_copy
from ..cudadrv.streams import checked_stream
from ..decorators import jit
from ..dispatcher import CUDADispatcher
from ..operands import queue_for, reached


class Reduce:
    """A decorator, which makes a function of two elements into one that reduces an array."""

    def __init__(self, functor: Callable) -> None:
        if not callable(functor):
            raise TypeError(f"reduce takes a function of two elements, not {functor!r}")
        functools.update_wrapper(self, functor, updated=())
        compiled = functor if isinstance(functor, CUDADispatcher) else jit(functor, device=True)
        self._function = compiled._function

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0
    ) -> Any:
        """`init` and the first `size` elements of a 1-D array, or all, combined.

        With `res`, a device array, the result goes to its first element and None is returned.
        """
        checked_stream(stream)
        array = view_or_copy(arr)
        if array.ndim != 1:
            raise TypeError("only support 1D array")
        array = reached(array[:size], queue_for([array]))
        total = np.array(init).astype(array.dtype)[()]
        if array.size:
            total = reduce(array, self._function, init=total)
        if res is None:
            return total
        res[:1] = total
        return None
