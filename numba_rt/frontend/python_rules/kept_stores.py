"""numba's inlining passes, kept from removing stores.

They end by dropping each store and in-place operator whose array seems never to be read again,
and they miss that an item of a list, or a row from a loop over an array, is another's view.
"""

from typing import Any

from numba.core import ir, typed_passes, untyped_passes
from numba.core.compiler_machinery import register_pass

from ..statements import operation_of

_USE = "$kept"


def _written_by(statement: Any) -> ir.Var | None:
    if isinstance(statement, ir.SetItem):
        return statement.target
    is_in_place = (
        isinstance(statement, ir.Assign) and operation_of(statement.value) == "inplace_binop"
    )
    return statement.target if is_in_place else None


def _is_use(statement: Any) -> bool:
    return isinstance(statement, ir.SetAttr) and statement.attr == _USE


class _KeepingStores:
    """While the pass runs, each store is followed by a use of its array."""

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                block.body.append(statement)
                if array := _written_by(statement):
                    block.body.append(ir.SetAttr(array, _USE, array, statement.loc))
        has_changed = super().run_pass(state)  # type: ignore[misc]
        for block in state.func_ir.blocks.values():
            block.body = [statement for statement in block.body if not _is_use(statement)]
        return has_changed


@register_pass(mutates_CFG=True, analysis_only=False)
class InlineClosures(_KeepingStores, untyped_passes.InlineClosureLikes):
    _name = "numba_rt_inline_closures"


@register_pass(mutates_CFG=True, analysis_only=False)
class InlineOverloads(_KeepingStores, typed_passes.InlineOverloads):
    _name = "numba_rt_inline_overloads"
