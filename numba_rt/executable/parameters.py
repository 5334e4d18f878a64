"""The values that can change between an Executable's runs, and what refers to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base.dtypes import is_half, kind_of
from ..errors import ArgumentError, LaunchError
from ..runtime.array import USMArray
from ..runtime.creation import view_of
from ..runtime.layout import Layout, address_of, numpy_view
from ..runtime.param import Param, reject_merge_buffer

# A number is held as a NumPy scalar.
Value = USMArray | np.generic


@dataclass(frozen=True)
class Window:
    """A view, relative to the first element of another array."""

    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, view: USMArray, origin: int) -> "Window":
        return cls(address_of(view._layout) - origin, view.shape, view.strides, view.dtype)

    def bounds(self) -> tuple[int, int]:
        """Its first byte and the one behind its last, if it is not empty."""
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        start = self.offset + sum(min(reach, 0) for reach in reaches)
        return start, start + sum(map(abs, reaches)) + self.dtype.itemsize

    def over(self, array: USMArray) -> USMArray:
        start, readonly = address_of(array._layout) + self.offset, not array._layout.flags.writeable
        layout = numpy_view(start, self.shape, self.dtype, self.strides, readonly=readonly)
        return array._view(layout.view(Layout))


@dataclass(frozen=True)
class Reference:
    """What stands in a step for a parameter."""

    name: str
    window: Window | None = None
    """For a view of an array."""
    part: int = 0
    """1 for the imaginary part of a number."""


def has_same_layout(a: USMArray, b: USMArray) -> bool:
    """An axis of one element has no stride to speak of."""
    axes = zip(a.shape, a.strides, b.strides, strict=False)
    return a.shape == b.shape and all(x == y or extent < 2 for extent, x, y in axes)


def is_typed(array: USMArray) -> bool:
    """Of an array that compiled code has only made and filled, just an item's size is known."""
    return kind_of(array.dtype) != "V" or bool(array.dtype.names)


def may_overlap(a: USMArray, b: USMArray) -> bool:
    return np.may_share_memory(a._layout, b._layout)


def param_of(array: USMArray) -> Param | None:
    """The one that it is, or is a view of."""
    owner = array._owner
    while isinstance(owner, USMArray):
        owner = owner._owner
    return owner if isinstance(owner, Param) else None


def root_owner(array: USMArray) -> object:
    """The object whose memory it views, or None for an allocation of ours."""
    owner = array._owner
    while isinstance(owner, USMArray | Param):
        owner = owner._array if isinstance(owner, Param) else owner._owner
    return owner


def outline_of(array: USMArray) -> USMArray:
    """It has the same address and layout, and does not keep the memory alive."""
    layout = numpy_view(address_of(array._layout), array.shape, array.dtype, array.strides)
    return USMArray._borrowing(None, layout, array.queue, array.usm_type)


def converted(name: str, given: object, current: Value) -> Value:
    """`given` as the new value of a parameter."""
    reject_merge_buffer(name, given)
    given = given.value if isinstance(given, Param) else given
    if isinstance(current, np.generic):
        return _converted_number(name, given, current.dtype)
    try:
        array = view_of(given)
    except LaunchError as error:
        raise ArgumentError(f"parameter '{name}' cannot be passed: {error}") from None
    if array is None or (array.dtype, array.ndim) != (current.dtype, current.ndim):
        got = type(given).__name__ if array is None else f"{array.ndim}-D {array.dtype} array"
        raise ArgumentError(
            f"parameter '{name}' takes a {current.ndim}-D {current.dtype} array, but got a {got}"
        )
    return array


def _converted_number(name: str, given: Any, dtype: np.dtype) -> np.generic:
    """A number may widen in kind, from bool to integer, float and complex, but must fit."""
    if type(given) is dtype.type:
        if not np.can_cast(given.dtype, dtype):  # a date of a finer unit
            raise ArgumentError(f"parameter '{name}' takes a {dtype}, but got a {given.dtype}")
        return given.astype(dtype)
    if isinstance(given, np.generic) and is_half(given.dtype):
        given = float(given)
    kinds = (
        (bool, np.bool_),
        (int, np.integer),
        (float, np.floating),
        (complex, np.complexfloating),
    )
    rank = next((i for i, classes in enumerate(kinds) if isinstance(given, classes)), len(kinds))
    if isinstance(given, np.timedelta64) or rank > "bifc".find(kind_of(dtype).replace("u", "i")):
        raise ArgumentError(f"parameter '{name}' takes a {dtype}, but got a {type(given).__name__}")
    try:
        with np.errstate(over="raise"):
            return dtype.type(int(given) if rank < 2 else given)
    except (OverflowError, FloatingPointError):
        raise ArgumentError(f"parameter '{name}' is a {dtype}, which cannot hold {given}") from None
