"""What runs a loop over NumPy arrays once a launch has found that its small arrays do not fit.

Only a launch knows their extents, and few loops ever need this. So the serial loop is compiled
then, as host code, and the caller gets its address.
"""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from numba.core import cgutils, ir, target_extension
from numba.core.errors import NumbaPerformanceWarning, TypingError
from numba.core.typing.templates import Signature

from ..errors import Error
from ..ir.small_arrays.storage import NoRoomError
from ..ir.source_lines import SourceLocation
from ..njit.c_calls import RuntimeCalls
from ..njit.cache_guards import token_of_stand_by
from ..njit.unwinding import emit_before_exits
from ..program.c_interface import POINTER
from .device_code import LoopFunction, python_function
from .summation_loops import indented
from .target import TARGET_NAME, jit_for_target


@dataclass
class SerialLoop:
    """`signature` is that of the `LoopTask`, and `body` the Python function of its body."""

    location: SourceLocation
    body: Any
    locals: dict
    signature: Signature
    rank: int
    reductions: int
    options: dict
    _compiled: Any = None

    def __call__(self, failure: BaseException) -> int:
        """The address of its code. Raises the launch's failure unless it can take over."""
        if not isinstance(failure, NoRoomError):
            raise failure
        if self._compiled is None:
            try:
                with target_extension.target_override(TARGET_NAME):
                    self._compiled = self._compile()
            except (Error, TypingError) as error:  # it uses what only a kernel has
                raise failure from error
            where, reason = self.location, str(failure).partition("\n")[0].partition(": ")[2]
            message = f"this prange loop runs serially from now on: {reason}"
            warnings.warn_explicit(
                message.replace("this line", "a line"),
                *(NumbaPerformanceWarning, where.filename, where.line),
            )
        (result,) = self._compiled.overloads.values()
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    def _compile(self) -> Any:
        given, results = self.signature.args, self.signature.return_type
        parameters = [f"_given{n}" for n in range(len(given))]
        totals = parameters[len(given) - self.reductions :]
        passed = [*(f"_k{axis}" for axis in range(self.rank)), *parameters[self.rank :]]
        lines = [f"_results = _body({', '.join(passed)})"]
        lines += [f"{total} = _results[{r}]" for r, total in enumerate(totals)]
        kept = range(self.reductions, len(results), 2)
        lines += [f"if _results[{r + 1}]: _kept{r}, _set{r} = _results[{r}], True" for r in kept]
        for axis in reversed(range(self.rank)):
            lines = [f"for _k{axis} in _given{axis}:", *indented(lines)]
        returned = [*totals, *(f"_kept{r}, _set{r}" for r in kept)]
        lines = [
            *(f"_kept{r}, _set{r} = _type{r}(0), False" for r in kept),
            *lines,
            f"return ({''.join(f'{name}, ' for name in returned)})",
        ]
        names = {f"_type{r}": results[r] for r in kept}
        names["_body"] = self._for_host(_with_blocks(self.body, self._for_host), self.locals)
        loop = self._for_host(python_function(self.location, parameters, lines, names))
        loop.compile(self.signature)
        return loop

    def _for_host(self, function: Any, locals: dict | None = None) -> Any:
        return jit_for_target(function, locals=locals or {}, error_model="numpy", **self.options)


def _with_blocks(body: Any, for_host: Any) -> Any:
    """A copy of the body, in which the checks that outlining has added are host code too."""
    copy: Any = FunctionType(body.__code__, body.__globals__)
    copy._blocks = {label: block.copy() for label, block in body._blocks.items()}
    for block in copy._blocks.values():
        for position, statement in enumerate(block.body):
            value = getattr(statement, "value", None)
            if isinstance(value, ir.Global) and isinstance(value.value, LoopFunction):
                check = ir.Global(value.name, for_host(value.value.py_func), value.loc)
                block.body[position] = ir.Assign(check, statement.target, statement.loc)
    return copy


@contextlib.contextmanager
def standing_by(context: Any, builder: Any, loop: SerialLoop, values: Sequence) -> Iterator[None]:
    """Around a launch in a task's own function, which returns at once if `loop` has run instead."""
    convention, signature = context.call_conv, loop.signature
    token = context.insert_const_string(
        builder.module, token_of_stand_by(context, loop.location.function, loop)
    )
    known = cgutils.add_global_variable(
        builder.module, POINTER, builder.module.get_unique_name(".serial")
    )
    known.linkage, known.initializer = "internal", POINTER(None)

    def run_if_found(address: Any) -> None:
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, address)):
            builder.store(address, known)
            function = builder.bitcast(address, builder.function.type)
            status, results = convention.call_function(
                builder, function, signature.return_type, signature.args, values
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            returned = context.get_return_value(builder, signature.return_type, results)
            convention.return_value(builder, returned)

    def after_failure() -> None:
        unknown = cgutils.alloca_once_value(builder, POINTER(None))  # so each failure is looked at
        calls = RuntimeCalls(context)
        run_if_found(calls.call(builder, "program_find", token=token, found=unknown))

    run_if_found(builder.load(known))
    first = len(builder.function.blocks)
    yield
    emit_before_exits(builder, first, after_failure, to_handler=False)
