"""NumPy's statistics in terms of our sums. numba's own add up one element after another."""

from typing import Any

import numpy as np


def var(a: Any) -> Any:
    return (np.abs(a - a.mean()) ** 2).mean()


def std(a: Any) -> Any:
    return np.sqrt((np.abs(a - a.mean()) ** 2).mean())


def nansum(a: Any) -> Any:
    return np.where(np.isnan(a), 0, a).sum()


def nanmean(a: Any) -> Any:
    return a.dtype.type(np.divide(np.nansum(a), np.sum(~np.isnan(a))))


def nanvar(a: Any, ddof: Any = 0) -> Any:
    squares = np.where(np.isnan(a), 0, np.abs(a - np.nanmean(a)) ** 2)
    count = np.sum(~np.isnan(a)) - ddof
    return squares.dtype.type(squares.sum() / count if count > 0 else np.nan)


def nanstd(a: Any, ddof: Any = 0) -> Any:
    return np.sqrt(np.nanvar(a, ddof=ddof))


def average(a: Any, weights: Any = None) -> Any:
    if weights is None:
        return a.mean()
    scales = np.asarray(weights)
    if scales.shape != a.shape:
        raise TypeError("the weights must have the array's shape")
    total = scales.sum()
    if total == 0:
        raise ZeroDivisionError("the weights sum to zero")
    return (a * scales / total).sum()


STATISTICS = {
    getattr(np, function.__name__): function
    for function in (var, std, nansum, nanmean, nanvar, nanstd, average)
}
