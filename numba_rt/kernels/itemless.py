"""Kernels with no parameter for the work-item, a deprecated form of numba-dpex's.

A launch of one looks like a launch of an ordinary kernel with one argument too many.
"""

import warnings
from collections.abc import Callable

from numba.core import types

from ..base.dpex_older_names import IS_OLDER
from ..errors import CompileError
from ..frontend.target.device_function import DeviceFunction


def needs_no_item(function: DeviceFunction, item: types.Type, arguments: tuple) -> bool:
    """Whether the arguments fill every parameter, and a work-item could not fill the first."""
    if len(arguments) != len(function._compiler.pysig.parameters):
        return False
    if not arguments:
        return True
    trial = DeviceFunction(function.py_func)  # so that the kernel keeps no trace of it
    return _compiles(trial, arguments) and not _compiles(trial, (item, *arguments[1:]))


def _compiles(function: DeviceFunction, signature: tuple) -> bool:
    try:
        function.compile(signature)
    except CompileError as error:
        if IS_OLDER in str(error):  # that API had no such parameter
            raise
        return False
    return True


def warn_of_missing_item(function: Callable) -> None:
    code = function.__code__
    warnings.warn_explicit(
        f"{function.__name__} has no parameter for the work-item, which is deprecated: "
        "add one as its first",
        DeprecationWarning,
        code.co_filename,
        code.co_firstlineno,
        function.__module__ or code.co_filename,
    )
