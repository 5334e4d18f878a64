"""dpnp, as the library that computes NumPy's functions in SYCL memory."""

import contextlib
import dataclasses
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ....backend_api.interop import ArrayClass, ForeignArray, Native
from ....backend_api.library import Declined
from ....base.late_imports import late_import
from ....base.locks import process_lock
from ..dpctl_module import dpctl
from .arrays import array_of_class
from .dpnp_corrections import check_dtype, corrected, safe_operands

_MODULES = ("numpy", "numpy.linalg", "numpy.fft")
# dpctl deadlocks if two threads use a queue's list of events for the first time.
_lock = process_lock()


def library_for(queue: Native) -> "DpnpLibrary":
    return _library(queue.sycl_context, queue.sycl_device)


@functools.cache
def _library(context: Native, device: Native) -> "DpnpLibrary":
    try:
        dpnp = late_import("dpnp")
    except ImportError:
        raise Declined("that needs dpnp: pip install 'numba-rt[dpnp]'") from None
    return DpnpLibrary(dpnp, dpctl().SyclQueue(context, device))


class DpnpLibrary:
    """It has a queue of its own, since dpctl never drops one that dpnp has used."""

    def __init__(self, dpnp: Any, queue: Native) -> None:
        self._dpnp, self._queue = dpnp, queue

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        with _lock:
            try:
                yield
            except dpctl().memory.USMAllocationError as error:
                raise MemoryError(f"dpnp is out of memory: {error}") from None
            finally:
                self._queue.wait()

    def view(self, part: ForeignArray, owner: Any) -> Any:
        check_dtype(part.dtype)
        start, end = byte_bounds(owner._layout)
        size = end - start if all(part.shape) else 0
        on_our_queue = dataclasses.replace(part, queue=self._queue)
        return array_of_class(ArrayClass.DPNP, on_our_queue, start, size, owner)

    def call(self, function: Callable, args: tuple, options: dict[str, Any]) -> Any:
        check_dtype(np.dtype(options.get("dtype")))
        try:
            theirs = corrected(self._dpnp, function, args) or self._counterpart(function)
            return theirs(*safe_operands(self._dpnp, function, args), **options)
        except self._dpnp.linalg.LinAlgError as error:
            raise np.linalg.LinAlgError(str(error)) from None
        except NotImplementedError as error:
            raise Declined(f"dpnp says: {error}") from None

    def _counterpart(self, function: Callable) -> Callable:
        if function in (operator.getitem, operator.setitem):
            return function
        module = getattr(function, "__module__", "numpy")  # ufuncs have none before NumPy 2.2
        path = f"{module}.{function.__name__}".split(".")[1:]
        found = module in _MODULES and functools.reduce(
            lambda within, name: getattr(within, name, None), path, self._dpnp
        )
        if not found:
            raise Declined("dpnp does not have it. Give NumPy a copy, made by to_numpy()")
        return found

    def describe(self, value: Any) -> ForeignArray | None:
        if not isinstance(value, self._dpnp.ndarray):
            return None
        array = value.get_array()
        strides = tuple(stride * array.itemsize for stride in array.strides)
        layout = array._pointer, array.shape, np.dtype(array.dtype.name), strides
        return ForeignArray(self._queue, array.usm_type, *layout, not array.flags.writable)
