"""The calls that a dpjit function makes otherwise than numba would, for NumPy's answer."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.errors import TypingError

from ..frontend.diagnostics import is_users
from ..frontend.statements import Statements, operation_of
from ..types.arrays import is_array
from .numpy_scalars import with_marks
from .operations import Operations
from .statistics import STATISTICS
from .target import is_dpjit_function, jit_for_target

_compiled = functools.cache(jit_for_target)


def _divmod(dividend: Any, divisor: Any) -> Any:
    return dividend // divisor, dividend % divisor


@functools.cache
def _conversion_to(element: types.Type) -> Callable:
    return lambda array: array.astype(element)


@dataclass(frozen=True)
class Redirect:
    """A call of a dpjit function, in place of an expression."""

    callee: Any
    """The function, or the variable that holds it."""
    arguments: list[ir.Var]
    keywords: dict[str, ir.Var]


class Redirects:
    """Finds them in a function in SSA form. `declared` is the result's type in its signature."""

    def __init__(self, function: Any, operations: Operations, declared: Any) -> None:
        self._function, self._declared = function, declared
        self._type_of, self._marked = operations.type_of, operations.kinds.marked_type

    def find(self, value: Any) -> Redirect | None:
        if operation_of(value) not in ("call", "cast"):
            return None
        if None in map(self._type_of, value.list_vars()):
            return None
        if value.op == "cast":
            return self._returned(value.value)
        if value.vararg:
            return None
        callee, keywords = self._type_of(value.func), dict(value.kws)
        key = getattr(callee, "typing_key", None)
        if key in (divmod, np.divmod) and len(value.args) == 2 and not keywords:
            has_arrays = any(is_array(t) and t.ndim for t in map(self._type_of, value.args))
            return Redirect(_compiled(_divmod), value.args, {}) if has_arrays else None
        if _takes_marks(callee):
            given = [*value.args, *keywords.values()]
            has_marks = any(self._marked(v) != self._type_of(v) for v in given)
            return Redirect(value.func, value.args, keywords) if has_marks else None
        return self._statistic(value, key)

    def _returned(self, variable: ir.Var) -> Redirect | None:
        """A signature converts an array that is returned, as it does a number."""
        given, wanted = self._type_of(variable), self._declared
        if not is_array(given) or type(given) is not type(wanted) or given.dtype == wanted.dtype:
            return None
        are_numbers = all(isinstance(t.dtype, types.Number) for t in (given, wanted))
        if not are_numbers or not np.can_cast(str(given.dtype), str(wanted.dtype), "same_kind"):
            return None
        return Redirect(_compiled(_conversion_to(wanted.dtype)), [variable], {})

    def _statistic(self, call: ir.Expr, key: Any) -> Redirect | None:
        operands, keywords = call.args, dict(call.kws)
        if isinstance(self._type_of(call.func), types.BoundFunction):
            lookup = ir_utils.guard(ir_utils.get_definition, self._function, call.func)
            if operation_of(lookup) == "getattr" and lookup.attr in ("var", "std"):
                key, operands = getattr(np, lookup.attr), [lookup.value, *operands]
        if key not in STATISTICS or not operands:
            return None
        options = list(inspect.signature(key).parameters)[1:]
        keywords |= dict(zip(options, operands[1:], strict=False))
        keywords = {name: v for name, v in keywords.items() if self._type_of(v) != types.none}
        array, statistic = self._type_of(operands[0]), STATISTICS[key]
        is_known = keywords.keys() <= inspect.signature(statistic).parameters.keys()
        if not is_known or type(array) is not types.Array or not array.ndim:
            return None
        is_inexact = isinstance(array.dtype, types.Float | types.Complex)
        return Redirect(_compiled(statistic), operands[:1], keywords) if is_inexact else None

    def result_type(self, context: Any, redirect: Redirect) -> types.Type:
        callee = redirect.callee
        type_ = self._type_of(callee) if isinstance(callee, ir.Var) else types.Dispatcher(callee)
        arguments = tuple(map(self._marked, redirect.arguments))
        keywords = {name: self._marked(v) for name, v in redirect.keywords.items()}
        signature = context.resolve_function_type(type_, arguments, keywords)
        if signature is None:
            raise TypingError(f"{type_} cannot take ({', '.join(map(str, arguments))})")
        return signature.return_type

    def call(self, new: Statements, redirect: Redirect) -> ir.Expr:
        """What it needs first is added to `new`."""

        def passed(variable: ir.Var) -> ir.Var:
            if (type_ := self._marked(variable)) == self._type_of(variable):
                return variable
            return new.call(with_marks, [variable, new.named(type_)])

        callee = redirect.callee
        return ir.Expr.call(
            callee if isinstance(callee, ir.Var) else new.named(callee),
            list(map(passed, redirect.arguments)),
            [(name, passed(variable)) for name, variable in redirect.keywords.items()],
            new.location,
        )


def _takes_marks(callee: types.Type) -> bool:
    """Whether it is a dpjit function that compiles for any types, or is compiled as one."""
    if isinstance(callee, types.Dispatcher):
        return is_dpjit_function(callee.dispatcher) and callee.dispatcher._can_compile
    if not isinstance(callee, types.Function) or not inspect.isfunction(callee.typing_key):
        return False
    # The user's own typers know nothing of marks, but that of `register_jitable` takes any types.
    template = callee.templates[0]
    typer = getattr(template, "_overload_func", None)
    is_jitable = getattr(typer, "__qualname__", "").startswith("register_jitable.")
    return is_jitable and is_users(callee.typing_key) and template._inline.is_never_inline
