"""`@kernel`, `@device_func`, launching and inspection."""

from .. import _core, njit  # noqa: F401 (njit makes launches callable in compiled code)
from ..frontend.target import overrides
from ..kernel_api import LocalAccessor, NdRange, Range

_core.register_kernels(
    range_class=Range, nd_range_class=NdRange, local_accessor_class=LocalAccessor
)


@overrides.fill.implement
def _load_builtins() -> None:
    """At the first compilation, which keeps `import numba_rt` short."""
    from ..frontend import builtins  # noqa: F401
