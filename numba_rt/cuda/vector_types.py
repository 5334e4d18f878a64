"""Vector types, such as `float32x4` or `float4`: one to four numbers, named x, y, z and w."""

import functools
from typing import Any

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.extending import register_model

from ..frontend.target.overrides import LoweredSignature, lowering_registry, typing_registry
from .typed_functions import typed_function

_C_NAMES = {
    "int8": ["char"],
    "int16": ["short"],
    "int32": ["int"],
    "int64": ["long", "longlong"],
    "uint8": ["uchar"],
    "uint16": ["ushort"],
    "uint32": ["uint"],
    "uint64": ["ulong", "ulonglong"],
    "float32": ["float"],
    "float64": ["double"],
}


class VectorType(types.Type):
    def __init__(self, base_type: types.Type, num_elements: int) -> None:
        super().__init__(f"{base_type}x{num_elements}")
        self.base_type, self.num_elements = base_type, num_elements
        self.attr_names = tuple("xyzw"[:num_elements])

    @property
    def user_facing_object(self) -> Any:
        return constructors[self.name]


@register_model(VectorType)
class _VectorModel(models.StructModel):
    def __init__(self, manager: object, type_: VectorType) -> None:
        super().__init__(manager, type_, [(name, type_.base_type) for name in type_.attr_names])


@typing_registry.register_attr
class _Components(templates.AttributeTemplate):
    key = VectorType

    def generic_resolve(self, this: VectorType, name: str) -> types.Type | None:
        return this.base_type if name in this.attr_names else None


@lowering_registry.lower_getattr_generic(VectorType)
def _component(context: Any, builder: Any, this: VectorType, value: Any, name: str) -> Any:
    return builder.extract_value(value, this.attr_names.index(name))


@lowering_registry.lower_setattr_generic(VectorType)
def _set_component(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    vector = signature.args[0]
    raise TypingError(f"a {vector} cannot be changed: make a new one with cuda.{vector}(...)")


def _join(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    components: list = []
    for type_, value in zip(signature.args, args, strict=True):
        is_vector = isinstance(type_, VectorType)
        components += cgutils.unpack_tuple(builder, value) if is_vector else [value]
    return cgutils.make_anonymous_struct(builder, components)


def _construct(vector: VectorType, context: Any, *args: types.Type) -> LoweredSignature:
    base, count = vector.base_type, vector.num_elements
    reals = types.Integer | types.Float | types.Boolean
    parts = [base if isinstance(arg, reals) else arg for arg in args]
    fit = all(part == base or getattr(part, "base_type", None) == base for part in parts)
    if not fit or sum(getattr(part, "num_elements", 1) for part in parts) != count:
        raise TypingError(f"it takes {count} components, as numbers or in vectors of {base}")
    return LoweredSignature(vector(*parts), _join)


def _constructors_of(vector: VectorType) -> dict[str, Any]:
    function = typed_function(__name__, vector.name, functools.partial(_construct, vector))
    function.__doc__ = f"A {vector}, from numbers and shorter vectors of {vector.base_type}."
    function.aliases = [f"{name}{vector.num_elements}" for name in _C_NAMES[str(vector.base_type)]]
    return dict.fromkeys([vector.name, *function.aliases], function)


vector_types = {
    f"{name}x{count}": VectorType(getattr(types, name), count)
    for name in _C_NAMES
    for count in (1, 2, 3, 4)
}
constructors = {
    name: function
    for vector in vector_types.values()
    for name, function in _constructors_of(vector).items()
}
globals().update(constructors)
