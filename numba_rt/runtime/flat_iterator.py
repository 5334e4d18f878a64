"""`USMArray.flat`."""

import operator
from collections.abc import Callable
from typing import Any, Self

import numpy as np


def _comparison(test: Callable) -> Any:
    return lambda self, other: test(self.copy(), _plain(other))


def _plain(value: Any) -> Any:
    return value.copy() if isinstance(value, FlatIterator) else value


class FlatIterator:
    """An array's elements in C order, as `numpy.flatiter` gives them."""

    def __init__(self, base: Any) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self.base[self._place(self.index - 1)]

    def _place(self, index: int | np.integer) -> tuple:
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of bounds for size {len(self)}")
        return np.unravel_index(int(index) % len(self), self.base.shape)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            return self.base[self._place(key)]
        return self.base.reshape(-1)[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        """Values that are too few repeat, and those that are too many are dropped."""
        if isinstance(key, int | np.integer):
            self.base[self._place(key)] = value
            return
        line = self.base.reshape(-1)
        if np.ndim(value := _plain(value)):
            if not np.size(value):
                return
            chosen = line[key]
            fit = np.reshape if np.size(value) == chosen.size else np.resize
            value = fit(value, chosen.shape)
        line[key] = value
        if not np.may_share_memory(line, self.base):
            self.base[...] = line.reshape(self.base.shape)

    def copy(self) -> Any:
        """The elements as a new 1-D array."""
        return self.base.flatten()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.base.ravel(), dtype, copy=copy)

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
