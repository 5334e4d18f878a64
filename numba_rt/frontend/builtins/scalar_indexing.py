"""`number[()]`, as NumPy's scalars have it. So one line reads a number or an array with no axes."""

import operator
from typing import Any

from numba.core import types
from numba.core.typing import templates

from ...types.elements import HalfType
from ..target.overrides import override, typing_registry

_NUMBERS = (types.Number, types.Boolean, HalfType)


@typing_registry.register_global(operator.getitem)
class _WholeNumber(templates.AbstractTemplate):
    def generic(self, args: tuple, kws: dict) -> Any:
        number, index = args
        is_whole = isinstance(index, types.BaseTuple) and len(index) == 0
        return types.unliteral(number)(*args) if is_whole and isinstance(number, _NUMBERS) else None


def _itself(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.cast(builder, args[0], signature.args[0], signature.return_type)


for _class in _NUMBERS:
    override(operator.getitem, on=(_class, types.BaseTuple))(_itself)
