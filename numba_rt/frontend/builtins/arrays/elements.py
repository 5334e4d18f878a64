"""Arrays whose elements are computed where they are needed, and how they broadcast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import load_item, store_item

from ..support import I64, call_builtin
from .code import ONE, ZERO, Code
from .dtypes import dtype_of


@dataclass(frozen=True)
class View:
    """An array in memory. Its strides are in bytes."""

    code: Code
    type: types.Array
    data: Any
    shape: list
    strides: list

    @classmethod
    def of(cls, code: Code, type_: types.Array, value: Any) -> Self:
        array = code.context.make_array(type_)(code.context, code.builder, value)
        shape, strides = (
            cgutils.unpack_tuple(code.builder, member, type_.ndim)
            for member in (array.shape, array.strides)
        )
        return cls(code, type_, array.data, shape, strides)

    @classmethod
    def new(cls, code: Code, dtype: types.Type, shape: Sequence) -> Self:
        return cls.of(code, types.Array(dtype, len(shape), "C"), code.new_array(dtype, shape))

    @property
    def itemsize(self) -> Any:
        context = self.code.context
        return I64(context.get_abi_sizeof(context.get_data_type(self.type.dtype)))

    def pointer(self, index: Sequence) -> Any:
        code, layout = self.code, self.type.layout
        return cgutils.get_item_pointer2(
            code.context, code.builder, self.data, self.shape, self.strides, layout, list(index)
        )

    def load(self, pointer: Any) -> Any:
        return load_item(self.code.context, self.code.builder, self.type, pointer)

    def store(self, value: Any, pointer: Any) -> None:
        store_item(self.code.context, self.code.builder, self.type, value, pointer)

    def get(self, index: Sequence) -> Any:
        return self.load(self.pointer(index))

    def set(self, index: Sequence, value: Any) -> None:
        self.store(value, self.pointer(index))

    def elements(self) -> "Elements":
        return Elements(self.type.dtype, self.shape, self.get, (self,), view=self)


@dataclass(frozen=True)
class Elements:
    """A number has the shape []."""

    dtype: types.Type
    shape: list
    at: Callable[[list], Any]
    """Emits the code for the element at an index, which is in bounds."""
    aligned: tuple[View, ...] = ()
    """The memory of which an element reads only its own place, after broadcasting."""
    scattered: tuple[View, ...] = ()
    """All other memory that it reads."""
    view: View | None = None
    """If it is just that."""
    parts: tuple[Callable[..., Any], Sequence["Elements"]] | None = None
    """If it is a function of the elements of operands that broadcast to its shape."""

    @classmethod
    def of(cls, code: Code, type_: types.Type, value: Any, dtype: Any = None) -> "Elements":
        """Those of a number, an array, or a tuple of such. Each is cast to `dtype` at once."""
        dtype = dtype or dtype_of(type_)
        if isinstance(type_, types.Array):
            return View.of(code, type_, value).elements().cast(code, dtype)
        if not isinstance(type_, types.BaseTuple):
            return cls.number(dtype, code.cast(value, types.unliteral(type_), dtype))
        members = zip(type_, cgutils.unpack_tuple(code.builder, value, len(type_)), strict=True)
        return stacked(code, [cls.of(code, *member, dtype) for member in members], dtype)

    @classmethod
    def number(cls, dtype: types.Type, value: Any) -> Self:
        return cls(dtype, [], lambda index: value)

    @classmethod
    def derived(
        cls, dtype: types.Type, shape: list, at: Callable[[list], Any], *sources: "Elements"
    ) -> Self:
        """Each element may read any of those of the sources."""
        views = (view for source in sources for view in source.aligned + source.scattered)
        return cls(dtype, shape, at, scattered=tuple(views))

    def each(self, dtype: types.Type, compute: Callable[[Any], Any]) -> "Elements":
        """With each element passed through `compute`."""
        return _combined(dtype, compute, [self], self.shape, lambda operand: operand)

    def cast(self, code: Code, dtype: types.Type) -> "Elements":
        if dtype == self.dtype:
            return self
        return self.each(dtype, lambda value: code.cast(value, self.dtype, dtype))

    def spread(self, code: Code, shape: Sequence) -> "Elements":
        """With a shape that it is known to broadcast to. Extra axes in front must have length 1.

        It goes straight to the operands, so that LLVM sees which of them have that very shape.
        """
        if self.parts:
            compute, operands = self.parts
            return _combined(self.dtype, compute, operands, shape, lambda o: o.spread(code, shape))
        builder, pairs = code.builder, list(zip(self.shape[::-1], shape[::-1], strict=False))[::-1]
        steps = [
            None if own is wanted else builder.zext(code.equal(own, wanted), I64)
            for own, wanted in pairs
        ]

        def at(index: list) -> Any:
            parts = zip(index[len(index) - len(steps) :], steps, strict=True)
            own = [part if step is None else builder.mul(part, step) for part, step in parts]
            return self.at([ZERO] * (len(self.shape) - len(own)) + own)

        return replace(self, shape=list(shape), at=at, view=None)

    def copy_to(self, view: View) -> View:
        with view.code.loops(self.shape) as index:
            view.set(index, self.at(index))
        return view

    def in_memory(self, code: Code) -> View:
        """A copy."""
        return self.copy_to(View.new(code, self.dtype, self.shape))


def stacked(code: Code, members: Sequence[Elements], dtype: types.Type) -> Elements:
    """Along a new first axis. They have one rank."""
    if not members:
        return Elements(dtype, [ZERO], lambda index: code.number(0, dtype))
    first, *others = members = [member.cast(code, dtype) for member in members]
    for other in others:
        differs = code.any(*map(code.differ, first.shape, other.shape))
        code.raise_if(differs, "the parts of an array must have the same shape")

    def at(index: list) -> Any:
        result = first.at(index[1:])
        for position, other in enumerate(others, 1):
            is_chosen = code.equal(index[0], I64(position))
            result = code.builder.select(is_chosen, other.at(index[1:]), result)
        return result

    return Elements.derived(dtype, [I64(len(members)), *first.shape], at, *members)


def known_one(code: Code, first: Any, second: Any) -> Any:
    """Of two extents that are equal, the one that is a constant, if there is one."""
    return code.builder.select(_is_constant(code, second), second, first)


def _is_constant(code: Code, extent: Any) -> Any:
    if isinstance(extent, ir.Constant):
        return cgutils.true_bit
    return call_builtin(code.builder, "llvm.is.constant.i64", cgutils.bool_t, extent)


def common_shape(code: Code, operands: Sequence[Elements]) -> list:
    """Raises ValueError if they do not broadcast."""
    shape: list = []
    for operand in operands:
        code.often_short(operand.shape)
        longer, shorter = sorted([shape, operand.shape], key=len, reverse=True)
        lead = len(longer) - len(shorter)
        pairs = zip(longer[lead:], shorter, strict=True)
        shape = longer[:lead] + [_common_extent(code, *pair) for pair in pairs]
    return shape


def _common_extent(code: Code, first: Any, second: Any) -> Any:
    if first is second:
        return first
    is_spread, other_counts = code.equal(first, ONE), code.differ(second, ONE)
    code.raise_if(
        code.all(code.differ(first, second), code.builder.not_(is_spread), other_counts),
        "operands cannot be broadcast together",
    )
    takes_second = code.any(is_spread, code.all(_is_constant(code, second), other_counts))
    return code.builder.select(takes_second, second, first)


def mapped(
    code: Code, dtype: types.Type, compute: Callable[..., Any], *operands: Elements
) -> Elements:
    """`compute` takes an element of each operand."""
    shape = common_shape(code, operands)
    return _combined(dtype, compute, operands, shape, lambda operand: operand.spread(code, shape))


def _combined(
    dtype: types.Type,
    compute: Callable[..., Any],
    operands: Sequence[Elements],
    shape: Sequence,
    with_shape: Callable[[Elements], Elements],
) -> Elements:
    return Elements(
        dtype,
        list(shape),
        lambda index: compute(*(with_shape(operand).at(index) for operand in operands)),
        tuple(view for operand in operands for view in operand.aligned),
        tuple(view for operand in operands for view in operand.scattered),
        parts=(compute, operands),
    )


def fitted(code: Code, source: Elements, shape: Sequence, message: str) -> Elements:
    """With that shape, or ValueError with the message."""
    code.often_short([*shape, *source.shape])
    wanted = [ONE] * len(source.shape) + list(shape)
    for own, extent in zip(source.shape[::-1], wanted[::-1], strict=False):
        if own is not extent:
            code.raise_if(code.all(code.differ(own, extent), code.differ(own, ONE)), message)
    return source.spread(code, shape)
