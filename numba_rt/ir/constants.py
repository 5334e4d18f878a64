"""Making constants, and taking them apart."""

import functools
import re
import struct
from collections.abc import Iterable

from .model import FALSE, TRUE, Value
from .types import F32, I8, ArrayType, IntType, StructType, Type, VectorType


def zero(type_: Type) -> Value:
    return Value(type_, "0" if type_.is_integer else "zeroinitializer")


def poison(type_: Type) -> Value:
    return Value(type_, "poison")


def floating(type_: Type, number: float) -> Value:
    """`number` must be exact in that type."""
    return Value(type_, f"0x{struct.pack('>d', number).hex().upper()}")


def composite(type_: Type, members: Iterable[Value]) -> Value:
    """A vector, an array or a struct of these constants."""
    members = tuple(members)
    if not members:
        return zero(type_)
    listed = ", ".join(map(str, members))
    if isinstance(type_, StructType):
        return Value(type_, f"<{{ {listed} }}>" if type_.is_packed else f"{{ {listed} }}", members)
    return Value(type_, f"<{listed}>" if type_.is_vector else f"[{listed}]", members)


@functools.lru_cache(maxsize=256)
def integers(element: Type, numbers: tuple[int, ...]) -> Value:
    """A vector of them. The vectoriser asks for the same few very often."""
    members = (Value(element, str(number)) for number in numbers)
    return composite(VectorType(element, len(numbers)), members)


def splat(scalar: Value, count: int) -> Value:
    """A vector that has one constant in each element."""
    return Value(VectorType(scalar.type, count), f"splat ({scalar})", (scalar,))


def string(data: bytes) -> Value:
    escaped = "".join(f"\\{byte:02X}" for byte in data)
    return Value(ArrayType(I8, len(data)), f'c"{escaped}"')


def is_string(constant: Value) -> bool:
    return constant.ref.startswith('c"')


def members_of(constant: Value) -> list[Value]:
    """Those of a constant vector, array or struct, in whichever form it is written."""
    types = constant.type.members
    if constant.members:
        return list(constant.members) * (len(types) // len(constant.members))
    if constant.is_undefined:
        return [Value(member, constant.ref) for member in types]
    if is_string(constant):
        return [Value(I8, str(byte)) for byte in bytes_of(constant)]
    return [zero(member) for member in types]


def bytes_of(constant: Value) -> bytes:
    """As it lies in memory, with zeros for padding and for what is undefined.

    It must hold no address but null.
    """
    type_, ref = constant.type, constant.ref
    if is_string(constant):
        escaped = ref[2:-1].replace("\\\\", "\\5C").encode()
        return re.sub(rb"\\(..)", lambda match: bytes.fromhex(match[1].decode()), escaped)
    if constant.is_undefined or ref in ("zeroinitializer", "null"):
        return bytes(type_.size)
    if type_.is_float:
        is_hexadecimal = ref.startswith("0x")
        number = struct.unpack(">d", int(ref, 16).to_bytes(8))[0] if is_hexadecimal else float(ref)
        return struct.pack("<f" if type_ is F32 else "<d", number)
    if isinstance(type_, IntType):
        bits = int(constant == TRUE) if constant in (TRUE, FALSE) else int(ref)
        return (bits % 2**type_.bits).to_bytes(type_.size, "little")
    members = [bytes_of(member) for member in members_of(constant)]
    if type_.is_vector and type_.scalar.bits != 8 * type_.scalar.size:
        numbers = (int.from_bytes(member, "little") for member in members)
        packed = sum(number << i * type_.scalar.bits for i, number in enumerate(numbers))
        return packed.to_bytes(type_.size, "little")
    data = bytearray(type_.size)
    for i, member in enumerate(members):
        data[type_.offset_of(i) : type_.offset_of(i) + len(member)] = member
    return bytes(data)
