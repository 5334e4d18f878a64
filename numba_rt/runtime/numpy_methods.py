"""NumPy's operators, methods and protocols for a USMArray. Each is a call of `call_numpy`."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..base.hooks import Hook
from .flat_iterator import FlatIterator


@Hook
def call_numpy(function: Callable, /, *args: Any, **kwargs: Any) -> Any:
    """NumPy's `function` of USMArrays, on their device. `numba_rt.computing` implements it.

    `function` may also be a ufunc's method, `operator.getitem` or `operator.setitem`. The work
    follows the arrays' pending commands, and has finished on return. Arrays in the result are
    USMArrays on the first operand's queue, and NumPy's scalars are 0-d ones.
    """
    raise NotImplementedError


def _method(function: Callable) -> Callable[..., Any]:
    def method(self: object, /, *args: Any, **kwargs: Any) -> Any:
        return call_numpy(function, self, *args, **kwargs)

    method.__name__ = function.__name__
    method.__doc__ = f"As `numpy.ndarray.{function.__name__}`."
    return method


def _in_place(function: Callable) -> Callable[..., None]:
    def method(self: Any, /, *args: Any, **kwargs: Any) -> None:
        self[...] = call_numpy(function, self, *args, **kwargs)

    method.__name__ = function.__name__
    method.__doc__ = f"As `numpy.ndarray.{function.__name__}`, in place."
    return method


def _part(function: Callable) -> Any:
    def assign(self: object, value: object) -> None:
        call_numpy(function, self)[...] = value

    return property(_method(function), assign)


class NumPyMethods(NDArrayOperatorsMixin):
    """A base class of USMArray."""

    __slots__ = ()
    _is_scalar = False
    """Whether NumPy would have given a scalar in this 0-d array's place."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
        out = kwargs.get("out", ())
        if _has_other_override(map(type, (*inputs, *out)), "__array_ufunc__"):
            return NotImplemented
        if self._is_scalar and len(out) == 1 and out[0] is inputs[0] is self:
            del kwargs["out"]  # `total = x[0]; total += 1` leaves x alone
        function = ufunc if method == "__call__" else getattr(ufunc, method)
        return call_numpy(function, *inputs, **kwargs)

    def __array_function__(
        self, function: Callable, types: Iterable[type], args: Any, kwargs: Any
    ) -> Any:
        if _has_other_override(types, "__array_function__"):
            return NotImplemented
        # NumPy has taken `like=self` out of the arguments.
        return call_numpy(function, *args, **kwargs, like=self)

    all = _method(np.all)
    any = _method(np.any)
    argmax = _method(np.argmax)
    argmin = _method(np.argmin)
    argpartition = _method(np.argpartition)
    argsort = _method(np.argsort)
    astype = _method(np.ndarray.astype)
    choose = _method(np.choose)
    clip = _method(np.clip)
    conj = conjugate = _method(np.ndarray.conjugate)
    copy = _method(np.ndarray.copy)
    cumprod = _method(np.cumprod)
    cumsum = _method(np.cumsum)
    diagonal = _method(np.diagonal)
    dot = _method(np.dot)
    flatten = _method(np.ndarray.flatten)
    max = _method(np.max)
    mean = _method(np.mean)
    min = _method(np.min)
    nonzero = _method(np.nonzero)
    partition = _in_place(np.partition)
    prod = _method(np.prod)
    put = _method(np.put)
    ravel = _method(np.ravel)
    repeat = _method(np.repeat)
    round = _method(np.round)
    searchsorted = _method(np.searchsorted)
    sort = _in_place(np.sort)
    squeeze = _method(np.squeeze)
    std = _method(np.std)
    sum = _method(np.sum)
    swapaxes = _method(np.swapaxes)
    take = _method(np.take)
    trace = _method(np.trace)
    transpose = _method(np.ndarray.transpose)
    var = _method(np.var)
    view = _method(np.ndarray.view)

    real, imag, mT = _part(np.real), _part(np.imag), property(_method(np.matrix_transpose))

    @property
    def flat(self) -> FlatIterator:
        """As `numpy.ndarray.flat`."""
        return FlatIterator(self)

    @flat.setter
    def flat(self, value: object) -> None:
        self.flat[:] = value

    def reshape(self, *shape: Any, order: Any = "C", copy: bool | None = None) -> Any:
        """A view with another shape, or a copy where no view has it."""
        extents = shape[0] if len(shape) == 1 else shape
        return call_numpy(np.reshape, self, extents, order, copy=copy)

    def compress(self, condition: object, axis: int | None = None, out: object = None) -> Any:
        """As `numpy.ndarray.compress`."""
        return call_numpy(np.compress, condition, self, axis, out)

    def __contains__(self, value: object) -> bool:
        return bool(operator.eq(self, value).any())


def _has_other_override(types: Iterable[type], protocol: str) -> bool:
    """Such as pandas's or xarray's, which then has its turn."""
    known = None, getattr(np.ndarray, protocol), getattr(NumPyMethods, protocol)
    return any(getattr(type_, protocol, None) not in known for type_ in types)
