"""What kernels can call, where it is ours or differs from numba's."""

from . import (  # noqa: F401 (they register themselves)
    arithmetic,
    array_methods,
    atomics,
    collectives,
    copies,
    indexing,
    items,
    mathlib,
    printing,
    private,
    slices,
    ufuncs,
)
