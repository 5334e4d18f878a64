"""Keeps a plain njit function in step with the kernels and `@dpjit` functions that it uses."""

from typing import Any

from numba.core import compiler, ir, ir_utils, rewrites, types
from numba.core.cpu import CPUContext
from numba.core.extending import intrinsic
from numba.core.registry import CPUDispatcher
from numba.np.ufunc.dufunc import DUFunc

from ..frontend.diagnostics import is_users
from ..frontend.fingerprint.dependencies import Dependencies, is_kernel
from ..frontend.statements import Statements, assignments
from ..types.kernels import KernelType
from .c_calls import RuntimeCalls
from .cache_guards import token_of_call
from .following_dispatcher import FollowingDispatcher
from .helper_clones import Clone, following, is_users_value, known_value


@rewrites.register_rewrite("before-inference")
class _AgreeWithCallees(rewrites.Rewrite):
    def __init__(self, state: Any) -> None:
        is_njit = isinstance(state.targetctx, CPUContext) and type(state.flags) is compiler.Flags
        function = state.func_ir
        if not is_njit or not is_users(function.func_id.func):
            return
        function._definitions = ir_utils.build_definitions(function.blocks)
        loads = [(s, known_value(state, s.value)) for s in assignments(function)]
        helpers = []
        for statement, value in loads:
            if isinstance(value, FollowingDispatcher) and not isinstance(value, Clone):
                _check_at_entry(function, value, statement.loc)
            elif any(isinstance(v, CPUDispatcher | DUFunc) for v in _members(value)):
                helpers.append((statement, value))
        if helpers and (shared := _read_by_kernels(state)):
            # Code that numba has for such a helper, in memory or on disk, is of an unknown age.
            for statement, helper in helpers:
                if shared & Dependencies(helper, enters_kernels=False).bindings.keys():
                    statement.value = ir.Global("clone", following(helper), statement.loc)
        function._definitions = ir_utils.build_definitions(function.blocks)


def _members(value: object) -> tuple:
    return value if type(value) is tuple else (value,)


def _read_by_kernels(state: Any) -> set:
    """The places of the user's values that any kernel of this function reads."""
    passed = [type_.kernel for type_ in state.args if isinstance(type_, KernelType)]
    kernels = list(filter(is_kernel, Dependencies(state.func_ir.func_id.func, passed).owners))
    read = Dependencies(kernels).bindings if kernels else {}
    return {place for place, binding in read.items() if is_users_value(binding.value)}


def _check_at_entry(function: Any, callee: FollowingDispatcher, location: ir.Loc) -> None:
    """A loop would pay for it in each turn, and a parallel one would drop the exception."""
    block = function.blocks[min(function.blocks)]
    added = Statements(block.scope, location)
    added.call(_require_unchanged, [added.named(callee)])
    position = sum(isinstance(s.value, ir.Arg) for s in block.find_insts(ir.Assign))
    block.body[position:position] = added


@intrinsic
def _require_unchanged(typing_context: Any, callee: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        RuntimeCalls(context).find_program(builder, token_of_call(context, callee.dispatcher))
        return context.get_dummy_value()

    return types.none(callee), generate
