"""What a benchmark case is."""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np

# What a numba user who wants speed passes. Like a kernel, it may fuse a multiply with an add.
parallel = numba.njit(parallel=True, error_model="numpy", fastmath={"contract"})


@dataclass
class Local:
    """Stands for a local accessor. Only the Python kernel takes those."""

    shape: tuple
    dtype: type


@dataclass
class Case:
    size: str
    space: tuple
    """The global range, and for work-groups the local one."""
    args: tuple
    """The last is the result. It is checked after the first run; later ones may add to it."""
    expected: np.ndarray
    tolerance: float
    kernel: Callable
    opencl: str
    prange: Callable

    def check(self, result, contender):
        np.testing.assert_allclose(result, self.expected, 0, self.tolerance, err_msg=contender)

    def launch_arguments(self, api, to_device):
        """The index space and the arguments, for numba_rt or numba_dpex."""

        def convert(value):
            if isinstance(value, Local):
                return api.kernel_api.LocalAccessor(value.shape, value.dtype)
            return to_device(value) if isinstance(value, np.ndarray) else value

        ranges = [api.Range(*extents) for extents in self.space]
        return api.NdRange(*ranges) if ranges[1:] else ranges[0], *map(convert, self.args)


def side(usual, scale, power):
    """A multiple of 16 whose power, the amount of work, is `scale` times the usual one's."""
    return 16 * round(usual * scale ** (1 / power) / 16)
