"""Assigning to a record's field that is an array. numba copies that many bytes from any array."""

import operator
from typing import Any

from numba.core import types

from ..target.overrides import override


@override(setattr, on=(types.Record, types.Any))
def _set_field(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (record_type, value_type), (record, name, value) = signature.args, args
    field_type = record_type.typeof(name)
    if not isinstance(field_type, types.NestedArray):
        return context.numbas_setattr(name, signature)(builder, (record, value))
    field = context.get_getattr(record_type, name)(context, builder, record_type, record, name)
    whole = context.get_constant_generic(builder, types.slice2_type, slice(None))
    assignment = types.none(field_type, types.slice2_type, value_type)
    return context.get_function(operator.setitem, assignment)(builder, [field, whole, value])
