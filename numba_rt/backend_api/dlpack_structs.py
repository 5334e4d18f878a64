"""The C structs inside DLPack's capsules."""

import ctypes
from typing import NamedTuple

CPU = (1, 0)
VERSION = (1, 0)

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("dtype_code", ctypes.c_uint8),
        ("dtype_bits", ctypes.c_uint8),
        ("dtype_lanes", ctypes.c_uint16),
        ("shape", ctypes.c_uint64),
        ("strides", ctypes.c_uint64),
        ("byte_offset", ctypes.c_uint64),
    )


class Unversioned(ctypes.Structure):
    _fields_ = (("tensor", _Tensor), ("context", ctypes.c_uint64), ("deleter", ctypes.c_uint64))


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_uint64),
        ("deleter", ctypes.c_uint64),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


class Manager(NamedTuple):
    """The addresses by which a producer frees its tensor."""

    context: int
    deleter: int


def contents_of(capsule: object) -> Unversioned | Versioned:
    name = _capsule_name(capsule)
    if name not in (b"dltensor", b"dltensor_versioned"):
        raise BufferError(f"expected an unused DLPack capsule, not one named {name!r}")
    struct = Unversioned if name == b"dltensor" else Versioned
    return struct.from_address(_capsule_pointer(capsule, name))


def manager_of(capsule: object) -> Manager:
    contents = contents_of(capsule)
    return Manager(contents.context, contents.deleter)
