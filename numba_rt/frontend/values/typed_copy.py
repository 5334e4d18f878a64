"""The types in a function that is not yet in SSA form, as far as they can be inferred."""

import contextlib
import copy
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from numba.core import errors, ir, ssa, typeinfer, types

from ..statements import all_statements, reanalyse


def plain_inferer(context: Any, function: Any) -> Any:
    return typeinfer.TypeInferer(context, function, errors.WarningsFixer(errors.NumbaWarning))


class TypedCopy:
    """Its methods take the statements and variables of the original."""

    def __init__(self, state: Any, context: Any, make_inferer: Callable) -> None:
        original, function = state.func_ir, state.func_ir.copy()
        function.blocks = copy.deepcopy(original.blocks)
        originals = {}
        for statement, twin in zip(all_statements(original), all_statements(function), strict=True):
            twin.loc = copy.copy(twin.loc)  # which tells it apart once it has been rewritten
            originals[id(twin.loc)] = statement, twin.loc
        reanalyse(function)
        function = ssa.reconstruct_ssa(function)
        reanalyse(function)

        inferer = make_inferer(context, function)
        with context.callstack.register(
            state.targetctx.target, inferer, function.func_id, state.args
        ):
            for position, (name, type_) in enumerate(
                zip(function.arg_names, state.args, strict=True)
            ):
                inferer.seed_argument(name, position, type_)
            for name, type_ in state.locals.items():
                inferer.seed_type(name, type_)
            for statement in all_statements(function):
                with contextlib.suppress(errors.NumbaError):  # it may lie in a dead branch
                    inferer.constrain_statement(statement)
            inferer.propagate(raise_errors=False)
        self._types = {name: variable.type for name, variable in inferer.typevars.items()}
        signatures = {id(call): getattr(rule, "signature", None) for call, rule in inferer.calls}

        self._names: dict[int, dict[str, str]] = {}
        self._signatures: dict[int, Any] = {}
        self._assigned: dict[str, list] = defaultdict(list)
        self._results: dict[int, types.Type | None] = {}
        for twin in all_statements(function):
            is_added = isinstance(twin, ir.Assign) and getattr(twin.value, "op", None) == "phi"
            if is_added or id(twin.loc) not in originals:
                continue
            statement, _ = originals[id(twin.loc)]
            pairs = zip(_read(statement), _read(twin), strict=False)
            self._names[id(statement)] = {ours.name: theirs.name for ours, theirs in pairs}
            if isinstance(statement, ir.Assign):
                self._results[id(statement)] = result = self._types.get(twin.target.name)
                self._assigned[statement.target.name].append(result)
                self._signatures[id(statement)] = signatures.get(id(twin.value))
        self._kept = originals  # so that no id is used again

    def type_of(self, statement: Any, variable: ir.Var) -> Any:
        """That of a variable which the statement reads, or None."""
        return self._types.get(self._names.get(id(statement), {}).get(variable.name, ""))

    def result_of(self, statement: Any) -> Any:
        return self._results.get(id(statement))

    def signature_of(self, statement: Any) -> Any:
        return self._signatures.get(id(statement))

    def types_of(self, name: str) -> list:
        """One for each assignment to a variable."""
        return self._assigned.get(name, [])


def _read(statement: Any) -> list[ir.Var]:
    source = statement.value if isinstance(statement, ir.Assign) else statement
    if isinstance(source, ir.Var):
        return [source]
    return source.list_vars() if isinstance(source, ir.Inst) else []
