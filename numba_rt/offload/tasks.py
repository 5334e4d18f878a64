"""The calls that stand in a function's IR for what has been cut out of it."""

import abc
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir as llvm_ir
from numba.core import cgutils, types
from numba.core.imputils import lower_constant
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model


class Task(abc.ABC):
    """Work that becomes a kernel. It is called with values of the host, and gives a tuple."""

    @abc.abstractmethod
    def result_types(self, arguments: tuple) -> Sequence[types.Type]:
        """Type inference may ask several times, as it learns more about the arguments."""

    @abc.abstractmethod
    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> Sequence:
        """Launch and wait. The results are new references."""

    def parameter_type(self, given: types.Type) -> types.Type:
        """What an argument is converted to."""
        return given if isinstance(given, types.StringLiteral) else types.unliteral(given)

    def sources_of(self, result: int) -> list[int | np.dtype]:
        """The dtypes that decide that of a number among the results, or arguments' positions."""
        return []

    @property
    def _numba_type_(self) -> types.Type:
        return TaskType(self)


class TaskType(types.Callable):
    def __init__(self, task: Task) -> None:
        self._task = weakref.ref(task)  # numba keeps every type that it has lowered
        super().__init__(type(task).__name__)

    @property
    def task(self) -> Any:
        return self._task()

    @property
    def key(self) -> Any:
        return self._task

    def get_call_type(self, context: Any, args: tuple, kws: dict) -> Any:
        arguments = tuple(map(self.task.parameter_type, args))
        results = types.Tuple(self.task.result_types(arguments))
        return templates.signature(results, *arguments, recvr=self)

    def get_call_signatures(self) -> tuple[list, bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> type:
        return TaskType


register_model(TaskType)(models.OpaqueModel)


@lower_constant(TaskType)
def _lower_task(context: Any, builder: Any, type_: TaskType, task: Task) -> Any:
    return context.get_dummy_value()


@lower_builtin(TaskType, TaskType, types.VarArg(types.Any))
def _lower_call(context: Any, builder: Any, signature: Any, args: list) -> Any:
    """In a function of its own, so that the caller has one failure to clean up after."""
    called, *arguments = signature.args
    convention, result = context.call_conv, signature.return_type
    type_ = convention.get_function_type(result, arguments)
    function = llvm_ir.Function(builder.module, type_, builder.module.get_unique_name(".task"))
    function.linkage = "internal"
    inner = llvm_ir.IRBuilder(function.append_basic_block("entry"))
    values = convention.decode_arguments(inner, arguments, function)
    results = context.make_tuple(
        inner, result, called.task.emit(context, inner, tuple(arguments), values)
    )
    convention.return_value(inner, context.get_return_value(inner, result, results))

    status, results = convention.call_function(builder, function, result, arguments, args[1:])
    with cgutils.if_unlikely(builder, status.is_error):
        convention.return_status_propagate(builder, status)
    return results
