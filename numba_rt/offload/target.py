"""The numba target of dpjit functions. `dispatcher` registers its class of functions."""

from typing import Any

import numba
from numba.core import target_extension

TARGET_NAME = "dpex"


class DpjitTarget(target_extension.CPU):
    """It has the CPU's contexts, and besides its overloads those for `target="dpex"`."""


def jit_for_target(signature_or_function: Any = None, **options: Any) -> Any:
    """`dpjit`, for options that need no check."""
    return numba.jit(signature_or_function, nopython=True, _target=TARGET_NAME, **options)


def is_dpjit_function(value: object) -> bool:
    return isinstance(value, target_extension.dispatcher_registry[DpjitTarget])


target_extension.target_registry[TARGET_NAME] = DpjitTarget
