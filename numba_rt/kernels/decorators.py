"""`@kernel` and `@device_func`."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from numba.core import sigutils
from numba.core.cpu_options import FastMathOptions
from numba.core.typing.templates import Signature

from ..base import settings
from ..frontend import abi
from ..frontend.options import Options
from ..frontend.target.device_function import DeviceFunction, restrict_to_signatures
from ..runtime.process import make_cpu_context
from .kernel import Kernel

# Options of numba.jit and numba-dpex that mean nothing where all is inlined into one function.
_WITHOUT_EFFECT = frozenset(
    "debug error_model experimental forceinline forceobj inline inline_threshold looplift "
    "no_cfunc_wrapper no_compile no_cpython_wrapper no_rewrites nogil nopython parallel "
    "release_gil target_backend".split()
)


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


def _checked(decorator: str, options: dict[str, Any], own: tuple[str, ...]) -> dict[str, Any]:
    if "_compilation_mode" in options:
        del options["_compilation_mode"]
        warnings.warn(f"@{decorator} ignores _compilation_mode", stacklevel=3)
    if unknown := sorted(options.keys() - _WITHOUT_EFFECT - set(own)):
        raise TypeError(f"@{decorator} has no option {unknown[0]!r}; it takes {', '.join(own)}")
    return options


def kernel(function_or_signature: Any = None, **options: Any) -> Any:
    """Make a function a `Kernel`. Its first parameter receives the work-item.

    The options hold in all that it calls. With `wraparound=False`, a negative index no longer
    counts from the end. An index out of bounds raises IndexError, unless `boundscheck=False`.
    `fastmath` is as numba's. With signatures, the kernel converts its arguments to one of them.
    With `assume_no_races=True`, no update is made atomic and no launch is refused for a race.
    With `cache=False` it is neither read from the disk cache nor written there.
    """
    options = _checked(
        "kernel", options, ("assume_no_races", "boundscheck", "cache", "fastmath", "wraparound")
    )
    compiled_with = Options(
        wraparound=bool(options.get("wraparound", True)),
        boundscheck=settings.boundscheck(options.get("boundscheck")),
        fastmath=tuple(sorted(FastMathOptions(options.get("fastmath", False)).flags)),
        assume_no_races=bool(options.get("assume_no_races", False)),
    )

    def make(function: Callable, signatures: list) -> Kernel:
        made = Kernel(function, compiled_with, signatures, cache=bool(options.get("cache", True)))
        made.targetoptions.update(options)
        return made

    return _decorate("kernel", function_or_signature, make)


def device_func(function_or_signature: Any = None, **options: Any) -> Any:
    """Make a function callable from kernels. Called from Python, it runs as Python.

    `boundscheck` turns the checks of its own indices on or off in any kernel. `fastmath` has no
    effect: that of the kernel holds.
    """
    options = _checked("device_func", options, ("boundscheck", "fastmath"))
    checks = options.get("boundscheck")
    checks = None if checks is None else settings.boundscheck(checks)

    def make(function: Callable, signatures: list) -> DeviceFunction:
        make_cpu_context()
        helper = DeviceFunction(function, None, {"boundscheck": checks})
        if signatures:
            restrict_to_signatures(helper, list(map(_inside_a_kernel, signatures)))
        return helper

    return _decorate("device_func", function_or_signature, make)


def _inside_a_kernel(signature: object) -> Signature | tuple:
    """There, USM arrays and local accessors are plain arrays."""
    arguments, result = sigutils.normalize_signature(signature)
    arguments = tuple(map(abi.inner_type, arguments))
    return arguments if result is None else abi.inner_type(result)(*arguments)
