"""Halves in the host code of a dpjit function, and in the source of generated kernels."""

from typing import Any

from numba.core import types, typing

from ..base.dtypes import HALF_NAMES
from ..frontend.target.element_rules import common_element
from ..types.elements import HalfType, has_half, type_of_half_value

HALF_CLASSES = {f"_{name}": HalfType(name) for name in HALF_NAMES}
"""Globals of all generated functions."""


def class_name(dtype: object) -> str:
    """What generated source calls the scalar class of a dtype or a numba type."""
    return f"_{dtype}" if str(dtype) in HALF_NAMES else f"_np.{dtype}"


class HalfTyping:
    """Stands in for the typing context, to which `np.float16` is a type that it cannot lower."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    unify_types = typing.BaseContext.unify_types
    resolve_value_type_prefer_literal = typing.BaseContext.resolve_value_type_prefer_literal

    def unify_pairs(self, *pair: types.Type) -> types.Type | None:
        return (has_half(pair) and common_element(*pair)) or self._context.unify_pairs(*pair)

    def resolve_value_type(self, value: object) -> types.Type:
        return type_of_half_value(value) or self._context.resolve_value_type(value)

    def resolve_getattr(self, owner: types.Type, name: str) -> types.Type | None:
        value = getattr(owner.pymod, name, None) if isinstance(owner, types.Module) else None
        return type_of_half_value(value) or self._context.resolve_getattr(owner, name)
