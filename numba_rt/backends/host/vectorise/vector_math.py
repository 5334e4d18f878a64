"""Math functions for a gang: our own, or those of glibc's libmvec where it has them.

libmvec is within 4 units of the last place, so it serves only where OpenCL allows that much. A
kernel uses one implementation for every lane, so no result depends on an item's position.
"""

from __future__ import annotations

import ctypes
import functools
import platform
from typing import TYPE_CHECKING

from ....base import settings
from ....ir import constants
from ....ir.builder import Builder
from ....ir.model import Value
from ....ir.types import F32, F64, Type
from ..machine import host_cpu
from . import exp_and_log

if TYPE_CHECKING:
    from .lanes import Mask, VectorBuilder

_ARITIES = dict.fromkeys(
    "exp10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh cbrt erf erfc".split(), 1
) | dict.fromkeys(("pow", "atan2", "hypot"), 2)
_INSTRUCTION_SETS = {
    ("x86_64", 128): "b",
    ("x86_64", 256): "d",
    ("x86_64", 512): "e",
    ("aarch64", 128): "n",
}


def scalar_name(name: str, type_: Type) -> str:
    return name + "f" * (type_ == F32)


def refined_cube_root(builder: Builder, x: Value, root: Value) -> Value:
    """One of Newton's steps. glibc's roots, scalar ones too, are off by more than OpenCL's 2."""
    three = Value(x.type.scalar, "3.0")
    if x.type.is_vector:
        three = constants.composite(x.type, [three] * len(x.type.members))
    other = builder.binary("fdiv", x, builder.binary("fmul", root, root))
    error = builder.binary("fdiv", builder.binary("fsub", root, other), three)
    is_number = builder.compare_floats("ord", error, error)  # not so for 0 or infinity
    return builder.select(is_number, builder.binary("fsub", root, error), root)


def _lanes(type_: Type) -> int:
    return host_cpu().vector_bits // 8 // type_.size


def _vector_name(name: str, type_: Type) -> str:
    letter = _INSTRUCTION_SETS.get((platform.machine(), host_cpu().vector_bits))
    return f"_ZGV{letter}N{_lanes(type_)}{'v' * _ARITIES[name]}_{scalar_name(name, type_)}"


@functools.cache
def library_symbols() -> dict[str, int]:
    """The address of each function that this machine's libmvec has; old ones have only a few."""
    try:
        library = ctypes.CDLL("libmvec.so.1") if settings.use_libmvec() else None
    except OSError:
        return {}
    names = (_vector_name(name, type_) for name in _ARITIES for type_ in (F32, F64))
    functions = {name: getattr(library, name, None) for name in names}
    return {n: ctypes.cast(f, ctypes.c_void_p).value or 0 for n, f in functions.items() if f}


def call_vector_math(builder: VectorBuilder, name: str, operands: list[Value], mask: Mask) -> Value:
    if name in exp_and_log.FUNCTIONS:
        return exp_and_log.emit(builder, name, *operands)
    type_ = operands[0].type.scalar
    if mask:  # the library is slow on whatever the idle lanes may hold
        harmless = builder.splat(Value(type_, "1.0"))
        operands = [builder.select(mask, operand, harmless) for operand in operands]
    lanes = _lanes(type_)
    pieces = []
    for start in range(0, builder.width, lanes):
        parts = [builder.shuffle(range(start, start + lanes), operand) for operand in operands]
        pieces.append(builder.call(_vector_name(name, type_), parts[0].type, *parts))
    while len(pieces) > 1:
        lanes *= 2
        pairs = zip(pieces[::2], pieces[1::2], strict=True)
        pieces = [builder.shuffle(range(lanes), *pair) for pair in pairs]
    return refined_cube_root(builder, operands[0], pieces[0]) if name == "cbrt" else pieces[0]


def has_vector_math(name: str | None, type_: Type) -> bool:
    is_in_library = name in _ARITIES and _vector_name(name, type_) in library_symbols()
    return is_in_library or name in exp_and_log.FUNCTIONS
