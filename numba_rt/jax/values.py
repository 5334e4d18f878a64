"""An operation's arguments, with a placeholder for each value that lives in a buffer of XLA's."""

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ..errors import ArgumentError
from ..runtime.creation import dtype_problem
from ..types.classes import is_dataclass

MAKE_IT_STATIC = "pass a Python value, which jax.jit leaves alone if static_argnums names it"


@dataclasses.dataclass(frozen=True, eq=False)
class Buffer:
    """An operand or a result of a call."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    is_number: bool = False
    """Whether the kernel gets its one element, and not an array."""
    is_weak: bool = False
    """Whether JAX made it of a Python number. The kernel then gets one."""

    @property
    def is_float(self) -> bool:
        return jnp.issubdtype(self.dtype, jnp.inexact)

    def gradient(self) -> "Buffer":
        return Buffer(self.name, self.shape, self.dtype)

    def stand_in(self) -> Any:
        """An argument for which a kernel is compiled as for this."""
        if not self.is_number:
            return np.empty((1,) * len(self.shape), self.dtype)
        one = np.ones((), self.dtype)
        return one.item() if self.is_weak and self.dtype.kind in "ifc" else one[()]


def buffer_of(kernel: str, name: str, shape: tuple, dtype: Any) -> Buffer:
    if jnp.issubdtype(dtype, jax.dtypes.prng_key):
        raise ArgumentError(f"{kernel}: '{name}' is a random key: pass jax.random.key_data(key)")
    if problem := dtype_problem(np.dtype(dtype)):
        raise ArgumentError(f"{kernel}: '{name}' has {problem}")
    if any(map(jax.export.is_symbolic_dim, shape)):
        raise ArgumentError(f"{kernel}: the shape of '{name}' must be known, but is {shape}")
    try:
        extents = tuple(map(int, shape))
    except jax.errors.JAXTypeError:
        raise ArgumentError(
            f"{kernel}: the shape of '{name}' depends on a traced value: {MAKE_IT_STATIC}"
        ) from None
    return Buffer(name, extents, np.dtype(dtype))


def as_jax(value: Any) -> Any:
    """Another library's array gets the dtype that `jax.jit` would give it. The rest stay."""
    if isinstance(value, jax.Array) or not hasattr(value, "__dlpack__"):
        return value
    if isinstance(value, np.ma.MaskedArray):
        raise ArgumentError("a kernel cannot see a masked array's mask: pass its .data and .mask")
    return jnp.asarray(value)


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """With `change` applied to it, or to the members of a tuple or a dataclass, in their order."""
    if isinstance(value, tuple):
        members = [mapped(change, member) for member in value]
        if all(new is old for new, old in zip(members, value, strict=True)):
            return value
        return tuple.__new__(type(value), members)
    if not is_dataclass(type(value)):
        return change(value)
    result = copy.copy(value)
    for field in dataclasses.fields(value):
        object.__setattr__(result, field.name, mapped(change, getattr(value, field.name)))
    return result
