"""f-strings inside kernels. One holds its numbers, and its type says how Python is to show them."""

import dataclasses
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, register_model
from numba.np.numpy_support import as_dtype

from ...ir.print_formats import spec_problem
from ...types.classes import MISSING, class_of, is_dataclass, member_of
from ...types.constants import ConstType
from ...types.elements import DateType
from ...types.weak_scalars import strengthened
from ..python_rules.f_strings import formatted, joined
from ..target.overrides import lowering_registry, stands_for
from .support import I64


class TextType(types.Type):
    """With a conversion, its members are a field's value and spec. With None, they are joined."""

    def __init__(self, conversion: str | None, members: tuple[types.Type, ...]) -> None:
        self.conversion, self.members = conversion, members
        super().__init__("f-string")

    @property
    def key(self) -> tuple:
        return self.conversion, self.members

    @property
    def mangling_args(self) -> tuple:
        return "Text", (self._code,)

    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        if not isinstance(other, TextType) or other.conversion != self.conversion:
            return None
        members = tuple(map(context.unify_pairs, self.members, other.members))
        return (
            None
            if {None, types.unicode_type} & set(members)
            else TextType(self.conversion, members)
        )


@register_model(TextType)
class _TextModel(models.StructModel):
    def __init__(self, manager: Any, type_: TextType) -> None:
        super().__init__(manager, type_, list(zip("ab", type_.members, strict=True)))


@lowering_registry.lower_cast(TextType, TextType)
def _cast(context: Any, builder: Any, source: TextType, target: TextType, value: Any) -> Any:
    members = zip(
        cgutils.unpack_tuple(builder, value, 2), source.members, target.members, strict=True
    )
    return cgutils.make_anonymous_struct(builder, [context.cast(builder, *m) for m in members])


@stands_for(formatted)
@intrinsic(prefer_literal=True)
def _formatted(typing_context: Any, value: Any, conversion: Any, spec: Any) -> Any:
    if not isinstance(conversion, types.StringLiteral):
        return None
    value = types.unliteral(value) if isinstance(value, types.Number | types.Boolean) else value
    text = TextType(conversion.literal_value, (value, spec))
    if problem := spec_problem(format_of(text)):
        raise TypingError(problem)
    return text(
        value, conversion, spec
    ), lambda _, builder, __, args: cgutils.make_anonymous_struct(builder, args[::2])


@stands_for(joined)
@intrinsic(prefer_literal=True)
def _joined(typing_context: Any, first: Any, second: Any) -> Any:
    return TextType(None, (first, second))(
        first, second
    ), lambda _, builder, __, args: cgutils.make_anonymous_struct(builder, args)


def format_of(type_: types.Type) -> Any:
    """A value's part in a print format."""
    if isinstance(type_, types.StringLiteral):
        return {"text": type_.literal_value}
    if isinstance(type_, ConstType) and isinstance(type_.value, str):
        return {"text": type_.value}
    if isinstance(type_, types.NoneType):
        return None
    if isinstance(type_, TextType):
        first, second = parts = list(map(format_of, type_.members))
        if type_.conversion is None:
            return {"join": parts}
        return {"value": first, "conversion": type_.conversion, "spec": second}
    if class_ := class_of(type_):
        return _format_of_object(class_, type_)
    if isinstance(type_, types.BaseTuple):
        return list(map(format_of, type_))
    if isinstance(type_, types.Number | types.Boolean | DateType):
        return as_dtype(strengthened(types.unliteral(type_))).name
    what = (
        "a string that is put together or chosen at run time: write an f-string in each branch"
        if type_ == types.unicode_type
        else type_
    )
    raise TypingError(f"print takes constant strings, f-strings, numbers and tuples, not {what}")


def _format_of_object(class_: Any, type_: Any) -> dict:
    for name in ("__repr__", "__str__", "__format__"):
        if member_of(class_, name) is not MISSING:
            raise TypingError(
                f"a kernel does not call {class_.__name__}.{name}: show the fields in an f-string"
            )
    if is_dataclass(class_) and not all(f.repr for f in dataclasses.fields(class_)):
        raise TypingError(f"show the fields of this {class_.__name__} in an f-string")
    parts: list = [{"text": f"{class_.__qualname__ if is_dataclass(class_) else class_.__name__}("}]
    for position, (name, member) in enumerate(zip(type_.fields, type_, strict=True)):
        field = {
            "value": format_of(member),
            "conversion": "" if class_of(member) else "r",
            "spec": {"text": ""},
        }
        parts += [{"text": f"{', ' * bool(position)}{name}="}, field]
    return {"join": [*parts, {"text": ")"}]}


def words_of(builder: Any, type_: types.Type, value: Any) -> list:
    """The bits of its numbers, in the order of its format."""
    if isinstance(type_, types.Complex):
        members = [type_.underlying_float] * 2
    elif isinstance(type_, types.Number | types.Boolean | DateType):
        is_float = isinstance(type_, types.Float)
        return [
            builder.zext(
                builder.bitcast(value, ir.IntType(type_.bitwidth)) if is_float else value, I64
            )
        ]
    elif isinstance(type_, types.BaseTuple | TextType):
        members = list(type_.members if isinstance(type_, TextType) else type_)
    else:
        return []
    pairs = zip(members, cgutils.unpack_tuple(builder, value, len(members)), strict=True)
    return [word for pair in pairs for word in words_of(builder, *pair)]
