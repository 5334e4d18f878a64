"""The types of values. Each exists once, so two are equal only if they are the same object.

Sizes and alignments are in bytes, and are those of every target that numba_rt supports.
"""

from __future__ import annotations

import functools
from typing import Any

_instances: dict[tuple, Type] = {}


class _Interned(type):
    def __call__(cls, *fields: Any) -> Any:
        key = (cls, *fields)
        if (known := _instances.get(key)) is not None:
            return known
        new = super().__call__(*fields)
        new._fields = fields
        return _instances.setdefault(key, new)


class Type(metaclass=_Interned):
    is_integer = is_float = is_pointer = is_vector = is_aggregate = False
    _fields: tuple

    def __init__(self, text: str, bits: int, size: int, alignment: int) -> None:
        self.text = text
        """As LLVM writes it."""
        self.bits = bits
        """Those that a value has, where `size` also counts its padding in memory."""
        self.size, self.alignment = size, alignment

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple:
        return type(self), self._fields

    @property
    def members(self) -> tuple[Type, ...]:
        """Those of a vector, an array or a struct. Other types have none."""
        return ()

    def offset_of(self, member: int) -> int:
        raise TypeError(f"{self} has no members")

    @property
    def scalar(self) -> Type:
        """A vector's element type. Any other type gives itself."""
        return self

    def with_scalar(self, scalar: Type) -> Type:
        """`scalar`, in a vector as long as this type if that is one."""
        return scalar

    @functools.cached_property
    def holds_vector(self) -> bool:
        return self.is_vector or any(member.holds_vector for member in set(self.members))


def _bytes_for(bits: int) -> int:
    """The least power of two that is enough."""
    return 1 << max((bits - 1).bit_length() - 3, 0)


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment


class VoidType(Type):
    def __init__(self) -> None:
        super().__init__("void", 0, 0, 1)


class IntType(Type):
    is_integer = True

    def __init__(self, bits: int, /) -> None:
        alignment = min(_bytes_for(bits), 16)
        super().__init__(f"i{bits}", bits, _aligned(-(-bits // 8), alignment), alignment)


class FloatType(Type):
    is_float = True

    def __init__(self, bits: int, /) -> None:
        super().__init__({32: "float", 64: "double"}[bits], bits, bits // 8, bits // 8)


class PointerType(Type):
    is_pointer = True

    def __init__(self, address_space: int, /) -> None:
        super().__init__(f"ptr addrspace({address_space})" if address_space else "ptr", 64, 8, 8)
        self.address_space = address_space


class _Sequence(Type):
    element: Type
    count: int

    @functools.cached_property
    def members(self) -> tuple[Type, ...]:
        return (self.element,) * self.count

    def offset_of(self, member: int) -> int:
        return member * self.element.size


class VectorType(_Sequence):
    is_vector = True

    def __init__(self, element: Type, count: int, /) -> None:
        size = _bytes_for(count * element.bits)
        super().__init__(f"<{count} x {element}>", count * element.bits, size, size)
        self.element, self.count = element, count

    @property
    def scalar(self) -> Type:
        return self.element

    def with_scalar(self, scalar: Type) -> Type:
        return VectorType(scalar, self.count)


class ArrayType(_Sequence):
    is_aggregate = True

    def __init__(self, element: Type, count: int, /) -> None:
        size = count * element.size
        super().__init__(f"[{count} x {element}]", 8 * size, size, element.alignment)
        self.element, self.count = element, count

    @functools.cached_property
    def holds_vector(self) -> bool:
        return self.element.holds_vector


class StructType(Type):
    """It has no name: the parser replaces a named struct by its members. See `struct`."""

    is_aggregate = True

    def __init__(self, members: tuple[Type, ...], is_packed: bool, /) -> None:
        self._members, self.is_packed = members, is_packed
        self._offsets, end = [], 0
        for member in members:
            self._offsets.append(end if is_packed else _aligned(end, member.alignment))
            end = self._offsets[-1] + member.size
        alignment = 1 if is_packed else max((member.alignment for member in members), default=1)
        text = f"{{ {', '.join(map(str, members))} }}" if members else "{}"
        size = _aligned(end, alignment)
        super().__init__(f"<{text}>" if is_packed else text, 8 * size, size, alignment)

    @property
    def members(self) -> tuple[Type, ...]:
        return self._members

    def offset_of(self, member: int) -> int:
        return self._offsets[member]


def struct(*members: Type, packed: bool = False) -> StructType:
    return StructType(members, packed)


VOID: Type = VoidType()
I1: Type = IntType(1)
I8: Type = IntType(8)
I16: Type = IntType(16)
I32: Type = IntType(32)
I64: Type = IntType(64)
F32: Type = FloatType(32)
F64: Type = FloatType(64)

# In a neutral module a plain pointer may point anywhere. Only parameters have the other two types.
PTR: Type = PointerType(0)
GLOBAL_PTR: Type = PointerType(1)
LOCAL_PTR: Type = PointerType(3)
