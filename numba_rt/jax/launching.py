"""A launch as a call of XLA's. csrc/xla/call.h describes the recipe that the call carries."""

import enum
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from ..errors import ArgumentError
from ..ir.analysis.ranges.launches import Launch
from ..kernel_api import LocalAccessor
from ..kernels.kernel import Kernel
from ..kernels.operation import keywords_of
from ..program.launch import BoundLaunch, leaves
from .handler import TARGET
from .programs import digest_for
from .sharding import result_type, varying_axes
from .values import MAKE_IT_STATIC, Buffer, mapped

# The values of numba_rt_arg_type.
_SCALAR_TYPES = {
    np.dtype(name): n for n, name in enumerate("i1 u1 i2 u2 i4 u4 i8 u8 f4 f8".split())
}
_INT64, _POINTER, _LOCAL = 6, 10, 11


class _Source(enum.IntEnum):
    GIVEN = 0
    IN_BUFFER = 1
    NARROW_IN_BUFFER = 2


def stand_ins(arguments: Sequence) -> list:
    """For arguments that hold a `Buffer` in the place of each array."""
    return [mapped(lambda v: v.stand_in() if isinstance(v, Buffer) else v, a) for a in arguments]


class XlaLaunch:
    """A function from the values of `operands` to those of `results`.

    Each result starts as a copy of the operand that it maps to, or as zeros.
    """

    def __init__(
        self,
        kernel: Kernel,
        space: Any,
        arguments: Sequence,
        operands: Sequence[Buffer],
        results: Mapping[Buffer, Buffer | None],
    ) -> None:
        with global_compiler_lock:
            bound = kernel._specialiser.bind(space, (), keywords_of(kernel, stand_ins(arguments)))
            self.watch = kernel._specialiser.watch_of(bound.program)
            """While it holds, this runs the kernel with its present globals."""
        named = (leaf for pair in keywords_of(kernel, arguments).items() for leaf in leaves(*pair))
        slots = _Slots(bound, {name: value for name, value in named if isinstance(value, Buffer)})
        # An operand, so that one executable serves all their values.
        self._numbers = [np.frombuffer(slots.numbers, np.uint32)] if slots.numbers else []
        buffers = [*operands, *[slots.of_numbers] * len(self._numbers), *results]
        self._recipe = _recipe(bound, slots, buffers, results)
        self._results = tuple((result.shape, result.dtype) for result in results)

    def __call__(self, *values: Any) -> Sequence:
        return _call(self._recipe, self._results, varying_axes(values))(*values, *self._numbers)


@functools.lru_cache(maxsize=1024)
def _call(recipe: bytes, results: tuple, axes: frozenset) -> Callable:
    def launch(*values: Any) -> Sequence:
        types = [result_type(shape, dtype, axes) for shape, dtype in results]
        call = jax.ffi.ffi_call(TARGET, types, vmap_method="expand_dims")
        return call(*values, recipe=np.frombuffer(recipe, np.int64))

    return jax.jit(launch, inline=True)


def _recipe(
    bound: BoundLaunch, slots: "_Slots", buffers: list[Buffer], initial: Mapping[Buffer, Any]
) -> bytes:
    sizes = (*bound.extents, 1, 1)[:3], (*bound.group, 0, 0, 0)[:3]
    launch = Launch(tuple(slots.values), *sizes)
    digest = digest_for(bound.program, launch, frozenset(slots.unknown))
    number_of: dict[Any, int] = {buffer: number for number, buffer in enumerate(buffers)}
    words = [*digest, len(bound.extents), *sizes[0], *sizes[1], len(slots.recipes)]
    for buffer in buffers:
        size = math.prod(buffer.shape) * buffer.dtype.itemsize
        words += [len(buffer.shape), size, number_of.get(initial.get(buffer), -1)]
    for type_, source, buffer, value in slots.recipes:
        words += [type_, source, number_of.get(buffer, -1), value]
    return np.array(words, np.int64).tobytes()


class _Slots:
    """Where each of a program's parameters gets its value."""

    def __init__(self, bound: BoundLaunch, buffers: Mapping[str, Buffer]) -> None:
        self._parameters = bound.program.module.parameters
        self.recipes: list[tuple] = []
        self.values: list[int] = []
        """As a `Launch` has them."""
        self.unknown: set[int] = set()
        """The integers among those that only a call knows."""
        self.numbers = b""
        """The Python and NumPy numbers, which are the contents of `of_numbers`."""
        # Its size is no matter, since all samples of a batch share it.
        self.of_numbers = Buffer("", (0,), np.dtype(np.uint32))

        if constants := sorted(buffers.keys() - dict(bound.arguments).keys()):
            raise ArgumentError(
                f"{bound.program.name}: '{constants[0]}' is a Const, but traced: {MAKE_IT_STATIC}"
            )
        for name, value in bound.arguments:
            if (buffer := buffers.get(name)) and buffer.is_number:
                self._add_traced(buffer)
            elif buffer:
                self._add(_POINTER, _Source.IN_BUFFER, buffer, 0)
                self._add_extents(buffer.shape)
            elif isinstance(value, LocalAccessor):
                self._add(_LOCAL, _Source.GIVEN, None, value._layout.nbytes)
                self._add_extents(value.shape)
            elif isinstance(value, int | float | complex | np.generic):
                self._add_number(value)
            else:
                kind = type(value).__name__
                raise ArgumentError(f"{bound.program.name}: '{name}' cannot be a {kind} in JAX")

    def _add(self, *recipe: Any, known: int = 0) -> None:
        self.recipes.append(recipe)
        self.values.append(known)

    def _add_extents(self, shape: tuple) -> None:
        for extent in shape:
            self._add(_INT64, _Source.GIVEN, None, extent, known=extent)

    def _next_dtype(self) -> np.dtype:
        return self._parameters[len(self.recipes)].dtype

    def _add_traced(self, buffer: Buffer) -> None:
        parts = 2 if buffer.dtype.kind == "c" else 1
        size, dtype = buffer.dtype.itemsize // parts, self._next_dtype()
        source = _Source.IN_BUFFER if size == dtype.itemsize else _Source.NARROW_IN_BUFFER
        for part in range(parts):
            if dtype.kind != "f":
                self.unknown.add(len(self.recipes))
            self._add(_SCALAR_TYPES[dtype], source, buffer, part * size, known=1)

    def _add_number(self, value: Any) -> None:
        data, dtype = np.asarray(value).tobytes(), self._next_dtype()
        for start in range(0, len(data), dtype.itemsize):
            part = data[start : start + dtype.itemsize]
            known = 0 if dtype.kind == "f" else int(np.frombuffer(part, dtype)[0]) % 2**64
            place = self.of_numbers, len(self.numbers)
            self._add(_SCALAR_TYPES[dtype], _Source.IN_BUFFER, *place, known=known)
            self.numbers += part.ljust(8, b"\0")
