"""What a dpjit function neither fuses nor leaves to numba: NumPy's function, called in Python.

Given a `USMArray`, that runs the device's library.
"""

import functools
import operator as op
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba.core import ir, types
from numba.core.errors import TypingError
from numba.core.utils import OPERATORS_TO_BUILTINS

from ..backend_api.interop import ArrayClass
from ..frontend.statements import all_statements, definition_of, operation_of
from ..ir.source_lines import SourceLocation
from ..njit.arrays import is_basic_index
from ..types.arrays import USMArrayType, is_array
from ..types.handles import HandleType
from .library_creation import Creation, creates
from .library_names import StandInType, is_library_function, name_of
from .library_operands import Operands
from .library_results import ConstantForm, Form, Mismatch, form_of
from .library_trials import Rejected, tried
from .operations import MethodType, Operations
from .python_calls import constant_in

_ATTRIBUTES = ("real", "imag", "mT")
# The others write files, change the array's own description or give what has no type.
_METHODS = frozenset(
    """
    all any argmax argmin argpartition argsort astype choose clip compress conj conjugate copy
    cumprod cumsum diagonal dot fill flatten item max mean min nonzero partition prod put ravel
    repeat reshape round searchsorted sort squeeze std sum swapaxes take trace transpose var view
    """.split()
)
_TESTS = (op.is_, op.is_not, op.contains, op.not_)
_SYMBOLS = OPERATORS_TO_BUILTINS | {op.matmul: "@", op.imatmul: "@="}


@dataclass(frozen=True)
class _Method:
    name: str

    def __call__(self, array: Any, /, *args: Any, **keywords: Any) -> Any:
        return getattr(array, self.name)(*args, **keywords)


@dataclass(frozen=True)
class _Cast:
    """`np.float32(array)`."""

    class_: type

    def __call__(self, array: Any) -> Any:
        return array.astype(self.class_, copy=False)


@dataclass(frozen=True)
class _Squeeze:
    """`squeeze` with no axis. Types are fixed before shapes are known, so it must drop just one."""

    ndim: int

    def __call__(self, array: Any) -> Any:
        if (result := array.squeeze()).ndim != self.ndim:
            raise ValueError(
                f"in compiled code, squeeze with no axis takes an array with exactly one axis of "
                f"length 1, not one of shape {array.shape}: name the axes"
            )
        return result

    def on_sample(self, array: np.ndarray) -> np.ndarray:
        return array[..., :1].squeeze(-1) if array.ndim else array


def _flat_item(array: Any, key: Any) -> Any:
    return array.flat[key]


def _set_flat_item(array: Any, key: Any, value: Any) -> None:
    array.flat[key] = value


def _flat_view(array: Any) -> Any:
    """For `array.flat` where it is not subscripted. A copy would miss what a loop writes."""
    try:
        return array.reshape(-1, copy=False)
    except ValueError:
        raise ValueError(
            "compiled code can only subscript the flat of an array with these strides: "
            "write a.ravel(), which is a copy"
        ) from None


def _sum(array: Any) -> Any:
    return np.sum(array, axis=0, dtype=np.result_type(array.dtype, 0))


def _extreme(ufunc: np.ufunc, array: Any) -> Any:
    """Python's `min` and `max` pass over any NaN but a first element."""
    extreme = ufunc.reduce(array)
    return np.where(np.isnan(array[0]), array[0], extreme)[()]


_BUILTINS: dict[object, Callable] = {
    sum: _sum,
    any: np.any,
    all: np.all,
    min: functools.partial(_extreme, np.fmin),
    max: functools.partial(_extreme, np.fmax),
}


@dataclass(frozen=True)
class Application:
    """A function, and how it takes a flat list of arguments: the keywords' values come last."""

    function: Callable
    keywords: tuple[str, ...] = ()
    is_starred: bool = False
    """Whether the last one before those is unpacked."""

    def __call__(self, *given: Any) -> Any:
        count = len(given) - len(self.keywords)
        args = (*given[: count - 1], *given[count - 1]) if self.is_starred else given[:count]
        return self.function(*args, **dict(zip(self.keywords, given[count:], strict=True)))


@dataclass(frozen=True, eq=False)
class LibraryCall:
    """What compiled code calls. It is pickled with that."""

    name: str
    application: Application
    result: Form
    where: str

    def __call__(self, *given: Any) -> Any:
        is_dpnps = getattr(self.application.function, "is_dpnps", False)
        operands = Operands(ArrayClass.DPNP if is_dpnps else ArrayClass.OURS)
        try:
            with np.errstate(all="ignore"):  # as kernels do
                result = self.application(*operands.viewed(given))
            return self.result.fitted(result, operands)
        except Mismatch as mismatch:
            raise TypeError(
                f"{self.name} gave {mismatch}, but the function was compiled for {self.result}: "
                "the dtype and the number of dimensions of a result must follow from those of its "
                f"arguments, and from constants\n{self.where}"
            ) from None
        except Exception as error:
            error.add_note(self.where)
            raise


@dataclass(frozen=True)
class Request:
    """A statement, as a call of a Python function."""

    name: str
    function: Callable
    arguments: list[ir.Var]
    keywords: dict[str, ir.Var] = field(default_factory=dict)
    starred: ir.Var | None = None
    lookup: ir.Expr | None = None
    """That of a method, whose array is the first argument."""

    @property
    def variables(self) -> list[ir.Var]:
        return [*self.arguments, *filter(None, [self.starred]), *self.keywords.values()]


@dataclass(frozen=True)
class Use:
    """A statement that becomes a library call."""

    request: Request
    call: LibraryCall
    is_usm: bool

    @property
    def result(self) -> types.Type:
        """With marks."""
        return self.call.result.type


def holds_usm(type_: Any) -> bool:
    if isinstance(type_, types.BaseTuple | types.LiteralList):
        return any(map(holds_usm, type_.types))
    inner = getattr(type_, "dtype", None) or getattr(type_, "type", None)
    return isinstance(type_, USMArrayType) or (isinstance(inner, types.Type) and holds_usm(inner))


class Library:
    """Finds what a library can do of the statements of a function in SSA form."""

    def __init__(self, function: Any, operations: Operations) -> None:
        self._function, self._type_of = function, operations.type_of
        self._marked = operations.kinds.marked_type

    def method_in(self, value: Any) -> MethodType | None:
        if self._is_flat(value):
            return None if self._is_iterated(value) else MethodType(value.attr)
        is_method = operation_of(value) == "getattr" and value.attr in _METHODS
        is_of_array = is_method and is_array(self._type_of(value.value))
        return MethodType(value.attr) if is_of_array else None

    def _is_flat(self, value: Any) -> bool:
        is_flat = operation_of(value) == "getattr" and value.attr == "flat"
        return is_flat and isinstance(self._type_of(value.value), USMArrayType)

    def _is_iterated(self, lookup: ir.Expr) -> bool:
        """Whether an `a.flat` is never subscripted."""
        uses = (s for s in all_statements(self._function) if _subscripted(s) is not None)
        return all(definition_of(self._function, _subscripted(s)) is not lookup for s in uses)

    def request(self, statement: Any) -> Request | None:
        """None also while a type is not yet known."""
        request = self._request(statement)
        given = list(map(self._type_of, request.variables)) if request else [None]
        return request if all(type_ is not None and type_.is_precise() for type_ in given) else None

    def comes_first(self, statement: Any, request: Request) -> bool:
        """Whether numba must not be asked. It would take a USM array for a scalar in places."""
        given = list(map(self._type_of, request.variables))
        if request.function in (op.getitem, op.setitem) and _has_wide_mask(given[1]):
            return True  # which it types, but cannot lower
        if not isinstance(statement, ir.Assign):
            return all(isinstance(t, USMArrayType) for t in given[::2]) and not _is_copy(*given)
        if statement.value.op == "call":
            callee = self._type_of(statement.value.func)
            if isinstance(callee, StandInType | MethodType | types.BoundFunction):
                return not isinstance(callee, types.BoundFunction)
        is_applied = statement.value.op in ("call", "binop", "inplace_binop", "unary")
        return is_applied and any(map(holds_usm, given))

    def has_usm(self, request: Request) -> bool:
        return any(holds_usm(self._type_of(variable)) for variable in request.variables)

    def use(self, request: Request, location: ir.Loc) -> Use:
        """Raises TypingError for what NumPy refuses."""
        function, keywords, is_usm = request.function, request.keywords, self.has_usm(request)
        tried_function = function
        if _is_open_squeeze(request) and is_array(first := self._type_of(request.variables[0])):
            function = _Squeeze(max(first.ndim - 1, 0))
            tried_function = function.on_sample
        elif isinstance(function, Creation):
            has_numpy = any(isinstance(self._type_of(v), types.Array) for v in request.arguments)
            is_usm = not function.leaves_on_host(
                has_usm=is_usm, has_numpy=has_numpy, has_device="device" in keywords
            )
            tried_function = function.on_host
            function = function if is_usm else tried_function
            keywords = {
                k: v for k, v in keywords.items() if not isinstance(self._type_of(v), HandleType)
            }
        positional = request.variables[: len(request.variables) - len(request.keywords)]
        trial = Application(tried_function, tuple(keywords), request.starred is not None)
        try:
            form = self._form(request, trial, [*positional, *keywords.values()], is_usm)
        except TypingError as error:
            raise TypingError(f"{request.name} cannot be compiled here: {error.msg}") from None
        application = Application(function, tuple(request.keywords), trial.is_starred)
        where = str(SourceLocation.of(self._function.func_id.func, location))
        return Use(request, LibraryCall(request.name, application, form, where), is_usm)

    def _form(
        self, request: Request, trial: Application, variables: Sequence, is_usm: bool
    ) -> Form:
        name = request.name.rpartition(".")[2].strip("'")
        try:
            result, samples = tried(trial, variables, self._function, self._marked)
        except Rejected as rejected:
            (complaint,) = rejected.args
            if request.function is op.setitem and isinstance(complaint, ValueError):
                return ConstantForm(None)  # only the real shapes can tell
            listed = ", ".join(str(types.unliteral(self._type_of(v))) for v in variables)
            cause = str(complaint).partition("\n")[0]
            raise TypingError(f"NumPy refuses ({listed}): {cause}") from None
        if name == "broadcast_arrays":  # NumPy only warns of a write, and a USMArray refuses it
            for array in result:
                array.flags.writeable = False
        layout = "C" if name in ("ravel", "ascontiguousarray") else None
        if name in ("reshape", "expand_dims", "squeeze"):
            given = list(map(self._type_of, variables))
            has_order = any(isinstance(t, types.StringLiteral | types.UnicodeType) for t in given)
            layout = "C" if getattr(given[0], "layout", None) == "C" and not has_order else "A"
        return form_of(result, samples, is_usm=is_usm, layout=layout)

    def _request(self, statement: Any) -> Request | None:
        if (whole := _subscripted(statement)) and self._type_of(whole) == MethodType("flat"):
            return self._flat_request(statement, definition_of(self._function, whole))
        if isinstance(statement, ir.SetItem | ir.StaticSetItem):
            index = statement.index if isinstance(statement, ir.SetItem) else statement.index_var
            array = self._type_of(statement.target)
            if not is_array(array) or not array.mutable or index is None:
                return None
            return Request("assignment", op.setitem, [statement.target, index, statement.value])
        value = statement.value
        match operation_of(value):
            case "call":
                return self._call(value)
            case "binop" | "inplace_binop" | "unary" if value.fn not in _TESTS:
                operands = [value.value] if value.op == "unary" else [value.lhs, value.rhs]
                given = list(map(self._type_of, operands))
                extends = value.op == "inplace_binop" and isinstance(given[0], types.List)
                if any(map(is_array, given)) and not extends:
                    return Request(f"'{_SYMBOLS[value.fn]}'", value.fn, operands)
            case "getitem" | "static_getitem" if is_array(self._type_of(value.value)):
                index = value.index if value.op == "getitem" else value.index_var
                return index and Request("indexing", op.getitem, [value.value, index])
            case "getattr" if value.attr in _ATTRIBUTES and is_array(self._type_of(value.value)):
                return Request(f"'{value.attr}'", op.attrgetter(value.attr), [value.value])
            case "getattr" if self._is_flat(value) and self._is_iterated(value):
                return Request("'flat'", _flat_view, [value.value])
        return None

    def _flat_request(self, statement: Any, lookup: Any) -> Request | None:
        is_store = not isinstance(statement, ir.Assign)
        access = statement if is_store else statement.value
        index = access.index if isinstance(access.index, ir.Var) else access.index_var
        if lookup is None or index is None:
            return None
        function = _set_flat_item if is_store else _flat_item
        arguments = [lookup.value, index, *[statement.value] * is_store]
        return Request("'flat'", function, arguments, lookup=lookup)

    def _call(self, call: ir.Expr) -> Request | None:
        callee, keywords = self._type_of(call.func), dict(call.kws)
        rest = list(call.args), keywords, call.vararg
        if isinstance(callee, StandInType):
            return Request(callee.name, self._placing(callee.stand_in.function, call), *rest)
        if isinstance(callee, MethodType | types.BoundFunction):
            lookup = definition_of(self._function, call.func)
            if not self.method_in(lookup):
                return None
            arguments, method = [lookup.value, *call.args], _Method(lookup.attr)
            return Request(f"'{lookup.attr}'", method, arguments, keywords, call.vararg, lookup)
        if isinstance(callee, types.NumberClass):
            if len(call.args) != 1 or not is_array(self._type_of(call.args[0])):
                return None
            return Request(f"np.{callee.instance_type}", _Cast(constant_in(callee)), *rest)
        key: Any = getattr(callee, "typing_key", None)
        if creates(key):
            return Request(name_of(key), self._placing(key, call), *rest)
        first = self._type_of(call.args[0]) if len(call.list_vars()) == 2 and call.args else None
        if isinstance(first, USMArrayType) and key in _BUILTINS:
            is_defined = first.ndim == 1 or (key is sum and first.ndim > 1)
            return Request(key.__name__, _BUILTINS[key], *rest) if is_defined else None
        if key is sum and holds_usm(first):
            return Request("sum", sum, *rest)
        return Request(name_of(key), key, *rest) if is_library_function(key) else None

    def _placing(self, function: Any, call: ir.Expr) -> Any:
        """An array that is made of a USM array stays beside it."""
        has_usm = any(holds_usm(self._type_of(variable)) for variable in call.list_vars())
        return Creation(function, is_dpnps=False) if has_usm and creates(function) else function


def _is_open_squeeze(request: Request) -> bool:
    is_squeeze = request.function is np.squeeze or request.function == _Method("squeeze")
    return is_squeeze and len(request.variables) == 1 and not request.keywords


def _subscripted(statement: Any) -> ir.Var | None:
    if isinstance(statement, ir.SetItem | ir.StaticSetItem):
        return statement.target
    is_read = operation_of(getattr(statement, "value", None)) in ("getitem", "static_getitem")
    return statement.value.value if is_read else None


def _has_wide_mask(index: types.Type) -> bool:
    parts = index if isinstance(index, types.BaseTuple) else [index]
    return any(is_array(part) and part.dtype == types.boolean and part.ndim != 1 for part in parts)


def _is_copy(array: Any, index: types.Type, value: Any) -> bool:
    """Whether storing one USM array in another is a matter for a kernel or for the runtime."""
    if not is_basic_index(index):
        return False
    parts = index if isinstance(index, types.BaseTuple) else [index]
    added = sum((part == types.none) - isinstance(part, types.Integer) for part in parts)
    is_view = array.ndim + added > 0 or types.ellipsis in parts
    return is_view and array.ndim + added >= value.ndim
