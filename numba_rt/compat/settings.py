"""numba-dpex's settings, as attributes of `numba_rt.config`. None of them has an effect."""

import os
import warnings

from numba.core import config as numba_config

_DEFAULTS: dict[str, int | str] = {
    "BUILD_KERNEL_OPTIONS": "",
    "DEBUG": 0,
    "DEBUGINFO_DEFAULT": 0,
    "DEBUG_KERNEL_LAUNCHER": 0,
    "DPEX_OPT": 2,
    "DUMP_KERNEL_LAUNCHER": 0,
    "DUMP_KERNEL_LLVM": 0,
    "INLINE_THRESHOLD": 2,
    "OFFLOAD_DIAGNOSTICS": 0,
    "SAVE_IR_FILES": 0,
    "TESTING_LOG_DEBUGGING": 0,
    "TESTING_SKIP_NO_DEBUGGING": 1,
}
_IRREGULAR_SUFFIXES = {"DEBUGINFO_DEFAULT": "DEBUGINFO", "DPEX_OPT": "OPT"}


def read(name: str) -> object:
    """One of the settings as the environment has it now, or else numba's of that name."""
    if name not in _DEFAULTS:
        if not hasattr(numba_config, name):
            raise AttributeError(f"module 'numba_rt.config' has no attribute {name!r}")
        return getattr(numba_config, name)
    default, variable = _DEFAULTS[name], f"NUMBA_DPEX_{_IRREGULAR_SUFFIXES.get(name, name)}"
    text = os.environ.get(variable)
    try:
        return default if text is None else type(default)(text)
    except ValueError:
        message = f"{variable} must be an integer, not {text!r}; it counts as {default}"
        warnings.warn(message, RuntimeWarning, stacklevel=4)
        return default
