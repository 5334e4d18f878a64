"""Lowerings that replace numba's own inside kernels.

numba's registries cannot say "this one instead", and changing them would change the
user's other code.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from numba.core import types
from numba.core.base import OverloadSelector
from numba.core.errors import NumbaNotImplementedError

Lowering = Callable[[Any, Any, Any, Any], Any]

_overrides: dict[object, OverloadSelector] = defaultdict(OverloadSelector)


def override(*functions: object, on: tuple) -> Callable[[Lowering], Lowering]:
    """Like numba's `lower_builtin`, for several functions and the argument types `on`."""

    def register(lowering: Lowering) -> Lowering:
        for function in functions:
            _overrides[function].append(lowering, on)
        return lowering

    return register


def find_override(function: object, argument_types: tuple) -> Lowering | None:
    key = function.typing_key if isinstance(function, types.Function) else function
    if key not in _overrides:
        return None
    try:
        return _overrides[key].find(argument_types)
    except NumbaNotImplementedError:
        return None
