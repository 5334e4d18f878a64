"""What kernels can call, where numba lacks it or gives another answer."""

from . import (  # noqa: F401 (they register themselves)
    arithmetic,
    array_methods,
    atomics,
    collectives,
    group_copy,
    indexing,
    items,
    mathlib,
    printing,
    private_arrays,
    ranges,
    slice_assignment,
    sums,
    ufuncs,
    view_updates,
)
