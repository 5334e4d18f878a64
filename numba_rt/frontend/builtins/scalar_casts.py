"""`astype` of a scalar, which is how NumPy changes a date's unit."""

from typing import Any

from numba.core import types
from numba.core.errors import TypingError
from numba.core.typing import templates
from numba.np.types import NPDatetime, NPTimedelta

from ...types.elements import DateType, is_number, parse_dtype
from ..target.overrides import lowering_registry, typing_registry
from .support import method_type

_PYTHON_TYPES: dict[object, types.Type] = {
    bool: types.boolean,
    int: types.int64,
    float: types.float64,
    complex: types.complex128,
}


class _Scalar:
    """It gives the method's parameters."""

    def astype(self, dtype: Any) -> Any: ...


def element_named(dtype: types.Type) -> types.Type | None:
    return _PYTHON_TYPES.get(getattr(dtype, "typing_key", None)) or parse_dtype(dtype)


def _typer(this: types.Type, dtype: types.Type) -> Any:
    result: Any = element_named(dtype)
    if not is_number(result) and not isinstance(result, DateType):
        raise TypingError("its dtype is a constant, such as np.float32, 'M8[D]' or a.dtype")
    if isinstance(this, types.Complex) and not isinstance(result, types.Complex):
        raise TypingError("a complex number has no real value; take its .real")
    keeps_unit = type(result) is type(this) and getattr(result, "unit", None) == ""
    return (this if keeps_unit else result)(dtype)


def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], signature.return_type)


for _class in (types.Number, types.Boolean, NPDatetime, NPTimedelta):

    @typing_registry.register_attr
    class _AsType(templates.AttributeTemplate):
        key = _class

        def resolve_astype(self, this: types.Type) -> Any:
            return method_type(this, _Scalar, "astype", _typer, key="scalar.astype")


lowering_registry.lower("scalar.astype", types.Any, types.Any)(_lower)
