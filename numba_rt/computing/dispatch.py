"""Chooses who does the work of a call."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from ..backend_api.library import Declined
from ..errors import ArgumentError
from ..runtime.device import numpy_device
from . import views, with_library, with_numpy
from .operands import arrays_in, as_operand, check_together, mapped, name_of


def dispatch(function: Callable, /, *args: Any, like: Any = None, **kwargs: Any) -> Any:
    """The body of `call_numpy`."""
    if (own := views.FUNCTIONS.get(function)) is not None:
        return own(*args, **kwargs)
    home = next(iter(arrays_in((args, kwargs))), like)
    args, kwargs = mapped(lambda value: as_operand(value, home), (args, kwargs))
    check_together(name_of(function), [home, *arrays_in((args, kwargs))])
    _core.refuse_if_capturing(name_of(function))
    if home.device is numpy_device():
        return with_numpy.run(function, args, kwargs, home)
    if function is np.ndarray.astype:
        function = np.astype
    if "out" in kwargs and isinstance(function, np.ufunc):
        (kwargs["out"],) = kwargs["out"]
    try:
        return with_library.run(function, args, kwargs, home)
    except Declined as reason:
        raise ArgumentError(f"{name_of(function)} cannot run on {home.device}: {reason}") from None
