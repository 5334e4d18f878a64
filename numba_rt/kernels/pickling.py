"""Kernels on their way to another process."""

import functools
import sys
from typing import Any

from numba import cloudpickle


def reduced(kernel: Any) -> str | tuple:
    """By name if another process can import it, and otherwise by value."""
    is_named = _named(kernel.__module__, kernel.__qualname__) is kernel
    if is_named and kernel.__module__ not in ("__main__", "__mp_main__"):
        return kernel.__qualname__
    signatures = [tuple(filter(None, (item, *rest))) for item, rest in kernel._declared.as_read]
    parts = kernel.py_func, kernel._options, signatures, kernel._cache, kernel.targetoptions
    fingerprint = kernel._fingerprint() if is_named else None
    return _restored, (type(kernel), kernel.__qualname__, fingerprint, cloudpickle.dumps(parts))


def _named(module: str, name: str) -> object:
    return getattr(sys.modules.get(module), name, None)


# A pool sends its kernel with every task, and compiled code is never freed.
@functools.lru_cache(maxsize=256)
def _restored(class_: type[Any], name: str, fingerprint: str | None, parts: bytes) -> Any:
    # A worker that runs the same script has the kernel already, and its exception classes.
    own = _named("__main__", name)
    if fingerprint and isinstance(own, class_) and own._fingerprint() == fingerprint:
        return own
    function, options, signatures, cache, targetoptions = cloudpickle.loads(parts)
    kernel = class_(function, options, signatures, cache=cache)
    kernel.targetoptions = targetoptions
    return kernel
