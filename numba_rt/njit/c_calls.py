"""One call of the C runtime as LLVM IR, with its arguments' types checked."""

from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils

from .. import _core
from ..program.c_interface import ADDRESS, FUNCTIONS, I32, POINTER, PREFIX

# At import, since a function from numba's cache may call the runtime before any is lowered.
llvm.load_library_permanently(_core.__file__)


def emit_call(builder: Any, name: str, values: dict[str, Any]) -> Any:
    """`values` are in the C function's order, under the names that their caller knows."""
    result, parameters = FUNCTIONS[name]
    arguments = [
        converted(builder, f"{name}: '{parameter}'", value, wanted)
        for (parameter, value), wanted in zip(values.items(), parameters.values(), strict=True)
    ]
    type_ = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, type_, PREFIX + name)
    return builder.call(function, arguments)


def converted(builder: Any, what: str, value: Any, wanted: ir.Type) -> Any:
    given = value.type if isinstance(value, ir.Value) else f"a Python {type(value).__name__}"
    if isinstance(wanted, ir.PointerType) and _points_to(given, wanted):
        return builder.bitcast(value, POINTER)
    if wanted == I32 and given == cgutils.bool_t:
        return builder.zext(value, I32)
    if isinstance(wanted, ir.PointerType) or given != wanted:
        kind = "a pointer" if wanted is ADDRESS else f"an {'i1' if wanted == I32 else wanted} value"
        raise TypeError(f"{what} must be {kind}, not {given}")
    return value


def _points_to(given: object, wanted: Any) -> bool:
    if not isinstance(given, ir.PointerType):
        return False
    element = getattr(given, "pointee", POINTER.pointee)  # an opaque pointer has none
    while isinstance(element, ir.ArrayType):
        element = element.element
    if wanted is ADDRESS or element == POINTER.pointee:
        return True
    if isinstance(wanted.pointee, ir.PointerType):
        return isinstance(element, ir.PointerType)
    return element == wanted.pointee


def stack_array(builder: Any, values: Sequence, type_: ir.Type) -> Any:
    return cgutils.alloca_once_value(builder, cgutils.pack_array(builder, values, type_))
