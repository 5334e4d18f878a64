"""The settings that come from numba-dpex. Our own are in `base.settings`.

Each is read from its environment variable at every access, until a program assigns the attribute.
Any other name is looked up among numba's settings.
"""

import os as _os
import warnings as _warnings
from typing import Any as _Any

from numba.core import config as _numba_config

# Each setting's variable, and its default.
_SETTINGS = {
    "DPEX_OPT": ("NUMBA_DPEX_OPT", 2),
    "DUMP_KERNEL_LAUNCHER": ("NUMBA_DPEX_DUMP_KERNEL_LAUNCHER", 0),
    "DUMP_KERNEL_LLVM": ("NUMBA_DPEX_DUMP_KERNEL_LLVM", 0),
    "OFFLOAD_DIAGNOSTICS": ("NUMBA_DPEX_OFFLOAD_DIAGNOSTICS", 0),
    "SAVE_IR_FILES": ("NUMBA_DPEX_SAVE_IR_FILES", 0),
}


def __getattr__(name: str) -> _Any:
    if name in _SETTINGS:
        return _from_environment(*_SETTINGS[name])
    if not name.startswith("_") and hasattr(_numba_config, name):
        return getattr(_numba_config, name)
    raise AttributeError(
        f"module {__name__!r} has no attribute {name!r}: it has only the settings that have an "
        f"effect, which are {', '.join(_SETTINGS)} and numba's"
    )


def _from_environment(variable: str, default: int) -> int:
    text = _os.environ.get(variable, "").strip()
    try:
        return int(text) if text else default
    except ValueError:
        message = f"{variable} must be an integer, not {text!r}; it counts as {default}"
        _warnings.warn(message, RuntimeWarning, stacklevel=3)
        return default
