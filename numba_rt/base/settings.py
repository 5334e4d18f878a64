"""Our environment settings; numba-dpex's are in `config`. Each is read when it is needed."""

import math
import numbers
import os
import re
from pathlib import Path

from .. import config
from . import cgroups, ranks

_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def default_device() -> str | None:
    """NUMBA_RT_DEVICE: the selector used where none is given."""
    return os.environ.get("NUMBA_RT_DEVICE") or None


def host_threads() -> int:
    """NUMBA_RT_NUM_THREADS: threads of the host device.

    By default it is this rank's share of the cores, and of any quota on their time.
    """
    setting = os.environ.get("NUMBA_RT_NUM_THREADS", "").strip()
    if not setting:
        quota = cgroups.cpu_quota() / max(ranks.placement().local_size, 1)
        return math.ceil(min(len(ranks.share_of_cores()), quota))
    if not setting.isdecimal() or not 1 <= int(setting) <= 4096:
        raise ValueError(f"NUMBA_RT_NUM_THREADS must be a number from 1 to 4096, not {setting!r}")
    return int(setting)


def host_cpu() -> str | None:
    """NUMBA_RT_HOST_CPU: an x86-64 level, such as x86-64-v3, in place of this machine's CPU."""
    return os.environ.get("NUMBA_RT_HOST_CPU") or None


def use_libmvec() -> bool:
    """NUMBA_RT_LIBMVEC: 0 keeps host kernels from calling glibc's vector math."""
    return _switch("NUMBA_RT_LIBMVEC", default=True)


def boundscheck(option: object = None) -> bool:
    """Whether a kernel with this `boundscheck` option, or with None, checks its indices.

    NUMBA_RT_BOUNDSCHECK: 0 turns the default off, and 1 overrules the option.
    """
    default = _switch("NUMBA_RT_BOUNDSCHECK", default=True)
    is_forced = _switch("NUMBA_RT_BOUNDSCHECK", default=False)
    return is_forced or (default if option is None else bool(option))


def check_races() -> bool:
    """NUMBA_RT_CHECK_RACES: 1 checks every launch of the process. It is read once, on import."""
    return _switch("NUMBA_RT_CHECK_RACES", default=False)


def optimisation_level() -> int:
    """`config.DPEX_OPT` as one of LLVM's levels, from 0 to 3."""
    level = config.DPEX_OPT
    if not isinstance(level, numbers.Integral):
        raise TypeError(f"numba_rt.config.DPEX_OPT must be an integer, not {level!r}")
    return min(max(int(level), 0), 3)


def verify_ir() -> bool:
    """NUMBA_RT_VERIFY_IR: 1 runs the verifier after each of the compiler's own passes."""
    return _switch("NUMBA_RT_VERIFY_IR", default=False)


def cache_dir() -> Path:
    """NUMBA_RT_CACHE_DIR: the disk cache's folder; by default numba_rt in the user's cache."""
    if setting := os.environ.get("NUMBA_RT_CACHE_DIR"):
        return Path(os.path.expanduser(setting))
    caches = os.environ.get("XDG_CACHE_HOME", "")
    return Path(caches if os.path.isabs(caches) else os.path.expanduser("~/.cache"), "numba_rt")


def cache_size() -> int:
    """NUMBA_RT_CACHE_SIZE: the disk cache's limit, set in MiB and returned in bytes; 0 is off."""
    setting = os.environ.get("NUMBA_RT_CACHE_SIZE", "").strip()
    if not setting:
        is_homeless = cache_dir().parts[:1] == ("~",)
        return 0 if is_homeless else 256 << 20
    try:
        size = float(setting) * 2**20
    except ValueError:
        size = math.nan
    if not 0 <= size < math.inf:
        raise ValueError(f"NUMBA_RT_CACHE_SIZE must be a number of MiB, or 0, not {setting!r}")
    return int(size)


def specialise_after() -> int:
    """NUMBA_RT_SPECIALISE_AFTER: set in seconds and returned in nanoseconds; -1 is never."""
    setting = os.environ.get("NUMBA_RT_SPECIALISE_AFTER", "").strip() or "1"
    if setting.lower() == "never":
        return -1
    if not re.fullmatch(r"\d{1,9}(\.\d*)?|\.\d+", setting):
        raise ValueError(
            f"NUMBA_RT_SPECIALISE_AFTER must be a number of seconds or 'never', not {setting!r}"
        )
    return math.ceil(float(setting) * 1e9)


def _switch(name: str, *, default: bool) -> bool:
    setting = os.environ.get(name, "").strip().lower()
    if setting and setting not in _ON + _OFF:
        raise ValueError(f"{name} must be 1 or 0, not {os.environ[name]!r}")
    return setting in _ON if setting else default
