"""Elements as values, whatever their dtype.

numba's record is a pointer, so a variable that holds one changes with its array. The kernels hold
a *value* instead: a number, or for a record a tuple of its fields' values. `load` and `store` do
not check their index, even in a kernel that checks those of the user's function.
"""

import collections
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from ...errors import LaunchError
from ...frontend.abi import make_array
from ...frontend.integer_bounds import require_python_fit
from ...frontend.target.date_units import cast_date, date_conversion, is_date_cast
from ...types.elements import DateType, is_number


def _parts(element: types.Type) -> list[tuple[int, types.Type]]:
    """The offset and the type of a record's fields, or of the rows of a field that is an array."""
    if isinstance(element, types.Record):
        return [(field.offset, field.type) for field in element.fields.values()]
    length, *rest = element.shape
    row = types.NestedArray(element.dtype, tuple(rest)) if rest else element.dtype
    return [(position * _size(row), row) for position in range(length)]


def _size(element: types.Type) -> int:
    if isinstance(element, types.NestedArray):
        return element.nitems * _size(element.dtype)
    if isinstance(element, types.Record):
        return element.size
    return 8 if isinstance(element, DateType) else getattr(element, "bitwidth", 8) // 8


def _has_parts(element: types.Type) -> bool:
    return isinstance(element, types.Record | types.NestedArray)


def value_type(element: types.Type) -> types.Type:
    if not _has_parts(element):
        return element
    return types.BaseTuple.from_types([value_type(part) for _, part in _parts(element)])


def python_value(element: Any) -> Any:
    """The value of a NumPy scalar or record, which a kernel takes as an argument."""
    has_parts = isinstance(element, np.void | np.ndarray)
    return tuple(map(python_value, element)) if has_parts else element


def numbers_of(builder: Any, type_: types.Type, value: Any) -> Iterator[tuple[types.Type, Any]]:
    if not isinstance(type_, types.BaseTuple):
        yield type_, value
        return
    for member in zip(type_, cgutils.unpack_tuple(builder, value, len(type_)), strict=True):
        yield from numbers_of(builder, *member)


# Memory


def _moved(builder: Any, place: Any, offset: int) -> Any:
    return builder.gep(builder.bitcast(place, cgutils.voidptr_t), [cgutils.intp_t(offset)])


def _typed(context: Any, builder: Any, element: types.Type, place: Any) -> Any:
    return builder.bitcast(place, context.get_data_type(element).as_pointer())


def _read(context: Any, builder: Any, element: types.Type, place: Any, align: int | None) -> Any:
    if not _has_parts(element):
        return context.unpack_value(
            builder, element, _typed(context, builder, element, place), align
        )
    align = align if getattr(element, "aligned", True) else 1
    members = [
        _read(context, builder, part, _moved(builder, place, offset), align)
        for offset, part in _parts(element)
    ]
    return context.make_tuple(builder, value_type(element), members)


def _write(
    context: Any, builder: Any, element: types.Type, value: Any, place: Any, align: int | None
) -> None:
    if not _has_parts(element):
        context.pack_value(builder, element, value, _typed(context, builder, element, place), align)
        return
    align = align if getattr(element, "aligned", True) else 1
    for position, (offset, part) in enumerate(_parts(element)):
        member = builder.extract_value(value, position)
        _write(context, builder, part, member, _moved(builder, place, offset), align)


def _place_of(context: Any, builder: Any, array: Any, args: list) -> tuple[Any, int | None]:
    struct = context.make_array(array)(context, builder, args[0])
    place = cgutils.get_item_pointer(context, builder, array, struct, [args[1]])
    return place, None if array.aligned else 1


def read_element(context: Any, builder: Any, array: Any, args: list) -> Any:
    """`args` starts with the array and the index."""
    return _read(context, builder, array.dtype, *_place_of(context, builder, array, args))


def write_element(context: Any, builder: Any, array: Any, args: list, value: Any) -> None:
    _write(context, builder, array.dtype, value, *_place_of(context, builder, array, args))


@intrinsic
def load(typing_context: Any, array: Any, index: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return read_element(context, builder, array, args)

    return value_type(array.dtype)(array, types.int64), lower


@intrinsic
def load_as(typing_context: Any, array: Any, index: Any, element: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        value = read_element(context, builder, array, args)
        return _converted(context, builder, value_type(array.dtype), value, element.instance_type)

    return value_type(element.instance_type)(array, types.int64, element), lower


@intrinsic
def store(typing_context: Any, array: Any, index: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        item = _converted(context, builder, signature.args[2], args[2], array.dtype)
        write_element(context, builder, array, args, item)
        return context.get_dummy_value()

    return types.none(array, types.int64, types.unliteral(value)), lower


@intrinsic
def elements_in(typing_context: Any, words: Any, element: Any) -> Any:
    """An array of any dtype in one of int64, since a `LocalAccessor` cannot hold records."""
    array = types.Array(element.instance_type, 1, "C")

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        struct = context.make_array(words)(context, builder, args[0])
        size = builder.mul(struct.nitems, cgutils.intp_t(8))
        length = builder.udiv(size, cgutils.intp_t(_size(array.dtype)))
        return make_array(context, builder, array, struct.data, [length])

    return array(words, element), lower


@intrinsic
def as_element(typing_context: Any, value: Any, element: Any) -> Any:
    """What the user's function is given. A record lasts until the calling function returns."""
    type_ = element.instance_type

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        if not isinstance(type_, types.Record):
            return args[0]
        words = cgutils.alloca_once(builder, ir.ArrayType(cgutils.intp_t, -(-type_.size // 8)))
        _write(context, builder, type_, args[0], words, None)
        return builder.bitcast(words, context.get_value_type(type_))

    return type_(value_type(type_), element), lower


# Conversions


def _kind(number: types.Type) -> int:
    return isinstance(number, types.Float) + 2 * isinstance(number, types.Complex)


def _order_of_members(given: types.Type, element: types.Type) -> list[int]:
    """A named tuple goes by its names, if they are those of the record's fields."""
    names, fields = list(getattr(given, "fields", ())), list(getattr(element, "fields", ()))
    by_name = fields and sorted(names) == sorted(fields)
    return list(map(names.index, fields)) if by_name else list(range(len(given)))


def fits(given: types.Type, element: types.Type) -> bool:
    """Whether it has the element's form, and loses no fraction or imaginary part as one."""
    given = types.unliteral(given)
    if isinstance(element, DateType):
        return bool(date_conversion(given, element))
    if not _has_parts(element):
        return is_number(given) and _kind(given) <= _kind(element)
    if _has_parts(given):
        return fits(value_type(given), element)
    if isinstance(given, types.Array) and isinstance(element, types.NestedArray):
        return given.ndim == element.ndim and fits(given.dtype, element.dtype)
    parts = [part for _, part in _parts(element)]
    if not isinstance(given, types.BaseTuple) or len(given) != len(parts):
        return False
    return all(map(fits, (given[i] for i in _order_of_members(given, element)), parts))


def _converted(
    context: Any, builder: Any, given: Any, value: Any, element: Any, *, on_host: bool = False
) -> Any:
    if isinstance(given, types.Record):
        given, value = value_type(given), _read(context, builder, given, value, 1)
    elif isinstance(given, types.Array):
        given, value = _members_of_array(context, builder, given, value, element.shape)
    if not _has_parts(element):
        if on_host and is_date_cast(given, element):
            return cast_date(context, builder, value, given, element)
        if on_host:
            require_python_fit(context, builder, value, given, element)
        return context.cast(builder, value, given, element)
    members = [
        _converted(
            context, builder, given[i], builder.extract_value(value, i), part, on_host=on_host
        )
        for i, (_, part) in zip(_order_of_members(given, element), _parts(element), strict=True)
    ]
    return context.make_tuple(builder, value_type(element), members)


def _members_of_array(context: Any, builder: Any, array: Any, value: Any, shape: tuple) -> tuple:
    struct = context.make_array(array)(context, builder, value)
    for extent, wanted in zip(cgutils.unpack_tuple(builder, struct.shape), shape, strict=True):
        with cgutils.if_unlikely(builder, builder.icmp_signed("!=", extent, extent.type(wanted))):
            message = f"an array for a record's field must have that field's shape, {shape}"
            context.call_conv.return_user_exc(builder, ValueError, (message,))

    def below(index: tuple) -> tuple:
        if len(index) == len(shape):
            indices = list(map(cgutils.intp_t, index))
            place = cgutils.get_item_pointer(context, builder, array, struct, indices)
            return value_type(array.dtype), _read(context, builder, array.dtype, place, 1)
        kinds, rows = zip(*(below((*index, i)) for i in range(shape[len(index)])), strict=True)
        type_ = types.BaseTuple.from_types(kinds)
        return type_, context.make_tuple(builder, type_, rows)

    return below(())


def _conversion(given: Any, element: Any, *, on_host: bool) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        return _converted(context, builder, signature.args[0], args[0], type_, on_host=on_host)

    type_ = element.instance_type
    return value_type(type_)(types.unliteral(given), element), lower


@intrinsic
def as_value(typing_context: Any, given: Any, element: Any) -> Any:
    return _conversion(given, element, on_host=False)


@intrinsic
def as_checked_value(typing_context: Any, given: Any, element: Any) -> Any:
    """For compiled host code, where an integer that does not fit raises OverflowError."""
    return _conversion(given, element, on_host=True)


@intrinsic
def as_result(typing_context: Any, result: Any, element: Any) -> Any:
    """`as_value`, for what the user's `op` returns."""
    if not fits(result, type_ := element.instance_type):
        if isinstance(type_, types.Record):
            wanted = f"a record or a tuple of ({', '.join(f'{n}: {t}' for n, t in type_.members)})"
        else:
            wanted = f"{type_}: pass dtype= for another type of result"
        # numba would bury a TypingError under the calls that led here.
        raise LaunchError(f"op returns a {types.unliteral(result)}, but must return {wanted}")
    return _conversion(result, element, on_host=False)


@functools.cache
def _named_type(element: types.Type) -> types.Type:
    if not _has_parts(element):
        return element
    members = [_named_type(part) for _, part in _parts(element)]
    if isinstance(element, types.NestedArray):
        return types.BaseTuple.from_types(members)
    class_ = collections.namedtuple("record", element.fields, rename=True)  # type: ignore[misc]
    return types.BaseTuple.from_types(members, class_)


@intrinsic
def first_as_named_tuple(typing_context: Any, records: Any) -> Any:
    """For compiled host code, in which a record would point into an array that is gone."""

    def lower(context: Any, builder: Any, signature: Any, args: list) -> Any:
        data = context.make_array(records)(context, builder, args[0]).data
        return _read(context, builder, records.dtype, data, 1)

    return _named_type(records.dtype)(records), lower
