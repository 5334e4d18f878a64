"""NumPy's other functions on a device."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from ..backend_api.library import Declined
from ..runtime.array import USMArray
from . import reductions, with_library, with_numpy
from .compositions import COMPOSED, WITHOUT_LIBRARY
from .operands import arrays_in, as_array, mapped

_SYNONYMS: dict[Callable, Callable] = {np.amin: np.min, np.amax: np.max, np.around: np.round}
# NumPy's names for arrays, and for sequences of them. A library takes no lists in their place.
_ARRAYS = frozenset(
    """a a1 a2 b x x1 x2 y v m p z ar arr ary condition element test_elements weights fweights
    aweights xp fp sorter values mask prepend append to_begin to_end""".split()
)
_SEQUENCES = frozenset(("arrays", "tup", "xi", "condlist", "choicelist"))
_STORED = frozenset(("val", "vals", "values"))
_ACCUMULATING = (np.sum, np.prod, np.cumsum, np.cumprod)


def apply(function: Callable, args: tuple, kwargs: dict, home: USMArray) -> Any:
    function = _SYNONYMS.get(function, function)
    if function in COMPOSED:
        return COMPOSED[function](home, *args, **kwargs)
    args, options = _arranged(function, args, kwargs, home)
    if not arrays_in((args, options)):  # as in `np.linspace(x.min(), x.max())`
        return with_numpy.run(function, args, options, home)
    out = options.pop("out", None)
    if out is not None and function in _ACCUMULATING:
        options.setdefault("dtype", np.result_type(args[0], out))
    return reductions.stored(_computed(function, args, options, home), out)


def _computed(function: Callable, args: tuple, options: dict, home: USMArray) -> Any:
    if function in reductions.OF_ROWS:
        return reductions.reduce(function, args[0], options)
    try:
        return with_library.run(function, args, options, home)
    except Declined:
        if function not in WITHOUT_LIBRARY:
            raise
    return WITHOUT_LIBRARY[function](*args, **options)


@functools.cache
def _signature(function: Callable) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except ValueError:  # of a function in C, before NumPy 2.4
        return None


def _arranged(function: Callable, args: tuple, kwargs: dict, home: USMArray) -> tuple[tuple, dict]:
    """What is required by position, and the rest by name unless it is the default."""
    if (signature := _signature(function)) is None:
        return args, kwargs
    required: list[Any] = []
    options: dict[str, Any] = {}
    for name, value in signature.bind(*args, **kwargs).arguments.items():
        parameter = signature.parameters[name]
        if value is parameter.default:
            continue
        value = _prepared(function, name, value, home, is_first=not required)
        if parameter.kind is parameter.VAR_KEYWORD:
            options |= value
        elif parameter.kind is parameter.VAR_POSITIONAL:
            required += value
        elif parameter.default is parameter.empty:
            required.append(value)
        else:
            options[name] = value
    return tuple(required), options


def _prepared(function: Callable, name: str, value: Any, home: USMArray, *, is_first: bool) -> Any:
    """Lists become arrays where NumPy takes arrays, and our scalars numbers where it does not."""
    is_list = isinstance(value, list | tuple | range)
    if name in _SEQUENCES:
        return [as_array(each, home) for each in value] if is_list else value
    if name in _STORED and function in with_library.WRITE_TO_FIRST:
        return value if isinstance(value, USMArray) else as_array(np.array(value, home.dtype), home)
    if name in _ARRAYS:
        is_array = is_list or is_first or name in ("prepend", "append")
        return as_array(value, home) if is_array else value
    if name == "bins" and is_list and function not in (np.histogram2d, np.histogramdd):
        return as_array(value, home)
    return value if name == "out" else mapped(_number_of, value)


def _number_of(value: Any) -> Any:
    if isinstance(value, USMArray) and not value.ndim:
        value = value.to_numpy()[()]
    return int(value) if isinstance(value, np.integer) else value
