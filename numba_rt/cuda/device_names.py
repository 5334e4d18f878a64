"""The means to make names that only device code can use.

A function is a numba `@intrinsic`, or a `DeviceFunction` if it is written in Python. `device_only`
gives either a plain function as its public name. A namespace such as `cuda.shared` is a module.
A value such as `cuda.threadIdx` is a `DeviceValue`.
"""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

from ..frontend.target.overrides import stands_for

_Function = TypeVar("_Function", bound=Callable)


def device_only(implementation: Any) -> Callable[[_Function], _Function]:
    """Decorates a function with no body, which gives the name, the parameters and the docstring."""

    def decorate(declaration: _Function) -> _Function:
        @functools.wraps(declaration)
        def refuse(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(f"{declaration.__name__} works only in a CUDA kernel")

        stands_for(refuse)(implementation)
        return cast(_Function, refuse)

    return decorate
