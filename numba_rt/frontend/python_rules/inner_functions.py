"""Inlining the calls of inner functions and lambdas.

numba's inliner drops keyword arguments, pairs defaults with the wrong parameters, and refuses
a second assignment to a `nonlocal`. It is left the functions that are passed on, and not called.
"""

import inspect
from collections import Counter
from types import CellType, CodeType, FunctionType
from typing import Any

from numba.core import analysis, ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError

from ..statements import (
    Statements,
    all_statements,
    assignments,
    definition_of,
    names_read,
    new_label,
    operation_of,
    reanalyse,
)
from .generator_reductions import take_reducer
from .translation import nonlocals_set_by, translate
from .unset_variables import UNSET_IS_ZERO, check_unset_variables

_WITHOUT_EFFECT = ("make_function", "build_tuple", "build_map", "getattr")


@register_pass(mutates_CFG=True, analysis_only=False)
class InlineInnerFunctions(FunctionPass):
    _name = "numba_rt_inline_inner_functions"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        if not _inner_functions(function):
            return False
        _Inliner(function, checks_unset=UNSET_IS_ZERO not in state).run()
        for dead in analysis.compute_cfg_from_blocks(function.blocks).dead_nodes():
            del function.blocks[dead]
        _remove_unused_definitions(function)
        ir_utils.merge_adjacent_blocks(function.blocks)
        function.blocks = ir_utils.rename_labels(function.blocks)
        reanalyse(function)
        for inner in _inner_functions(function):
            _check_passed_on(function, inner)
        return True


def _inner_functions(function: Any) -> list[ir.Expr]:
    return [s.value for s in assignments(function) if operation_of(s.value) == "make_function"]


def _cells(function: Any, inner: ir.Expr) -> dict[str, ir.Var | ir.FreeVar]:
    """What each free variable of an inner function is in the function that defines it."""

    def cell(variable: ir.Var) -> ir.Var | ir.FreeVar:
        return cell(function._definitions[variable.name][0]) if is_copy(variable) else variable

    def is_copy(value: object) -> bool:
        return isinstance(value, ir.Var) and value.is_temp

    items = definition_of(function, inner.closure).items if inner.closure else []
    return dict(zip(inner.code.co_freevars, map(cell, items), strict=True))


def _defaults(function: Any, inner: ir.Expr) -> dict[str, ir.Var]:
    code = inner.code
    values = definition_of(function, inner.defaults).items if inner.defaults else []
    names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
    defaults = dict(zip(names, values, strict=True))
    if inner.keyword_defaults:
        pairs = definition_of(function, inner.keyword_defaults).items
        defaults |= {definition_of(function, key).value: value for key, value in pairs}
    return defaults


def _keep_defaults(function: Any) -> None:
    """A default is the value at the definition, and its variable may be set again later."""
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            if operation_of(getattr(statement, "value", None)) == "make_function":
                inner = statement.value
                defaults = _defaults(function, inner).items()
                inner.kept = [(name, new.assign(value)) for name, value in defaults]
            new.append(statement)
        block.body = list(new)


class _Inliner:
    def __init__(self, function: Any, checks_unset: bool) -> None:
        self._checks_unset = checks_unset
        self._function = function
        self._callers: dict[int, tuple[CodeType, ...]] = {}
        """For a block, the inner functions whose inlined calls it lies in."""

    def run(self) -> None:
        _keep_defaults(self._function)
        while self._inline_one():
            pass

    def _inline_one(self) -> bool:
        function = self._function
        function._definitions = ir_utils.build_definitions(function.blocks)
        for label, block in function.blocks.items():
            for position, statement in enumerate(block.body):
                if operation_of(getattr(statement, "value", None)) == "call":
                    inner = definition_of(function, statement.value.func)
                    if operation_of(inner) == "make_function":
                        self._inline(label, position, inner)
                        return True
        return False

    def _inline(self, label: int, position: int, inner: ir.Expr) -> None:
        function, code = self._function, inner.code
        block, callers = function.blocks[label], self._callers.get(label, ())
        reducer = None
        if code.co_flags & inspect.CO_GENERATOR:
            position, reducer = take_reducer(function, block, position)
        call = block.body[position]
        if code in callers:
            raise TypingError("recursion of an inner function is not supported", call.loc)

        empty_cells = tuple(CellType(None) for _ in code.co_freevars)
        python = FunctionType(code, function.func_id.func.__globals__, closure=empty_cells)
        binding = Statements(block.scope, call.loc)
        arguments = _bound(python, dict(inner.kept), call.value, binding)
        callee = translate(python)
        if self._checks_unset:  # now, so that each call starts afresh
            check_unset_variables(callee, code.co_cellvars)
        if reducer:
            reducer.absorb(callee)
            arguments += reducer.extra
        _keep_defaults(callee)
        cells = _cells(function, inner)
        _rename_variables(callee, block.scope, cells, call.loc)

        after = new_label(function)
        rest = function.blocks[after] = ir.Block(block.scope, block.loc)
        rest.body = block.body[position + 1 :]
        self._callers[after] = callers
        body = ir_utils.add_offset_to_labels(callee.blocks, after + 1)
        block.body = [*block.body[:position], *binding, ir.Jump(min(body), call.loc)]
        for inlined_label, inlined in body.items():
            inlined.scope = block.scope
            _connect(inlined, arguments, cells, call.target, after)
            function.blocks[inlined_label] = inlined
            self._callers[inlined_label] = (*callers, code)


def _bound(
    python: FunctionType, defaults: dict[str, ir.Var], call: ir.Expr, new: Statements
) -> list[ir.Var]:
    """The value of each parameter, by Python's rules."""
    parameters = list(inspect.signature(python).parameters.values())
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        raise TypingError("an inner function cannot take **kwargs", call.loc)
    signature = inspect.Signature(
        [p.replace(default=defaults.get(p.name, p.empty)) for p in parameters]
    )
    positional, keywords = list(call.args), dict(call.kws)
    if call.vararg:
        if defaults or any(p.kind is p.VAR_POSITIONAL for p in parameters):
            raise TypingError(
                "an inner function with defaults or *args cannot be called with *; "
                "write its arguments out",
                call.loc,
            )
        count = len(parameters) - len(positional) - len(keywords)
        unpacked = new.assign(ir.Expr.exhaust_iter(call.vararg, count, call.loc))
        positional += [new.member(unpacked, position) for position in range(count)]
    try:
        bound = signature.bind(*positional, **keywords)
    except TypeError as error:
        raise TypingError(f"{python.__name__}(): {error}", call.loc) from None
    bound.apply_defaults()
    # Copies, since the body may set a caller's variable before it has read every argument.
    return [
        new.assign(ir.Expr.build_tuple(list(v), call.loc) if isinstance(v, tuple) else v)
        for v in bound.arguments.values()
    ]


def _rename_variables(callee: Any, scope: ir.Scope, cells: dict, location: ir.Loc) -> None:
    """Its own variables become new ones in `scope`, and its nonlocals the caller's."""
    renamed: dict[str, ir.Var] = {}

    def rename(variable: ir.Var, _: None) -> ir.Var:
        if variable.name not in renamed:
            source_name = variable.name.partition(".")[0]
            cell = cells.get(source_name)
            if isinstance(cell, ir.FreeVar):
                raise TypingError(
                    f"'{source_name}' belongs to a function that is not compiled, "
                    "so it cannot be assigned here",
                    location,
                )
            renamed[variable.name] = cell or scope.redefine(f"{source_name}.inner", variable.loc)
        return renamed[variable.name]

    ir_utils.visit_vars(callee.blocks, rename, None)


def _connect(block: ir.Block, arguments: list, cells: dict, result: ir.Var, after: int) -> None:
    for statement in block.find_insts(ir.Assign):
        value = statement.value
        if isinstance(value, ir.Arg):
            statement.value = arguments[value.index]
        elif isinstance(value, ir.FreeVar):
            statement.value = cells[value.name]
        elif operation_of(value) == "cast":  # to the return type
            statement.value = value.value
    if isinstance(end := block.terminator, ir.Return):
        block.body[-1:] = [ir.Assign(end.value, result, end.loc), ir.Jump(after, end.loc)]


def _remove_unused_definitions(function: Any) -> None:
    """numba cannot type an inner function, nor its annotations."""

    def is_unused(statement: Any) -> bool:
        if not isinstance(statement, ir.Assign) or uses[statement.target.name]:
            return False
        is_plain = isinstance(statement.value, ir.Var | ir.Const | ir.Global | ir.FreeVar)
        return is_plain or operation_of(statement.value) in _WITHOUT_EFFECT

    while True:
        uses = Counter(name for s in all_statements(function) for name in names_read(s))
        if not any(map(is_unused, all_statements(function))):
            return
        for block in function.blocks.values():
            block.body = [statement for statement in block.body if not is_unused(statement)]


def _check_passed_on(function: Any, inner: ir.Expr) -> None:
    """numba compiles such a function apart, and finds what it captures by name."""
    cells = _cells(function, inner)
    if nonlocals_set_by(inner.code) or any(cell.name != name for name, cell in cells.items()):
        raise TypingError(
            f"'{inner.code.co_name}' shares variables with the function around it, so it can be "
            "called, but not passed on or chosen at run time",
            inner.loc,
        )
