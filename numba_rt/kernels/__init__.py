"""`@kernel`, `@device_func`, launching and inspection."""

from .. import _core, lowering  # noqa: F401 (lowering makes launches callable under njit)
from ..kernel_api import LocalAccessor, NdRange, Range

_core.set_hook("range_class", Range)
_core.set_hook("nd_range_class", NdRange)
_core.set_hook("local_accessor_class", LocalAccessor)
