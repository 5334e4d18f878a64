"""Which Python objects are settled by the versions of Python, NumPy, numba and this package."""

import sys
from types import FunctionType, ModuleType

import numpy as np

_PACKAGES = frozenset(
    "numba numba_rt llvmlite numpy builtins math cmath operator _operator abc enum collections "
    "functools _functools itertools typing dataclasses dpnp dpctl ml_dtypes".split()
)
# An @overload or an intrinsic may call any function as it types. Only these are known to read
# nothing but their arguments.
_PURE_MODULES = tuple(
    """
        math cmath operator _operator enum collections functools _functools itertools llvmlite.ir
        numba.core.types numba.core.typing numba.core.cgutils numba.core.errors numba.core.imputils
        numba.core.extending numba.core.datamodel numba.np.numpy_support numba.np.arrayobj
        numba.np.unsafe numba.cpython.unsafe numba.misc.special numba.typed
    """.split()
)
# Each file is named, so that one which moves into their folders does not become pure.
OWN_PURE_MODULES = tuple(
    f"numba_rt.{folder}{file}"
    for folder, files in {
        "": "errors",
        "kernel_api.": """
            arithmetic atomics collectives constants group_copies index_spaces items memory random
            simulator
        """,
        "runtime.": "array copying creation",
        "types.": "arrays foreign handles index_spaces kernels params tuples weak_scalars",
        "program.": "c_interface program tables",
        "njit.": """
            arrays boxing c_calls cache_guards call_kernel context creation event_lists
            following_dispatcher generators handles helper_clones iteration keywords_in_try
            launch_arguments launch_sites local_memory markers njit_callers parallel_analyses
            parallel_failures ranges release_pass submitting unwinding
        """,
        "compat.": "context types",
    }.items()
    for file in files.split()
)
_PURE_PREFIXES = tuple(f"{module}." for module in (*_PURE_MODULES, *OWN_PURE_MODULES))
_PURE_NAMES = frozenset(
    """
    abs all any bin bool bytes callable chr complex dict divmod enumerate filter float format
    frozenset hex int isinstance issubclass iter len list map max min next ord pow print range repr
    reversed round set slice sorted str sum tuple type zip
    arange argmax argmin array asarray can_cast clip cumprod cumsum dot dtype empty empty_like eye
    finfo full full_like iinfo issubdtype linspace mean ndarray ndenumerate ndindex ones ones_like
    prod promote_types result_type std var where zeros zeros_like call_kernel call_kernel_async
    """.split()
)
_IMPURE_NAMES = ("attrgetter", "methodcaller")
# Each has a function called `bytes`, which is not the builtin.
_IMPURE_PREFIXES = ("numpy.random.", "dpnp.random.")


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
    if not is_library(value):
        return None
    if type(value).__module__.startswith("dpnp."):  # its element-wise functions know no name
        names = (name for name, theirs in vars(sys.modules["dpnp"]).items() if theirs is value)
        return next((f"dpnp.{name}" for name in names), None)
    if not isinstance(name := getattr(value, "__name__", None), str):
        return None
    module = getattr(value, "__module__", None) or type(value).__module__
    is_exported = module in sys.modules and vars(sys.modules[module]).get(name) is value
    return f"{module}.{name}" if is_exported else None


def is_pure(name: str, value: object) -> bool:
    """Whether a library's function or class, of this full name, reads nothing but its arguments."""
    if isinstance(value, np.ufunc):
        return True
    if isinstance(value, type) and issubclass(value, BaseException | np.number | np.bool_):
        return True
    if name == "ml_dtypes.bfloat16":
        return True
    if name.startswith(_IMPURE_PREFIXES):
        return False
    last = name.rpartition(".")[2]
    return last in _PURE_NAMES or (name.startswith(_PURE_PREFIXES) and last not in _IMPURE_NAMES)
