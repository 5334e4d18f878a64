"""What makes operators, methods and attributes that are overloaded for `target="dpex"` work.

dpjit shares the CPU's contexts, in which numba knows the target only while it infers types.
"""

from typing import Any

from numba.core import typed_passes
from numba.core.compiler_machinery import register_pass
from numba.core.target_extension import target_registry
from numba.core.typing import templates

from .host_indexing import NamingLower

_unread = templates.RegistryLoader(templates.builtin_registry)


def _on_its_target(state: Any) -> Any:
    callstack = state.typingctx.callstack
    return callstack.register(state.targetctx.target, None, state.func_id, state.args)


def install_target_attributes(state: Any) -> None:
    """The typing context drops these as it reads numba's registry. Other targets never see them."""
    for template in _unread.new_registrations("attributes"):
        target = getattr(template, "metadata", {}).get("target")
        if target_registry.get(target) is state.targetctx.target:
            with _on_its_target(state):
                state.typingctx.insert_attributes(template(state.typingctx))


@register_pass(mutates_CFG=True, analysis_only=False)
class LowerOnTarget(typed_passes.NativeLowering):
    """numba resolves some overloads again as it lowers them."""

    _name = "numba_rt_lower_on_target"

    @property
    def lowering_class(self) -> type:
        return NamingLower

    def run_pass(self, state: Any) -> bool:
        with _on_its_target(state):
            return super().run_pass(state)
