"""The workarounds that are passes over a kernel's IR, in the order in which they run."""

from ....ir.pipeline import Pass, on_kernel
from ....ir.reading import Checks
from .float_order import keep_float_order
from .joins import protect_joins
from .narrow_wraps import narrow_wrapped_indices
from .private_memory import make_private_addresses_opaque
from .workarounds import workaround
from .wraps import separate_wrapped_accesses


def workaround_passes(ndim: int) -> list[Pass]:
    """For a kernel in the loop forms, before its builtins are lowered."""
    return [
        on_kernel(narrow_wrapped_indices),
        on_kernel(protect_joins, ndim),
        on_kernel(keep_float_order),
        on_kernel(separate_wrapped_accesses, ndim),
        on_kernel(make_private_addresses_opaque, ndim),
    ]


@workaround("unmasked_checks")
def unmasked_checks() -> Checks:
    """Not for code that may be built without the optimiser, where all must reach a vote."""
    return Checks.BRANCH_TOGETHER
