"""What a scalar operand of an array expression would be in Python, which decides the dtypes.

numba widens scalar arithmetic to 64 bits, and cannot tell `float` from `np.float64`. So a 64-bit
scalar is traced to where it came from. If that is unknown, it counts as a Python number.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.np.numpy_support import as_dtype

from ..lowering.statements import operation_of
from ..types.arrays import is_array
from .tasks import TaskType

_PYTHON_NUMBERS = {
    types.int64: int,
    types.uint64: int,
    types.float64: float,
    types.complex128: complex,
}


def common_dtype(kinds: Iterable) -> np.dtype:
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in kinds))


class Kinds:
    """A kind is a dtype, or the class of a Python number, which gives way to any dtype.

    `type_of` and `parse` are those of `Operations`.
    """

    def __init__(self, function: Any, type_of: Callable, parse: Callable) -> None:
        self._function, self._type_of, self._parse = function, type_of, parse

    def of(self, variable: ir.Var) -> Any:
        """The kind of a number, or of an array's elements."""
        return self._traced(variable, {})

    def _traced(self, variable: ir.Var, known: dict[str, Any]) -> Any:
        """None for what is no number, or has no type yet."""
        type_ = types.unliteral(self._type_of(variable))
        element = type_.dtype if is_array(type_) else type_
        if not isinstance(element, types.Number | types.Boolean):
            return None
        if type_ not in _PYTHON_NUMBERS:
            return as_dtype(element)
        if variable.name not in known:
            python, numbas = _PYTHON_NUMBERS[type_], as_dtype(type_)
            # This also stands until a cycle has been closed.
            known[variable.name] = numbas if type_ == types.uint64 else python
            if (dtype := self._dtype(self._definition(variable), numbas, known)) is not None:
                known[variable.name] = common_dtype([dtype, python])
        return known[variable.name]

    def _dtype(self, value: Any, numbas: np.dtype, known: dict[str, Any]) -> np.dtype | None:
        """That of the NumPy scalars in a value, if it has any."""
        function, operands = self._parse(value)
        match operation_of(value):
            case None:
                is_named = isinstance(value, ir.Global | ir.FreeVar)
                return numbas if is_named and isinstance(value.value, np.generic) else None
            case "getitem" | "static_getitem":
                if is_array(self._type_of(value.value)):
                    return numbas
                return self._member(value, numbas, known)
            case "phi":
                operands = [v for v in value.incoming_values if isinstance(v, ir.Var)]
            case "call":
                callee = self._type_of(value.func)
                key = getattr(callee, "typing_key", None)
                if isinstance(callee, types.NumberClass):
                    return numbas
                if any(key is builtin for builtin in (abs, max, min)):
                    operands = value.args
                elif not function or key is math.erf:
                    return None
                elif not self._dtypes(operands, known):
                    return numbas  # `np.sqrt(2.0)` is no Python number
        if any(is_array(self._type_of(operand)) for operand in operands):
            return numbas
        if not (dtypes := self._dtypes(operands, known)):
            return None
        return common_dtype(dtypes)

    def _member(self, value: Any, numbas: np.dtype, known: dict[str, Any]) -> np.dtype | None:
        """That of a prange loop's result."""
        call = self._definition(value.value)
        callee = operation_of(call) == "call" and self._type_of(call.func)
        if not isinstance(callee, TaskType):
            return None
        sources = callee.task.sources_of(value.index)
        dtypes = self._dtypes((call.args[s] for s in sources if isinstance(s, int)), known)
        dtypes += [source for source in sources if isinstance(source, np.dtype)]
        # An integer that a helper makes of floats is no float.
        dtypes = [dtype for dtype in dtypes if np.can_cast(dtype, numbas, "same_kind")]
        return common_dtype(dtypes) if dtypes else None

    def _dtypes(self, variables: Iterable[ir.Var], known: dict[str, Any]) -> list[np.dtype]:
        """A boolean may be Python's, and widens nothing."""
        kinds = [self._traced(variable, known) for variable in variables]
        return [kind for kind in kinds if isinstance(kind, np.dtype) and kind.kind != "b"]

    def _definition(self, variable: ir.Var) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._function, variable)
