"""Calls of the C runtime as LLVM IR, with their arguments' types checked."""

from collections.abc import Sequence
from typing import Any, NoReturn

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, types

from .. import _core
from ..program.c_interface import ADDRESS, FUNCTIONS, I32, I64, POINTER, PREFIX
from ..types.arrays import is_array
from .cache_guards import note_runtime_use

Builder = Any
Value = Any

# At import, since a function from numba's cache may call the runtime before any is lowered.
llvm.load_library_permanently(_core.__file__)


class _PendingError(Exception):
    """Compiled code raises only constants. Making this one raises the runtime's own exception."""

    def __new__(cls) -> NoReturn:
        raise _core.take_error()


class RuntimeCalls:
    """What `RTContext` is made of, with the calls that only this package makes."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def raise_if(self, builder: Builder, failed: Value) -> None:
        with cgutils.if_unlikely(builder, failed):
            self._context.call_conv.return_user_exc(builder, _PendingError, ())

    def call(self, builder: Builder, function: str, /, **values: Value) -> Value:
        """`function` is a name in `FUNCTIONS`. A failure is left to the caller."""
        note_runtime_use(self._context)
        return _emit_call(builder, function, values)

    def checked(self, builder: Builder, function: str, /, **values: Value) -> Value:
        """`call`, with code that raises the cause of a failure."""
        result = self.call(builder, function, **values)
        return self.raise_unless(builder, result)

    def raise_unless(self, builder: Builder, result: Value) -> Value:
        is_failure = cgutils.is_null if result.type == POINTER else cgutils.is_neg_int
        self.raise_if(builder, is_failure(builder, result))
        return result

    def spilled(self, builder: Builder, what: str, type_: types.Type, value: Value) -> Value:
        """The address of a copy of a struct."""
        if getattr(value, "type", None) != self._context.get_value_type(type_):
            given = getattr(value, "type", type(value).__name__)
            raise TypeError(f"{what} must be the struct of a {type_}, not {given}")
        return cgutils.alloca_once_value(builder, value)

    def array_address(self, builder: Builder, what: str, type_: Any, value: Value) -> Value:
        if not is_array(type_):
            raise TypeError(f"{what} must come with an array's numba type, not {type_}")
        return self.spilled(builder, what, type_, value)

    def meminfo(self, builder: Builder, method: str, aryty: Any, ary: Value) -> Value:
        address = self.array_address(builder, f"{method}: 'ary'", aryty, ary)
        return builder.load(cgutils.gep_inbounds(builder, address, 0, 0))

    def submit(
        self, builder: Builder, name: str, values: dict, events: Value, count: Value, wait: bool
    ) -> Value | None:
        """Gives the command's event, or with `wait` None."""
        if events is None and count is None:
            events, count = POINTER(None), I64(0)
        done = POINTER(None) if wait else cgutils.alloca_once(builder, POINTER)
        self.checked(builder, name, **values, depevents=events, ndepevents=count, done=done)
        return None if wait else builder.load(done)

    def find_program(self, builder: Builder, token: str) -> Value:
        """The program that a `LaunchSite` should run now."""
        found = cgutils.add_global_variable(
            builder.module, POINTER, builder.module.get_unique_name(".program")
        )
        found.linkage, found.initializer = "internal", POINTER(None)
        text = self._context.insert_const_string(builder.module, token)
        return self.checked(builder, "program_find", token=text, found=found)

    def array_class(self, builder: Builder, aryty: Any, ary: Value) -> Value:
        meminfo = self.meminfo(builder, "array_class", aryty, ary)
        return self.call(builder, "array_class", meminfo=meminfo)

    def set_array_class(self, builder: Builder, aryty: Any, ary: Value, class_: Value) -> None:
        meminfo = self.meminfo(builder, "array_set_class", aryty, ary)
        self.call(builder, "array_set_class", meminfo=meminfo, array_class=class_)


def _emit_call(builder: Any, name: str, values: dict[str, Any]) -> Any:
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
