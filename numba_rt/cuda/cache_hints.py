"""Loads and stores that name a policy for a card's caches. Here they are plain ones."""

from typing import Any

from .dialect import CudaFunction


@CudaFunction
def load(array: Any, i: Any) -> Any:
    """`array[i]`."""
    return array[i]


@CudaFunction
def store(array: Any, i: Any, value: Any) -> None:
    """`array[i] = value`."""
    array[i] = value


ldca = ldcg = ldcs = ldcv = ldlu = load
stcg = stcs = stwb = stwt = store
