"""NumPy arrays that describe memory without touching it.

NumPy then does the arithmetic of slicing, transposing and reshaping for us.
"""

import operator
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np


class Layout(np.ndarray):
    """An address, a shape, strides and a dtype. Its elements may be unreadable."""

    def __repr__(self) -> str:  # debuggers and tracebacks print local variables
        return f"Layout(shape={self.shape}, strides={self.strides}, dtype={self.dtype})"

    __str__ = __repr__


def numpy_view(
    address: int,
    shape: Sequence[int],
    dtype: np.dtype,
    strides: Sequence[int] | None,
    *,
    readonly: bool = False,
    owner: object = None,
) -> np.ndarray:
    """An array over the memory at `address`, which keeps `owner` alive."""
    interface = {
        "version": 3,
        "data": (address, readonly),
        "shape": tuple(shape),
        "typestr": f"V{dtype.itemsize}",
        "strides": None if strides is None else tuple(strides),
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner)).view(dtype)


def address_of(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


def order_of(array: np.ndarray) -> str:
    """ "F" for an array that is contiguous in Fortran order only, else "C"."""
    return "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"


def has_ellipsis(key: Any) -> bool:
    return key is Ellipsis or (isinstance(key, tuple) and any(part is Ellipsis for part in key))


def basic_index(key: Any) -> tuple | None:
    """`key` in a form with which NumPy gives a view and reads no element, if it has one."""
    parts = []
    for part in key if isinstance(key, tuple) else (key,):
        if isinstance(part, int | np.integer) and not isinstance(part, bool):
            parts.append(operator.index(part))
        elif part is None or part is Ellipsis or isinstance(part, slice):
            parts.append(part)  # type: ignore[arg-type]
        else:
            return None
    return tuple(parts) if has_ellipsis(key) else (*parts, Ellipsis)
