"""`@kernel`, `@device_func`, launching and inspection."""

from .. import _core, lowering  # noqa: F401 (lowering makes launches callable under njit)
from ..kernel_api import Range

_core.set_hook("range_class", Range)
