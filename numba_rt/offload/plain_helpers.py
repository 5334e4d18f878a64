"""Undecorated functions that a dpjit function calls. They are compiled as dpjit functions too."""

import functools
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any

from numba.core import ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass

from ..frontend.diagnostics import is_users
from ..frontend.fingerprint.bindings import uses_objmode
from ..frontend.fingerprint.provenance import is_library
from ..frontend.statements import assignments
from ..njit.helper_clones import known_value
from .target import jit_for_target

_helpers: weakref.WeakSet[Callable] = weakref.WeakSet()


def has_type(state: Any, value: object) -> bool:
    try:
        state.typingctx.resolve_value_type(value)
    except ValueError:
        return False
    return True


def is_plain_helper(function: Callable) -> bool:
    return function in _helpers


@functools.lru_cache(maxsize=1024)
def _compiled(helper: Callable, boundscheck: bool, fastmath: frozenset[str]) -> Any:
    _helpers.add(helper)
    return jit_for_target(helper, boundscheck=boundscheck, fastmath=set(fastmath))


@register_pass(mutates_CFG=False, analysis_only=False)
class CompilePlainHelpers(FunctionPass):
    _name = "numba_rt_compile_plain_helpers"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function, flags = state.func_ir, state.flags
        if uses_objmode(state.func_id.func):  # whose callees' globals are not followed
            return False
        fastmath = frozenset(flags.fastmath.flags if flags.fastmath else ())
        for statement in assignments(function):
            value: Any = known_value(state, statement.value)
            is_plain = isinstance(value, FunctionType) and is_users(value) and not is_library(value)
            if is_plain and not has_type(state, value):
                helper = _compiled(value, bool(flags.boundscheck), fastmath)
                statement.value = ir.Global(value.__name__, helper, statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)
        return True
