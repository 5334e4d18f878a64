"""What the files of this package share: calls of builtins, and methods."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types, utils
from numba.core.errors import TypingError
from numba.core.typing import templates

from ...ir import builtins
from ..target.code_library import DeviceModule
from ..target.fault_codes import code_of_call

I32, I64, VOID = ir.IntType(32), ir.IntType(64), ir.VoidType()
POINTER = ir.IntType(8).as_pointer()


def call_builtin(builder: Any, name: str, result: ir.Type, *args: Any, attribute: str = "") -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    callee = cgutils.get_or_insert_function(builder.module, signature, name)
    if attribute:
        callee.attributes.add(attribute)
    return builder.call(callee, args)


def hinted(builder: Any, name: str, value: Any, *operands: Any) -> Any:
    """`value`, with one of `builtins.HINT`. A dpjit function's host code gets no hint."""
    if not isinstance(builder.module, DeviceModule):
        return value
    callee = f"{builtins.HINT}{name}.{type_name(value.type)}"
    result = call_builtin(builder, callee, value.type, value, *operands, attribute="readnone")
    result.callee.attributes.add("nounwind")
    return result


def hinted_unless_constant(builder: Any, name: str, value: Any, *operands: Any) -> Any:
    """A hint would hide a constant, such as a private array's extent, from LLVM."""
    test = f"llvm.is.constant.{type_name(value.type)}"
    is_constant = call_builtin(builder, test, cgutils.bool_t, value)
    return builder.select(is_constant, value, hinted(builder, name, value, *operands))


def line_code(builder: Any) -> int:
    """The fault code of the user's line that is being lowered; 0 in a library's function."""
    location = getattr(builder, "user_location", None)
    return code_of_call(location) if location else 0


def query(builder: Any, name: str, dimension: int = 0) -> Any:
    return call_builtin(builder, builtins.query_name(name, dimension), I64, attribute="readnone")


def type_name(type_: ir.Type) -> str:
    return (
        type_.intrinsic_name if isinstance(type_, ir.IntType | ir.types._BaseFloatType) else "void"
    )


def method_type(
    this: Any,
    python_class: type,
    name: str,
    typer: Callable,
    aliases: dict[str, str] | None = None,
    key: object = None,
) -> types.BoundFunction:
    """The type of a method whose parameters are those of the Python class's.

    `typer` takes `this` and the argument types, and gives a signature or None. The lowering
    is found under `key`, or else `(type(this), name)`. `aliases` gives parameters a second keyword.
    """
    declared = utils.pysignature(getattr(python_class, name))

    lowering_key = key or (type(this), name)

    class Method(templates.AbstractTemplate):
        key = lowering_key

        def generic(self, args: tuple, kws: dict) -> Any:
            used = {known: alias for known, alias in (aliases or {}).items() if alias in kws}
            renamed = [
                p.replace(name=used.get(p.name, p.name)) for p in declared.parameters.values()
            ]
            parameters = declared.replace(parameters=renamed[1:])
            try:
                bound = parameters.bind(*args, **kws)
            except TypeError as error:
                raise TypingError(f"{name}(): {error}") from None
            signature = typer(this, *bound.args)
            if signature and not signature.args:  # numba would look for the defaults' types
                parameters = parameters.replace(parameters=[])
            return signature and signature.replace(recvr=this, pysig=parameters)

    return types.BoundFunction(Method, this)
