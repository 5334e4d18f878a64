"""What kernels can call, where it is ours or differs from numba's."""

from . import (  # noqa: F401 (they register themselves)
    arithmetic,
    array_methods,
    atomics,
    collectives,
    elementwise,
    group_copy,
    indexing,
    items,
    mathlib,
    printing,
    private,
    ranges,
    slices,
    sums,
    ufuncs,
)
