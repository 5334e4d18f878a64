"""What a scalar operand of an array expression would be in Python, which decides the dtypes.

numba widens scalar arithmetic to 64 bits, and cannot tell `float` from `np.float64`. So a 64-bit
scalar is traced to where it came from. It is a Python number if no NumPy value has a part in it.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import typeof
from numba.core import ir, ir_utils, types
from numba.np.numpy_support import as_dtype

from ..frontend.statements import operation_of, value_of
from ..types.arrays import is_array
from .loop_dependences import MEASURES, gives_python_number
from .numpy_scalars import PYTHON_NUMBERS, MarkedType, marked, unmarked
from .tasks import TaskType

# The types that may be either a Python number or a NumPy scalar.
_AMBIGUOUS = {**PYTHON_NUMBERS, types.uint64: int, types.boolean: bool}
_PYTHON_TESTS = (operator.not_, operator.is_, operator.is_not, operator.contains)


def common_dtype(kinds: Iterable) -> np.dtype:
    return np.result_type(*(kind() if isinstance(kind, type) else kind for kind in kinds))


@dataclass(frozen=True)
class _Makings:
    """The NumPy values that have a part in a variable's value."""

    dtypes: Sequence[np.dtype] = ()
    variables: Sequence[ir.Var] = ()
    is_opaque: bool = False
    """Whether code that we cannot follow computes it from them."""
    is_numpys: bool = False
    """Whether it is a NumPy scalar even if they are all Python numbers, as `np.sqrt(2.0)` is."""


class Kinds:
    """A kind is a dtype, or the class of a Python number, which is weak, as NumPy 2 says.

    The arguments are those of `Operations`.
    """

    def __init__(
        self, function: Any, type_of: Callable, parse: Callable, library_uses: Mapping
    ) -> None:
        self._function, self._type_of, self._parse = function, type_of, parse
        self._library_uses = library_uses

    def of(self, variable: ir.Var) -> Any:
        """The kind of a number, or of an array's elements."""
        type_ = self._plain_type(variable)
        if dtypes := self._traced(variable):
            return dtypes[0]
        is_literal = isinstance(self._definition(variable), ir.Const | ir.Global | ir.FreeVar)
        if type_ == types.uint64 and is_literal:
            return int
        return PYTHON_NUMBERS.get(type_) or as_dtype(type_)

    def marked_type(self, variable: ir.Var) -> types.Type:
        """Its type as an argument of a dpjit function."""
        type_ = self._plain_type(variable)
        if type_ in PYTHON_NUMBERS and (dtypes := self._traced(variable)):
            return MarkedType(type_, dtypes[0])
        if isinstance(type_, types.BaseTuple):
            origin = self._origin(variable)
            if isinstance(origin, types.BaseTuple):
                return origin
            if operation_of(origin) == "build_tuple":
                return types.Tuple(list(map(self.marked_type, origin.items)))
        return self._type_of(variable)

    def _plain_type(self, variable: ir.Var) -> Any:
        return types.unliteral(self._type_of(variable))

    def _traced(self, root: ir.Var) -> list[np.dtype]:
        """The dtypes of the NumPy values in a variable, of which a number has at most one."""
        known: dict[str, list[np.dtype]] = {}
        pending: list[tuple[ir.Var, _Makings | None]] = [(root, None)]
        while pending:  # a long function would overflow the stack of a recursion
            variable, makings = pending.pop()
            if makings is not None:
                found = [dtype for source in makings.variables for dtype in known[source.name]]
                known[variable.name] = _concluded(self._plain_type(variable), makings, found)
            elif variable.name not in known:
                known[variable.name] = []  # until a cycle has been closed
                makings = self._makings(variable)
                pending += [(variable, makings), *((source, None) for source in makings.variables)]
        return known[root.name]

    def _makings(self, variable: ir.Var) -> _Makings:
        type_ = self._plain_type(variable)
        if type_ is None:
            return _Makings()
        if type_ not in _AMBIGUOUS and (is_array(type_) or isinstance(type_, types.Number)):
            return _Makings(_dtypes_in(type_))
        value = self._origin(variable)
        if isinstance(value, types.Type):
            return _Makings(_dtypes_in(value))
        match operation_of(value):
            case None:
                return _Makings()
            case "phi":
                return _Makings(variables=[v for v in value.incoming_values if _is_variable(v)])
            case "binop" | "inplace_binop" | "unary":
                return _Makings(variables=[] if value.fn in _PYTHON_TESTS else value.list_vars())
            case "getattr" if value.attr in MEASURES:
                return _Makings()
            case "getitem" | "static_getitem" | "getattr":
                return self._makings_of_part(value)
            case "call":
                return self._makings_of_call(value)
        return _Makings(variables=value.list_vars(), is_opaque=True)

    def _makings_of_part(self, value: ir.Expr) -> _Makings:
        whole = self._type_of(value.value)
        if isinstance(whole, types.Record) or (is_array(whole) and value.op != "getattr"):
            return _Makings(is_numpys=True)
        call = self._definition(value.value)
        callee = operation_of(call) == "call" and self._type_of(call.func)
        if not isinstance(callee, TaskType):
            return _Makings(variables=[value.value], is_opaque=not isinstance(whole, types.Number))
        sources = callee.task.sources_of(value.index)
        return _Makings(
            [source for source in sources if isinstance(source, np.dtype)],
            [call.args[source] for source in sources if isinstance(source, int)],
        )

    def _makings_of_call(self, call: ir.Expr) -> _Makings:
        callee = self._type_of(call.func)
        key = getattr(callee, "typing_key", None)
        function, operands = self._parse(call)
        if isinstance(callee, types.NumberClass):
            return _Makings(is_numpys=True)
        if gives_python_number(key):
            return _Makings()
        if any(key is builtin for builtin in (abs, max, min, pow, divmod)):
            return _Makings(variables=call.args)
        if function:  # a reduction has the dtype that we gave it
            has_arrays = any(is_array(self._type_of(operand)) for operand in operands)
            return _Makings(variables=[] if has_arrays else operands, is_numpys=True)
        is_numpys = str(getattr(key, "__module__", "")).startswith("numpy")
        return _Makings(variables=call.list_vars(), is_opaque=True, is_numpys=is_numpys)

    def _origin(self, variable: ir.Var) -> Any:
        """What defines it, seen through tuples. For what comes from outside, its marked type."""
        value = self._definition(variable)
        constant = value_of(self._function, variable)
        if isinstance(constant, np.generic | tuple):
            return typeof(marked(constant))
        if use := self._library_uses.get(value):
            return use.result
        if isinstance(value, ir.Arg):
            given = self._type_of(ir.Var(None, f"arg.{value.name}", value.loc))
            return typeof(marked(given.value)) if isinstance(given, types.Omitted) else given
        if operation_of(value) == "call" and value_of(self._function, value.func) is unmarked:
            return self._type_of(value.args[0])
        if operation_of(value) not in ("exhaust_iter", "static_getitem", "getattr"):
            return value
        if not isinstance(tuple_ := self._type_of(value.value), types.BaseTuple):
            return value
        whole = self._origin(value.value)
        if value.op == "exhaust_iter":
            return whole
        fields = {name: n for n, name in enumerate(getattr(tuple_, "fields", ()))}
        index = fields.get(value.attr) if value.op == "getattr" else value.index
        if isinstance(index, int) and isinstance(whole, types.BaseTuple):
            return whole[index]
        if isinstance(index, int) and operation_of(whole) == "build_tuple":
            return self._origin(whole.items[index])
        return value

    def _definition(self, variable: ir.Var) -> Any:
        return ir_utils.guard(ir_utils.get_definition, self._function, variable)


def _is_variable(value: object) -> bool:
    return isinstance(value, ir.Var)


def _dtypes_in(type_: types.Type) -> list[np.dtype]:
    """Those of the NumPy values in a marked type."""
    if isinstance(type_, MarkedType):
        return [type_.numpy_dtype]
    if isinstance(type_, types.BaseTuple):
        return [dtype for member in type_ for dtype in _dtypes_in(member)]
    if types.unliteral(type_) in (*PYTHON_NUMBERS, types.boolean):
        return []
    if isinstance(type_, types.Number | types.Boolean):
        return [as_dtype(type_)]
    element = getattr(type_, "dtype", None)
    if is_array(type_) and isinstance(element, types.Number | types.Boolean):
        return [as_dtype(element)]
    return _dtypes_in(element) if isinstance(type_, types.List | types.ListType) else []


def _concluded(type_: Any, makings: _Makings, found: list[np.dtype]) -> list[np.dtype]:
    dtypes = list(dict.fromkeys([*makings.dtypes, *found]))
    if type_ not in _AMBIGUOUS:
        return dtypes
    numbas = as_dtype(type_)
    if type_ == types.boolean:
        return [numbas] if dtypes or makings.is_numpys else []
    # An integer that is made of floats is no float.
    dtypes = [dtype for dtype in dtypes if dtype.kind in "biu" or np.can_cast(dtype, numbas)]
    if not dtypes:
        return [numbas] * makings.is_numpys
    # Unseen code may have widened an integer, as `sum` does.
    is_widened = makings.is_opaque and numbas.kind in "iu"
    return [numbas if is_widened else common_dtype([*dtypes, _AMBIGUOUS[type_]])]
