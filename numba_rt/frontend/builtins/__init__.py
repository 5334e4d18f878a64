"""What kernels can call, where numba lacks it or gives another answer."""

from . import (  # noqa: F401 (they register themselves)
    arithmetic,
    array_methods,
    arrays,
    atomics,
    bits,
    collectives,
    exception_messages,
    group_copy,
    half_search,
    indexing,
    items,
    mathlib,
    printing,
    private_arrays,
    ranges,
    raw_views,
    record_fields,
    scalar_casts,
    slices,
    ufuncs,
)
