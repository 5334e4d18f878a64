"""The NumPy arrays that a kernel captures."""

from typing import Any

import numpy as np
from numba.core import cpu, types


def constant_array(context: Any, builder: Any, type_: types.Array, array: np.ndarray) -> Any:
    # numba would embed the elements alone, and keep the strides that skip between them.
    dense = array.copy(order="A" if type_.layout == "F" else "C")
    return cpu.CPUContext.make_constant_array(context, builder, type_, dense)
