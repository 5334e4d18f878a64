"""Device functions that come in hundreds, and so are made from a rule for their types.

Unlike an `@intrinsic`, one of these adds nothing to numba's registries, and is quick to make.
"""

import inspect
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing import templates

from ..frontend.builtins.arrays.code import Code
from ..frontend.target.overrides import LoweredSignature, Lowering
from ..types.classes import held
from .device_names import device_only

Typer = Callable[..., LoweredSignature]
"""It takes the typing context and the types of the arguments, and may raise TypingError."""


def plain_type(type_: types.Type) -> types.Type:
    """That to which a literal, an optional value or a member of an IntEnum is cast."""
    type_ = types.unliteral(held(type_))
    return type_.dtype if isinstance(type_, types.IntEnumMember) else type_


def typed_function(module: str, name: str, typer: Typer) -> Any:
    """It has the typer's docstring, and must be bound to that name in that module."""

    def declaration(*args: object) -> None: ...

    def generic(template: Any, args: tuple, kws: dict) -> LoweredSignature:
        if kws:
            raise TypingError("it takes no keywords")
        try:
            inspect.signature(typer).bind(template.context, *args)
        except TypeError as error:
            raise TypingError(str(error)) from None
        return typer(template.context, *map(plain_type, args))

    declaration.__name__ = declaration.__qualname__ = name
    declaration.__module__, declaration.__doc__ = module, typer.__doc__
    members = {"key": staticmethod(declaration), "generic": generic}
    type_ = types.Function(type(name, (templates.AbstractTemplate,), members))
    return device_only(SimpleNamespace(_numba_type_=type_))(declaration)


def with_signatures(cases: Sequence[templates.Signature], lowering: Lowering) -> Typer:
    """The arguments are cast to the case that numba would choose."""

    def typer(context: Any, *args: types.Type) -> LoweredSignature:
        if (chosen := context.resolve_overload(typer, cases, args, {})) is None:
            wanted = " or ".join(f"({', '.join(map(str, case.args))})" for case in cases)
            raise TypingError(f"it takes {wanted}")
        return LoweredSignature(chosen, lowering)

    return typer


def computing(function: Callable) -> Lowering:
    """From a builtin, a ufunc or a plain Python function, whose result is cast."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if inspect.isfunction(function):
            plain = signature.return_type(*signature.args)
            return context.compile_internal(builder, function, plain, args)
        code = Code(context, builder)
        return code.apply(function, signature.args, *args, to=signature.return_type)

    return lower
