"""Library calls in place of the statements that they stand for."""

from collections.abc import Mapping, Sequence
from typing import Any

from numba.core import ir, types

from ..frontend.statements import Statements, operation_of
from ..njit.arrays import held_type
from .library_calls import Use
from .library_creation import Creation
from .numpy_scalars import unmarked_type
from .operations import MethodType, Operations
from .python_calls import call_python
from .report import Report
from .tasks import Task


class LibraryTask(Task):
    """It takes the request's variables, whose types with marks are `marked`, and gives a result."""

    def __init__(self, use: Use, marked: Sequence[types.Type]) -> None:
        self._call, self._marked = use.call, marked
        self.result = unmarked_type(use.result)

    def parameter_type(self, given: types.Type) -> types.Type:
        return held_type(given)

    def result_types(self, arguments: tuple) -> list[types.Type]:
        return [self.result]

    def emit(self, context: Any, builder: Any, arguments: tuple, values: Sequence) -> list:
        return [call_python(context, builder, self._call, self._marked, values, self.result)]


def call_library(function: Any, typemap: dict, uses: Mapping[Any, Use], report: Report) -> None:
    """Replace the statements in `uses`, which go by their expressions if they have one.

    The function's definitions stay as they are, so that scalars can still be traced.
    """
    operations = Operations(function, lambda variable: typemap.get(variable.name), uses)
    lookups = {id(use.request.lookup) for use in uses.values() if use.request.lookup}
    owners = {}
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            value: Any = getattr(statement, "value", None)
            if id(value) in lookups:  # the array's variable may be set again before the call
                owners[id(value)] = new.assign(value.value)
                typemap[owners[id(value)].name] = typemap[value.value.name]
            is_lookup = operation_of(value) == "getattr" and not operations.method_in(value)
            if is_lookup and isinstance(typemap[statement.target.name], MethodType):
                statement = ir.Assign(ir.Const(None, statement.loc), statement.target, new.location)
            new.append(statement)
        block.body = list(new)

    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location, is_store = statement.loc, not isinstance(statement, ir.Assign)
            if (use := uses.get(statement if is_store else statement.value)) is None:
                new.append(statement)
                continue
            variables = use.request.variables
            task = LibraryTask(use, list(map(operations.kinds.marked_type, variables)))
            if use.request.lookup:
                variables[0] = owners[id(use.request.lookup)]
            results = new.call(task, variables)
            typemap[new[-2].target.name] = task._numba_type_
            typemap[results.name] = types.Tuple([task.result])
            if not is_store:
                new.member(results, 0, statement.target)
            report.add(statement.loc.line, f"{use.request.name}: {_description(use)}")
        block.body = list(new)


def _description(use: Use) -> str:
    if not use.is_usm:
        return "a call of NumPy"
    is_new = isinstance(use.request.function, Creation)
    return "an array on the device" if is_new else "a call of the device's library"
