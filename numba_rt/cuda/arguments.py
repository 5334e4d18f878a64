"""A launch's arguments as CUDA programs give them, in the forms that a kernel takes."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import typeof
from numba.core import types

from .. import _core
from ..frontend.target.device_function import device_clone_of
from ..frontend.target.overrides import lowering_registry
from ..runtime.array import USMArray
from ..runtime.copying import to_device
from ..runtime.creation import StandIn, dtype_problem, view_of
from ..runtime.param import Param
from ..runtime.queue import Queue, numpy_queue
from ..types.constants import ConstType
from .args import ArgHint
from .cudadrv.devicearray import DeviceNDArray, DeviceRecord, auto_device
from .dialect import CudaFunction

PLAIN = frozenset([int, float, bool, complex, type(None), DeviceNDArray]) | frozenset(
    np.dtype(code).type for code in "?bBhHiIlLqQefdFD"
)
"""The classes whose instances need no `Staging`, on any device."""


class RecordReference(NamedTuple):
    """CUDA passes a record by its address, so that a kernel can write to it."""

    array: Any
    """Of rank 0."""


def dereferenced(type_: types.Type) -> types.Type:
    """The type of an argument inside the kernel, where a `RecordReference` is its record."""
    if not isinstance(type_, types.BaseTuple):
        return type_
    class_ = getattr(type_, "instance_class", None)
    if class_ is RecordReference:
        return type_[0].dtype
    return types.BaseTuple.from_types(list(map(dereferenced, type_)), class_)


@lowering_registry.lower_cast(types.NamedUniTuple, types.Record)
def _record_of(context: Any, builder: Any, given: Any, record: types.Record, value: Any) -> Any:
    array = context.make_array(given.dtype)(context, builder, builder.extract_value(value, 0))
    return builder.bitcast(array.data, context.get_value_type(record))


class Staging:
    """The arguments of one launch on a queue. The host's arrays are copied if it is elsewhere."""

    def __init__(self, queue: Queue, stream: Any, extensions: Sequence = ()) -> None:
        self._queue, self._stream, self._extensions = queue, stream, extensions
        self._afterwards: list[Callable[[], object]] = []
        self._copies: dict[int, tuple[object, USMArray]] = {}

    def argument(self, value: Any) -> Any:
        if self._extensions:
            type_ = typeof(value)
            for extension in reversed(self._extensions):
                type_, value = extension.prepare_args(
                    type_, value, stream=self._stream, retr=self._afterwards
                )
        return self._plain(value)

    def finish(self) -> None:
        """Copy back."""
        for action in self._afterwards:
            action()

    def _plain(self, value: Any) -> Any:
        if type(value) in PLAIN or isinstance(value, Param):
            return value
        if isinstance(value, ArgHint):
            return self._plain(value.to_device(self._afterwards, self._stream))
        if isinstance(value, tuple):
            members = map(self._plain, value)
            return tuple.__new__(type(value) if hasattr(value, "_fields") else tuple, members)
        if isinstance(value, enum.Enum):
            return ConstType(value)
        if isinstance(type_ := getattr(value, "_numba_type_", None), types.Dispatcher):
            return ConstType(device_clone_of(type_.dispatcher, CudaFunction))
        if isinstance(value, DeviceRecord):
            return RecordReference(value)
        if isinstance(value, np.void) and value.dtype.names:
            return RecordReference(self._placed(np.asarray(value)))
        if not isinstance(value, StandIn) and hasattr(value, "__cuda_array_interface__"):
            return auto_device(value)[0]
        return self._placed(value)

    def _placed(self, value: Any) -> Any:
        """What is no array, or one that cannot be passed, is left for the kernel to refuse."""
        if isinstance(value, np.ndarray) and not isinstance(value, StandIn):
            is_refused = dtype_problem(value.dtype) or isinstance(value, np.ma.MaskedArray)
            if is_refused or self._queue is numpy_queue():
                return value
        if (array := view_of(value)) is None:
            return value
        if array.queue._place == self._queue._place:
            return array
        if id(value) not in self._copies:  # so that an array which is passed twice is still one
            copy = to_device(array, queue=self._queue)
            self._copies[id(value)] = value, copy
            if array.flags.writeable:
                self._afterwards.append(lambda: _core.copy(array, copy, (), True))
        return self._copies[id(value)][1]
