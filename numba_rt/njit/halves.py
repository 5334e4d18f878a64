"""An element of a half-precision USM array as a value of compiled host code."""

from typing import Any, ClassVar

import numpy as np
from numba.core import types
from numba.core.typing import templates
from numba.extending import NativeValue, box, lower_builtin, unbox

from ..base.dtypes import numpy_dtype, passed_bits
from ..frontend.target.halves import half_lowering, half_signature, is_half_call
from ..frontend.target.operators import OPERATORS, TRUTH_TESTS
from ..types.elements import HalfType


def _scalar(name: str, bits: int) -> np.generic:
    return np.uint16(bits).view(numpy_dtype(name))


@box(HalfType)
def _box(type_: HalfType, value: Any, c: Any) -> Any:
    function, name = (
        c.pyapi.unserialize(c.pyapi.serialize_object(o)) for o in (_scalar, str(type_))
    )
    bits = c.box(types.uint16, value)
    result = c.pyapi.call_function_objargs(function, [name, bits])
    for temporary in (function, name, bits):
        c.pyapi.decref(temporary)
    return result


@unbox(HalfType)
def _unbox(type_: HalfType, obj: Any, c: Any) -> NativeValue:
    function = c.pyapi.unserialize(c.pyapi.serialize_object(passed_bits))
    bits = c.pyapi.call_function_objargs(function, [obj])
    native = c.unbox(types.uint16, bits)
    for temporary in (function, bits):
        c.pyapi.decref(temporary)
    return native


class _OfHalves(templates.AbstractTemplate):
    metadata: ClassVar = {"target": "cpu"}  # numba's generic ones raise an error for bfloat16

    def generic(self, args: tuple, kws: dict) -> Any:
        key = type(self).key
        return half_signature(self.context, key, args) if is_half_call(key, args) else None


for _key in (*OPERATORS, *TRUTH_TESTS, int, float):
    templates.infer_global(_key)(type("OfHalves", (_OfHalves,), {"key": _key}))
    for _operands in ([HalfType], [HalfType, HalfType], [HalfType, types.Integer]):
        lower_builtin(_key, *_operands)(half_lowering(_key))
