"""What `vectorize` and `guvectorize` share: a kernel with a thread for each place in the loop."""

import enum
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..runtime.array import USMArray, allocate
from ..runtime.layout import Layout, address_of, numpy_view
from ..runtime.queue import Queue
from .cudadrv.devicearray import DeviceNDArray, auto_device, is_cuda_ndarray, view_or_copy
from .decorators import jit
from .indices import grid
from .operands import is_reached, queue_for, reached


class Access(enum.Enum):
    """How thread `i` hands an operand to the user's function."""

    VALUE = "{}"
    ITEM = "{}[i]"
    SLICE = "{}[i : i + 1]"
    """A number as an array of one element."""


@dataclass
class Loop:
    """One of a ufunc's signatures."""

    function: Any
    inputs: tuple[np.dtype, ...]
    outputs: tuple[np.dtype, ...]
    accesses: tuple[Access, ...]
    """Of the inputs, and then of the outputs that are parameters too."""
    _kernels: dict[tuple[Access, ...], Any] = field(default_factory=dict)

    def kernel(self, accesses: tuple[Access, ...]) -> Any:
        if accesses not in self._kernels:
            names = [f"operand_{n}" for n in range(len(self.inputs) + len(self.outputs))]
            passed = (
                access.value.format(name) for access, name in zip(accesses, names, strict=False)
            )
            target = f"{names[-1]}[i] = " * (len(accesses) < len(names))
            scope = {"__name__": __name__, "grid": grid, "function": self.function}
            exec(
                f"def ufunc(count, {', '.join(names)}):\n"
                "    i = grid(1)\n"
                "    if i < count:\n"
                f"        {target}function({', '.join(passed)})\n",
                scope,
            )
            self._kernels[accesses] = jit(scope["ufunc"])
        return self._kernels[accesses]

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.inputs))})"


class Operand:
    """An argument of a ufunc, as it was given and as an array."""

    def __init__(self, given: Any) -> None:
        self.given, self.array = given, view_or_copy(given)
        self.is_on_device = is_on_device(given)
        self.is_number = isinstance(given, int | float | complex | np.number | np.bool_)

    def can_become(self, dtype: np.dtype) -> bool:
        """Whether this number keeps its value, apart from a float's rounding."""
        if dtype.kind in "fc":
            return np.can_cast(self.array.dtype, dtype, "same_kind")
        if dtype.kind not in "biu" or self.array.dtype.kind not in "biuf":
            return self.array.dtype == dtype
        with np.errstate(invalid="ignore"):
            return np.array(self.given).astype(dtype).item() == np.array(self.given).item()

    def as_dtype(self, dtype: np.dtype) -> USMArray:
        if self.array.dtype == dtype:
            return self.array
        return USMArray._of_numpy(self.array.to_numpy().astype(dtype))


def is_on_device(given: object) -> bool:
    is_ours = is_cuda_ndarray(given) or isinstance(given, USMArray)
    return is_ours or hasattr(given, "__cuda_array_interface__")


def loop_for(loops: Sequence[Loop], inputs: Sequence[Operand]) -> Loop | None:
    """The first for just these dtypes; else for these arrays, and numbers that convert."""

    def suits(operand: Operand, dtype: np.dtype, casting: Any) -> bool:
        given = operand.array.dtype
        converts = operand.is_number and np.can_cast(given, dtype, casting)
        return given == dtype or (converts and operand.can_become(dtype))

    for casting in ("no", "safe", "same_kind", "unsafe"):
        for loop in loops:
            if all(suits(*pair, casting) for pair in zip(inputs, loop.inputs, strict=True)):
                return loop
    return None


def _broadcast(array: USMArray, shape: tuple[int, ...]) -> USMArray:
    """Unlike NumPy's view it can be written, as a signature's arrays must."""
    if array.size == math.prod(shape):  # they differ at most in axes of one element
        return array._view(array._layout.reshape(shape, copy=False))
    strides = np.broadcast_to(array._layout, shape).strides
    layout = numpy_view(address_of(array._layout), shape, array.dtype, strides)
    return array._view(layout.view(Layout))


def _dense(array: USMArray, queue: Queue) -> USMArray:
    copy = allocate(queue, array.shape, array.dtype, "C", "device")
    copy[...] = array
    return copy


def _flat(array: USMArray, loop_shape: tuple[int, ...]) -> USMArray | None:
    """A view whose first axis is the whole loop, if there is one."""
    shape = math.prod(loop_shape), *array.shape[len(loop_shape) :]
    try:
        return array._view(array._layout.reshape(shape, copy=False))
    except ValueError:
        return None


def _may_spoil(output: USMArray, array: USMArray) -> bool:
    """Whether one thread might write what another reads."""
    one, other = output._layout, array._layout
    is_same = (address_of(one), one.shape, one.strides) == (
        address_of(other),
        other.shape,
        other.strides,
    )
    return not is_same and np.may_share_memory(one, other)


def run(
    loop: Loop,
    inputs: Sequence[Operand],
    outputs: Sequence[Any],
    loop_shape: tuple[int, ...],
    core_shapes: Sequence[tuple[int, ...]],
    stream: Any,
) -> list[Any]:
    """The results. An output that is None is made, on the device if any operand is there."""
    given = [*inputs, *(Operand(each) for each in outputs if each is not None)]
    queue = queue_for(each.array for each in given)
    shapes = [loop_shape + core for core in core_shapes]
    stays = any(each.is_on_device for each in given)
    results = [
        _output(out, shape, dtype, queue if stays else None, stream)
        for out, shape, dtype in zip(outputs, shapes[len(inputs) :], loop.outputs, strict=True)
    ]
    if not math.prod(loop_shape):
        return results

    targets = list(map(view_or_copy, results))
    arguments: list[Any] = []
    accesses = list(loop.accesses)
    for n, (operand, dtype) in enumerate(zip(inputs, loop.inputs, strict=True)):
        array = operand.as_dtype(dtype)
        is_element = accesses[n] is Access.ITEM and not core_shapes[n]
        if is_element and array.size == 1 and not dtype.names:
            accesses[n] = Access.VALUE
            arguments.append(array.to_numpy().ravel()[0])
            continue
        # The function could write to an array, and CUDA would not copy that back to the host.
        needs_copy = not is_element and not (operand.is_on_device and array.flags.writeable)
        if needs_copy or any(_may_spoil(target, array) for target in targets):
            array = _dense(array, queue)
        array = _broadcast(reached(array, queue), shapes[n])
        flat = _flat(array, loop_shape)
        arguments.append(_flat(_dense(array, queue), loop_shape) if flat is None else flat)

    written = [
        each
        if is_reached(each, queue) and _flat(each, loop_shape) is not None
        else _dense(each, queue)
        for each in targets
    ]
    arguments += [_flat(each, loop_shape) for each in written]
    count = math.prod(loop_shape)
    loop.kernel(tuple(accesses)).forall(count, stream=stream)(count, *arguments)
    for target, source in zip(targets, written, strict=True):
        if source is not target:
            target[...] = source
    return results


def _output(
    out: Any, shape: tuple[int, ...], dtype: np.dtype, queue: Queue | None, stream: Any
) -> Any:
    if out is None and queue is None:
        return np.empty(shape, dtype)
    if out is None and queue is not None:
        return DeviceNDArray._of(allocate(queue, shape, dtype, "C", "device"), None, stream)
    if not hasattr(out, "shape") and not is_on_device(out):
        raise TypeError(f"an output must be an array, not a {type(out).__name__}")
    array = view_or_copy(out)
    if array.shape != shape:
        raise ValueError(f"output shape mismatch: it is {array.shape}, and must be {shape}")
    if array.dtype != dtype:
        raise TypeError(f"output dtype mismatch: it is {array.dtype}, and must be {dtype}")
    if not array.flags.writeable:
        raise ValueError("an output is read-only")
    return auto_device(out)[0] if hasattr(out, "__cuda_array_interface__") else out
