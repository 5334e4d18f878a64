"""`@kernel` and `@device_func`."""

import inspect
from collections.abc import Callable
from typing import Any

from ..compiler.neutral import Options
from ..compiler.target import DeviceFunction
from .kernel import Kernel


def _python_function(decorator: str, function: object) -> Callable:
    function = getattr(function, "py_func", function)
    if not inspect.isfunction(function):
        raise TypeError(f"@{decorator} takes a Python function, not {function!r}")
    return function


def kernel(function: Callable | None = None, /, *, wraparound: bool = True) -> Any:
    """Make a function a `Kernel`. Its first parameter receives the work-item.

    With `wraparound=False`, a negative index no longer counts from the end of an axis.
    """
    options = Options(wraparound=bool(wraparound))

    def decorate(function: Callable) -> Kernel:
        return Kernel(_python_function("kernel", function), options)

    return decorate if function is None else decorate(function)


def device_func(function: Callable | None = None, /) -> Any:
    """Make a function callable from kernels. Called from Python, it runs as Python."""

    def decorate(function: Callable) -> DeviceFunction:
        return DeviceFunction(_python_function("device_func", function))

    return decorate if function is None else decorate(function)
