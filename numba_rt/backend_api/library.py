"""A library with NumPy's functions for a device's memory, as dpnp is for SYCL."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol

from .interop import ForeignArray


class Declined(Exception):
    """NumPy's answer cannot be had this way. The message is a clause that says why."""


class ArrayLibrary(Protocol):
    """The runtime has waited for its queues, so the library may use any queue of the context."""

    def in_use(self) -> AbstractContextManager[None]:
        """Surrounds the calls below. When it ends, their work must have finished."""

    def view(self, part: ForeignArray, owner: object) -> Any:
        """Its own array over memory that `owner` keeps. Strides are whole items, from 0 up."""

    def call(self, function: Callable, args: tuple, options: dict[str, Any]) -> Any:
        """What NumPy's `function` would give. It raises `Declined` before it writes anything.

        Optional arguments come by NumPy's names. A ufunc's operands have the dtypes of its loop,
        and its only option is an `out` of the result's dtype and shape. `operator.getitem` and
        `operator.setitem` index the leading axes, with a mask or with arrays that are in bounds.
        """

    def describe(self, value: object) -> ForeignArray | None:
        """None unless `value` is one of its arrays."""
