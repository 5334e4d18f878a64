"""`@kernel` and `@device_func`."""

import inspect
from collections.abc import Callable
from typing import Any

from numba.core import sigutils
from numba.core.cpu_options import FastMathOptions

from .. import config
from ..compiler.front_end import Options
from ..compiler.target import DeviceFunction
from .kernel import Kernel


def _decorate(decorator: str, given: Any, make: Callable[[Callable, list], Any]) -> Any:
    """`given` is the function, or else a signature, a list of them or None."""

    def with_signatures(signatures: list, function: object) -> Any:
        function = getattr(function, "py_func", function)
        if not inspect.isfunction(function):
            raise TypeError(f"@{decorator} takes a Python function or signatures, not {function!r}")
        return make(function, signatures)

    if given is None or isinstance(given, list):
        return lambda function: with_signatures(given or [], function)
    if sigutils.is_signature(given):
        return lambda function: with_signatures([given], function)
    return with_signatures([], given)


def kernel(
    function_or_signature: Any = None,
    /,
    *,
    wraparound: bool = True,
    boundscheck: bool = False,
    fastmath: bool | set[str] = False,
    cache: bool = True,
) -> Any:
    """Make a function a `Kernel`. Its first parameter receives the work-item.

    The options hold in all that it calls. With `wraparound=False`, a negative index no longer
    counts from the end. With `boundscheck`, an index out of bounds raises IndexError. `fastmath`
    is as numba's. With signatures, the kernel converts its arguments to one of them. With
    `cache=False` it is neither read from the disk cache nor written there.
    """
    options = Options(
        wraparound=bool(wraparound),
        boundscheck=bool(boundscheck) or config.boundscheck(),
        fastmath=tuple(sorted(FastMathOptions(fastmath).flags)),
    )
    return _decorate(
        "kernel",
        function_or_signature,
        lambda f, given: Kernel(f, options, given, cache=bool(cache)),
    )


def device_func(function_or_signature: Any = None, /) -> Any:
    """Make a function callable from kernels. Called from Python, it runs as Python."""

    def make(function: Callable, signatures: list) -> DeviceFunction:
        helper = DeviceFunction(function)
        if signatures:
            helper.restrict_to(signatures)
        return helper

    return _decorate("device_func", function_or_signature, make)
