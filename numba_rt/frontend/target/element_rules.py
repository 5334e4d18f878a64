"""Where the rules for halves and for dates take the place of numba's, in all device code."""

import functools
import operator as op
from collections.abc import Sequence
from typing import Any, ClassVar

from numba.core import types, typing
from numba.core.typeconv import Conversion
from numba.core.typing import templates

from ...types.elements import (
    DateType,
    HalfType,
    has_half,
    is_number,
    promoted,
    type_of_half_value,
    with_our_halves,
)
from .date_units import common_date, date_conversion, is_date_cast
from .dates import date_lowering, date_signature, is_date_call
from .halves import half_lowering, half_signature, is_half_call
from .operators import OPERATORS, key_of
from .overrides import Lowering, typing_registry


def common_element(*pair: types.Type) -> types.Type | None:
    """The type of a variable that is given both, if one is a half's or a date's."""
    if has_half(pair) and all(map(is_number, pair)):
        return promoted(pair)
    return common_date(*pair) if is_date_cast(*pair) else None


def element_lowering(function: Any, args: Sequence[types.Type]) -> Lowering | None:
    key = key_of(function)
    if _compares_half_dtypes(key, args):
        return functools.partial(_compare_dtypes, key)
    if is_half_call(key, args):
        return half_lowering(key)
    return date_lowering(function, key) if is_date_call(function, key, args) else None


def _compares_half_dtypes(key: object, args: Sequence[types.Type]) -> bool:
    are_dtypes = key in (op.eq, op.ne) and all(isinstance(arg, types.DTypeSpec) for arg in args)
    return are_dtypes and has_half(arg.dtype for arg in args)


def _compare_dtypes(key: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant(
        types.boolean, key(*(with_our_halves(arg.dtype) for arg in signature.args))
    )


def _element_signature(context: Any, function: Any, args: Sequence[types.Type]) -> Any:
    """For a call that has an `element_lowering`."""
    key = key_of(function)
    if _compares_half_dtypes(key, args):
        return types.boolean(*args)
    if is_half_call(key, args):
        return half_signature(context, key, args)
    return date_signature(function, key, args)


class _Operator(templates.AbstractTemplate):
    """numba resolves an operator again as it lowers it, and then asks only its templates."""

    metadata: ClassVar = {"target": "cpu"}  # so it comes before the generic ones

    def generic(self, args: tuple, kws: dict) -> Any:
        key = type(self).key
        return element_lowering(key, args) and _element_signature(self.context, key, args)


for _key in OPERATORS:
    typing_registry.register_global(_key)(type("Operator", (_Operator,), {"key": _key}))


class ElementTyping(typing.Context):
    """numba's typing context, with these rules in front."""

    def resolve_value_type(self, value: object) -> types.Type:
        if isinstance(value, DateType):
            return types.NumberClass(value)
        return type_of_half_value(value) or super().resolve_value_type(value)

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        if not kws and element_lowering(func, args):
            return _element_signature(self, func, args)
        return super().resolve_function_type(func, args, kws)

    def can_convert(self, fromty: types.Type, toty: types.Type) -> Conversion | None:
        if fromty != toty and isinstance(toty, DateType) and is_date_cast(fromty, toty):
            return date_conversion(fromty, toty)
        if isinstance(fromty, HalfType) and not isinstance(toty, HalfType) and is_number(toty):
            single = self.can_convert(types.float32, toty)
            return single and max(single, Conversion.promote)
        return super().can_convert(fromty, toty)

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        return common_element(first, second) or super().unify_pairs(first, second)
