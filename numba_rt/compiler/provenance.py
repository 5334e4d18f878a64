"""Which Python objects are settled by the versions of Python, NumPy, numba and this package."""

import sys
from types import FunctionType, ModuleType

_PACKAGES = frozenset(
    "numba numba_rt llvmlite numpy builtins math cmath operator _operator abc enum collections "
    "functools _functools itertools typing".split()
)
# What these give depends on more than their arguments. An @overload may call them as it types.
_IMPURE_MODULES = (
    "numpy.random",
    "numpy.ctypeslib",
    "numba_rt.config",
    "numba_rt.runtime.device",
    "numba_rt.runtime.queue",
)
_IMPURE_NAMES = frozenset(
    "getattr hasattr vars dir globals eval exec __import__ open input id attrgetter methodcaller "
    "load loadtxt genfromtxt fromfile fromregex memmap datetime64 get_num_threads".split()
)


def is_library_module(name: object) -> bool:
    return isinstance(name, str) and name.partition(".")[0] in _PACKAGES


def is_library(value: object) -> bool:
    """Whether a library defines a function, class or module, or the class of another object."""
    if isinstance(value, FunctionType):  # functools.wraps copies `__module__`
        return is_library_module(value.__globals__.get("__name__"))
    if isinstance(value, ModuleType):
        return is_library_module(value.__name__)
    return is_library_module(getattr(value, "__module__", None) or type(value).__module__)


def is_written_in_library(function: FunctionType) -> bool:
    """Whether its code is that of a library's file, and not generated while the process runs."""
    module = sys.modules.get(function.__globals__.get("__name__", ""))
    return (
        is_library(function)
        and getattr(module, "__dict__", None) is function.__globals__
        and function.__code__.co_filename == function.__globals__.get("__file__")
    )


def library_name(value: object) -> str | None:
    """The name under which a library exports a function or class."""
    name = getattr(value, "__name__", None)
    if not isinstance(name, str) or not is_library(value):
        return None
    module = getattr(value, "__module__", None) or type(value).__module__
    is_exported = module in sys.modules and vars(sys.modules[module]).get(name) is value
    return f"{module}.{name}" if is_exported else None


def is_pure(name: str) -> bool:
    """Whether what has this `library_name` reads nothing but its arguments."""
    return not name.startswith(_IMPURE_MODULES) and name.rpartition(".")[2] not in _IMPURE_NAMES
