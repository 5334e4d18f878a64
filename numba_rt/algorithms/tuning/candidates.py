"""The settings that `autotune` tries, as users write them."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ...errors import ArgumentError

GROUP_SIZE = "group_size"
MAX_CANDIDATES = 1024

Candidate = dict[str, Any]
"""A value for each `Const` parameter that is tuned, and perhaps one for `GROUP_SIZE`."""

_EXAMPLE = "{'tile': [8, 16], 'group_size': [64, 256]}"


def candidates_of(given: Any) -> list[Candidate]:
    """A dict of lists stands for all their combinations, and a list of dicts for itself."""
    if isinstance(given, Mapping):
        choices = [_values(name, values) for name, values in given.items()]
        _check_count(math.prod(map(len, choices)) if choices else 0)
        return [dict(zip(given, values, strict=True)) for values in itertools.product(*choices)]
    if not isinstance(given, Iterable) or isinstance(given, str):
        raise ArgumentError(f"autotune needs what to try, as in @autotune({_EXAMPLE})")
    listed = list(itertools.islice(given, MAX_CANDIDATES + 1))
    _check_count(len(listed))
    for each in listed:
        if not isinstance(each, Mapping):
            raise ArgumentError(f"autotune: a candidate must be a dict, not {each!r}")
        if each.keys() != listed[0].keys():
            raise ArgumentError(
                f"autotune: all candidates must have the same names, unlike {listed[0]} and {each}"
            )
    return list(map(dict, listed))


def _values(name: str, values: Any) -> list:
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise ArgumentError(f"autotune: '{name}' needs a list of values to try, not {values!r}")
    listed = itertools.islice(values, MAX_CANDIDATES + 1)
    return [
        value.tolist() if isinstance(value, np.ndarray | np.integer) else value for value in listed
    ]


def _check_count(count: int) -> None:
    if not count:
        raise ArgumentError(f"autotune has nothing to try: give, say, {_EXAMPLE}")
    if count > MAX_CANDIDATES:
        raise ArgumentError(f"autotune tries at most {MAX_CANDIDATES} candidates: give fewer")


def check_tunable(kernel: str, names: Iterable[str], constants: Collection[str]) -> None:
    for name in names:
        if name != GROUP_SIZE and name not in constants:
            known = ", ".join(map(repr, (*constants, GROUP_SIZE)))
            raise ArgumentError(
                f"{kernel}: autotune cannot set {name!r}, which is no parameter that is annotated "
                f"numba_rt.Const. It can set {known}"
            )


def shown(candidate: Candidate) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in candidate.items())
