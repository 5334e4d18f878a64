"""Local and private memory, and the words for ordering accesses to memory."""

import enum
import math
import operator
import sys
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from ..base.dtypes import is_date, is_scalar, numpy_dtype
from ..base.hooks import Hook
from ..errors import ArgumentError, LaunchError


class FlagEnum(enum.IntEnum):
    """In a kernel, the members of a subclass are compile-time constants."""


class MemoryOrder(FlagEnum):
    RELAXED = 0
    ACQUIRE = 1
    CONSUME_UNSUPPORTED = 2
    RELEASE = 3
    ACQ_REL = 4
    SEQ_CST = 5


class MemoryScope(FlagEnum):
    WORK_ITEM = 0
    SUB_GROUP = 1
    WORK_GROUP = 2
    DEVICE = 3
    SYSTEM = 4


class AddressSpace(FlagEnum):
    PRIVATE = 0
    GLOBAL = 1
    CONSTANT = 2
    LOCAL = 3
    GENERIC = 4


def _numpy_dtype(dtype: Any) -> np.dtype:
    """Kernels also name a dtype by numba's type for it."""
    return numpy_dtype(str(dtype) if type(dtype).__module__.startswith("numba.") else dtype)


def unset_array(shape: Any, dtype: DTypeLike) -> np.ndarray:
    """All bits are set, so that the simulator shows a read of it as NaN or -1; a date is NaT."""
    array = np.empty(shape, dtype)
    array.reshape(-1).view(np.uint8)[:] = 1 if array.dtype == bool else 0xFF
    if is_date(array.dtype):
        array[...] = "NaT"
    return array


class LocalAccessor:
    """A kernel argument that gives each work-group a C-order array of its own.

    The array's elements are not set. It needs an `NdRange`.
    """

    __slots__ = ("_layout",)  # csrc/python/marshal.c reads it

    def __init__(self, shape: Any, dtype: Any) -> None:
        shape = shape.tolist() if hasattr(shape, "tolist") else shape
        try:
            extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
        except TypeError:
            raise ArgumentError(f"a LocalAccessor's shape is integers, not {shape!r}") from None
        if not extents or min(extents) < 1:
            raise ArgumentError(f"a LocalAccessor needs positive extents, not {extents}")
        item = _numpy_dtype(dtype).newbyteorder("=")
        if not is_scalar(item):
            raise ArgumentError(f"a LocalAccessor holds numbers, and cannot have the dtype {item}")
        if math.prod(extents) * item.itemsize > sys.maxsize:
            raise LaunchError(f"the size of a LocalAccessor of shape {extents} overflows")
        self._layout = np.broadcast_to(np.zeros((), item), extents)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._layout.shape

    @property
    def dtype(self) -> np.dtype:
        return self._layout.dtype

    def __getitem__(self, *args: object) -> NoReturn:
        raise NotImplementedError("a LocalAccessor has elements only inside a kernel")

    __setitem__ = __getitem__

    def __repr__(self) -> str:
        return f"LocalAccessor({self.shape}, {self.dtype.name!r})"


class LocalArray:
    """An array that a work-group shares, made inside a kernel. Its shape is a constant.

    Its elements are not set. Each place in the source has one array, which a loop reuses, and a
    helper has one for each place that calls it. It needs an `NdRange`.
    """

    def __new__(cls, shape: Any, dtype: Any) -> Any:
        return group_array(shape, _numpy_dtype(dtype))


@Hook
def group_array(shape: Any, dtype: np.dtype) -> np.ndarray:
    """The simulator's array for the place that is calling `LocalArray`."""
    raise NotImplementedError


class PrivateArray:
    """An array of one work-item, made inside a kernel. Its shape is a compile-time constant.

    As with an array in C, each place in the source has one array, which a loop reuses. A helper
    has one for each place that calls it.
    """

    def __new__(cls, shape: Any, dtype: Any, fill_zeros: bool = False) -> Any:
        dtype = _numpy_dtype(dtype)
        return np.zeros(shape, dtype) if fill_zeros else unset_array(shape, dtype)
