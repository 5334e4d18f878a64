"""Every environment setting. Each is read when it is needed."""

import os


def default_device() -> str | None:
    """NUMBA_RT_DEVICE: the selector used where none is given."""
    return os.environ.get("NUMBA_RT_DEVICE") or None


def host_threads() -> int:
    """NUMBA_RT_NUM_THREADS: threads of the host device; by default one for each usable core."""
    setting = os.environ.get("NUMBA_RT_NUM_THREADS", "").strip()
    if not setting:
        return len(os.sched_getaffinity(0))
    if not setting.isdecimal() or not 1 <= int(setting) <= 4096:
        raise ValueError(f"NUMBA_RT_NUM_THREADS must be a number from 1 to 4096, not {setting!r}")
    return int(setting)


def host_cpu() -> str | None:
    """NUMBA_RT_HOST_CPU: an x86-64 level, such as x86-64-v3, in place of this machine's CPU."""
    return os.environ.get("NUMBA_RT_HOST_CPU") or None


def use_libmvec() -> bool:
    """NUMBA_RT_LIBMVEC: 0 keeps host kernels from calling glibc's vector math."""
    return os.environ.get("NUMBA_RT_LIBMVEC") != "0"


def boundscheck() -> bool:
    """NUMBA_RT_BOUNDSCHECK: 1 turns bounds checks on in every kernel that is defined from now."""
    return os.environ.get("NUMBA_RT_BOUNDSCHECK", "") not in ("", "0")
