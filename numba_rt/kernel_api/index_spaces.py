"""The index spaces that kernels are launched over."""

import math
import operator
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex

from ..errors import ArgumentError, LaunchError

_MAX_EXTENT = 2**63 - 1


def _extent(value: SupportsIndex) -> int:
    try:
        extent = operator.index(value)
    except TypeError:
        raise ArgumentError(
            f"a Range is made of integers, not {type(value).__name__}: {value!r}"
        ) from None
    if extent < 0:
        raise LaunchError(f"a Range cannot have the negative extent {extent}")
    if extent > _MAX_EXTENT:
        raise LaunchError(f"the extent {extent} is too large for a Range")
    return extent


def _wrong_rank(rank: int) -> LaunchError:
    advice = ": merge some of them, and split the index with divmod in the kernel" * (rank > 3)
    return LaunchError(f"a Range has 1 to 3 dimensions, not {rank}{advice}")


class Range(tuple[int, ...]):
    """One to three extents. The last dimension varies fastest, as in a C-order array.

    `Range(a.shape)` is the same as `Range(*a.shape)`.
    """

    __slots__ = ()

    def __new__(
        cls, dim0: object = (), dim1: object = None, dim2: object = None, *more: object
    ) -> Self:
        if more:
            raise _wrong_rank(3 + len(more))
        if type(dim0) is int and dim1 is None and dim2 is None and 0 <= dim0 <= _MAX_EXTENT:
            return tuple.__new__(cls, (dim0,))  # on the path of many launches
        extents: tuple
        if dim2 is not None:
            extents = (dim0, dim1, dim2)
        elif dim1 is not None:
            extents = (dim0, dim1)
        else:
            extents = tuple(dim0) if isinstance(dim0, tuple | list) else (dim0,)
        if not 1 <= len(extents) <= 3:
            raise _wrong_rank(len(extents))
        return tuple.__new__(cls, map(_extent, extents))

    # torch.compile would trace it, and make a Range with no extents.
    __new__._torchdynamo_disable = True  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        return f"Range({', '.join(map(str, self))})"

    def __str__(self) -> str:
        return str(tuple(self))

    def get(self, index: int) -> int:
        """The extent of one dimension."""
        return self[index]

    def size(self) -> int:
        """The number of work-items."""
        return math.prod(self)

    @property
    def ndim(self) -> int:
        return len(self)

    @property
    def dim0(self) -> int:
        return self[0]

    @property
    def dim1(self) -> int:
        """The second extent, or -1."""
        return self[1] if len(self) > 1 else -1

    @property
    def dim2(self) -> int:
        """The third extent, or -1."""
        return self[2] if len(self) > 2 else -1


def _range_of(size: Any) -> Range:
    is_sequence = isinstance(size, Iterable) and getattr(size, "shape", None) != ()
    return Range(tuple(size) if is_sequence else size)


class NdRange:
    """A global range, divided into work-groups of the local range.

    Each is a `Range`, an integer or an iterable of integers.
    """

    __slots__ = ("_global", "_local")  # csrc/python/launcher.c reads them

    def __init__(self, global_size: Any, local_size: Any, *more: object) -> None:
        if more:
            raise ArgumentError(
                f"an NdRange takes a global and a local size, not {2 + len(more)} arguments: "
                "group the extents, as in NdRange((64, 64), (8, 8))"
            )
        self._global, self._local = whole, group = _range_of(global_size), _range_of(local_size)
        if len(whole) != len(group):
            raise LaunchError(
                f"the global size {tuple(whole)} and the local size {tuple(group)} differ in rank"
            )
        if 0 in group:
            raise LaunchError(f"the local size {tuple(group)} has an extent of zero")
        if any(map(operator.mod, whole, group)):
            raise LaunchError(
                f"the local size {tuple(group)} does not divide the global size {tuple(whole)}"
            )

    def get_global_range(self) -> Range:
        return self._global

    def get_local_range(self) -> Range:
        return self._local

    global_range = property(get_global_range)
    local_range = property(get_local_range)

    @property
    def ndim(self) -> int:
        return len(self._global)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, NdRange):
            return NotImplemented
        return (self._global, self._local) == (other._global, other._local)

    def __hash__(self) -> int:
        return hash((self._global, self._local))

    def __repr__(self) -> str:
        return f"({self._global}, {self._local})"
