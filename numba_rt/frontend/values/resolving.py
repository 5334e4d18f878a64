"""The passes, and what a pipeline needs to run them.

`_Resolve` infers types several times, so it runs only where there is a sign of objects. If
inference then meets one after all, the function is compiled again from the start.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from numba.core import ir, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError

from ...types.classes import is_mutable, is_value_class, users_class
from ..python_rules.inner_functions import InlineInnerFunctions
from ..python_rules.integer_typing import standing_in
from ..statements import Statements, assignments, drop_unread, reanalyse
from . import type_tests
from .class_typing import ClassTyping, has_objects
from .dispatch import as_constant
from .folding import fold, fold_constants
from .method_calls import MethodCalls, drop_lookups, rewrite_base_calls
from .operations import Pack
from .sharing import SUMMARY, Sharing
from .typed_copy import TypedCopy, plain_inferer
from .updates import RESULTS, Updates, return_updated, updated_in

# Keys of a pipeline's state.
_RULES, _INFERER, HAS_OBJECTS = "numba_rt_rules", "numba_rt_inferer", "numba_rt_has_objects"


def add_value_passes(
    manager: Any, state: Any, rules: Callable[[Any], Any], inferer: Callable = plain_inferer
) -> None:
    """`rules` makes the pipeline's own stand-in for a typing context.

    `inferer` makes its `TypeInferer`, of a context and a function.
    """
    state[_RULES], state[_INFERER] = rules, inferer
    manager.add_pass_after(_FoldConstants, InlineInnerFunctions)
    steps = [step for step, _ in manager.passes]
    manager.add_pass_after(_Resolve, steps[steps.index(untyped_passes.ReconstructSSA) - 1])


def _typing(state: Any, *, stops: bool = False) -> ClassTyping:
    return ClassTyping(state[_RULES](state.typingctx), state.targetctx.target, stops=stops)


@contextlib.contextmanager
def typing_objects(state: Any) -> Iterator[None]:
    """For the pass that infers types. It may raise Unresolved; then set HAS_OBJECTS, and retry."""
    typing = _typing(state, stops=not state.get(HAS_OBJECTS))
    with standing_in(state, typing):
        yield
    unpacked = (name for name, type_ in state.typemap.items() if updated_in(type_))
    if typing.has_met_objects or any(not name.startswith(RESULTS) for name in unpacked):
        raise TypingError(
            "a method is chosen at run time, or the class of an object cannot be worked out: "
            "call each method where it is looked up, and make the object in a helper"
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class _FoldConstants(FunctionPass):
    _name = "numba_rt_fold_constants"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        fold_constants(state.func_ir, state.args)
        return True


@register_pass(mutates_CFG=True, analysis_only=False)
class _Resolve(FunctionPass):
    _name = "numba_rt_resolve_objects"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        if not state.get(HAS_OBJECTS) and not _shows_objects(state):
            return False
        state[HAS_OBJECTS] = True
        typing = _typing(state)
        rewrite_base_calls(function, state.args, typing.dispatch.compiled)
        infer = functools.partial(TypedCopy, state, typing, state[_INFERER])
        typed = infer()
        while _take_step(state, typing, typed):
            typed = infer()
        sharing = Sharing(function, typed)
        if parameters := sharing.changed_parameters():
            return_updated(function, parameters)
            sharing = Sharing(function, infer())
        state.metadata[SUMMARY] = sharing.check(parameters)
        return True


def _shows_objects(state: Any) -> bool:
    function = state.func_ir
    values = [statement.value for statement in assignments(function)]
    named = [value.value for value in values if isinstance(value, ir.Global | ir.FreeVar)]
    return (
        any(map(has_objects, state.args))
        or any(is_value_class(value) or as_constant(value) is not value for value in named)
        or any(isinstance(value, Pack) and is_mutable(users_class(value.class_)) for value in named)
        or any(type_tests.is_type_test(function, value) for value in values)
    )


def _take_step(state: Any, typing: ClassTyping, typed: TypedCopy) -> bool:
    """Tests need the types that fields are assigned, and methods need dead branches gone."""
    function, calls = state.func_ir, MethodCalls(state, typing, typed)

    def updating_call(statement: Any, new: Statements) -> bool:
        return bool(updated_in(typed.result_of(statement))) and calls.rewrite(statement, new)

    def decide(statement: Any, new: Statements) -> bool:
        return type_tests.decide(function, typed, statement, new)

    if _rewrite(function, Updates(function, typed).rewrite):
        return True
    if _rewrite(function, updating_call):
        drop_lookups(function, typed)
        return True
    if _rewrite(function, decide):
        drop_unread(
            function, lambda s: s.target.is_temp and type_tests.names_classes(function, s.value)
        )
    elif _rewrite(function, calls.rewrite):
        drop_lookups(function, typed)
    else:
        return False
    fold(function, set(), {})
    return True


def _rewrite(function: Any, replace: Callable[[Any, Statements], bool]) -> bool:
    is_changed = False
    for block in function.blocks.values():
        new = Statements(block.scope, block.loc)
        for statement in block.body:
            new.location = statement.loc
            if replace(statement, new):
                is_changed = True
            else:
                new.append(statement)
        block.body = list(new)
    if is_changed:
        reanalyse(function)
    return is_changed
