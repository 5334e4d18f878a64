"""The NumPy arrays that a kernel captures."""

import weakref
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, cpu, types

from ...ir.tables import ADDRESS, Table
from .. import abi
from ..fingerprint.array_snapshots import as_first_read
from .code_library import KernelLibrary

# A constant costs a SYCL compiler about three seconds and 250 MB for each megabyte.
_MAX_CONSTANT_BYTES = 64 << 10

# numba keeps a compiled callee, and so it must keep the values that it was compiled with.
_captured: weakref.WeakKeyDictionary[KernelLibrary, set[Table]] = weakref.WeakKeyDictionary()


def constant_array(context: Any, builder: Any, type_: types.Array, array: np.ndarray) -> Any:
    # numba would embed the elements alone, and keep the strides that skip between them.
    dense = as_first_read(array).copy(order="A" if type_.layout == "F" else "C")
    if dense.nbytes <= _MAX_CONSTANT_BYTES:
        raw = dense.view(f"V{dense.itemsize}")  # Python's buffers have no dates and no bfloat16
        return cpu.CPUContext.make_constant_array(context, builder, type_, raw)
    table = Table.of(np.asarray(dense).ravel("K").view(np.uint8))
    _captured.setdefault(context.active_code_library, set()).add(table)
    address = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(cgutils.voidptr_t, []), ADDRESS + table.digest
    )
    shape, strides = (list(map(cgutils.intp_t, each)) for each in (dense.shape, dense.strides))
    return abi.make_array(context, builder, type_, builder.call(address, []), shape, strides)


def tables_of(library: KernelLibrary) -> dict[str, Table]:
    """Those that it and all that it needs have captured, by their digests."""
    return {table.digest: table for part in library.closure() for table in _captured.get(part, ())}
