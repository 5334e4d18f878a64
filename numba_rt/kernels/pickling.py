"""Kernels on their way to another process."""

import functools
import sys
from typing import Any

from numba import cloudpickle

from ..frontend.fingerprint.pickling_by_value import dumps
from .specialiser import Specialiser


def is_importable(kernel: Any) -> bool:
    """Whether another process finds it by its module and its name."""
    module, name = sys.modules.get(kernel.__module__), kernel.__qualname__
    return module is not sys.modules["__main__"] and getattr(module, name, None) is kernel


def reduced(kernel: Any, specialiser: Specialiser) -> str | tuple:
    """By name if another process can import it, and otherwise by value."""
    if is_importable(kernel):
        return kernel.__qualname__
    function, options, declared = specialiser.parts()
    signatures = [tuple(filter(None, (item, *rest))) for item, rest in declared]
    parts = function, options, signatures, specialiser.cache, kernel.targetoptions
    return _restored, (type(kernel), dumps(parts))


# A pool sends its kernel with every task.
@functools.lru_cache(maxsize=256)
def _restored(class_: type[Any], parts: bytes) -> Any:
    function, options, signatures, cache, targetoptions = cloudpickle.loads(parts)
    use_own_exceptions(function.__globals__)
    kernel = class_(function, options, signatures, cache=cache)
    kernel.targetoptions = targetoptions
    return kernel


def use_own_exceptions(scope: dict[str, Any]) -> None:
    """A worker that runs the sender's script can catch, and send back, only its own classes."""
    for name, value in scope.items():
        if _is_exception(value) and value.__module__ in ("__main__", "__mp_main__"):
            own = getattr(sys.modules["__main__"], value.__qualname__, None)
            scope[name] = own if _is_exception(own) else value


def _is_exception(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, BaseException)
