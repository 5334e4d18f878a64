"""What a benchmark case is."""

import inspect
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
class Work:
    """What any program for the case has to do."""

    flops: int
    """A multiply-add is two. A division, a root or another `math` function is one."""
    bytes: int
    """Each element of each array that is read or written, once."""


def work(flops, args):
    """For a case that uses all of each array."""
    return Work(int(flops), sum(each.nbytes for each in args if isinstance(each, np.ndarray)))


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
    work: Work

    @property
    def precision(self):
        return "float64" if self.args[-1].dtype == np.float64 else "float32"

    def check(self, result, contender):
        assert result.shape == self.expected.shape, f"{contender}: the shape is {result.shape}"
        error = np.abs(result - self.expected).max()
        assert error <= self.tolerance, f"{contender}: an element is off by {error}"

    def named(self, values):
        """Values for the arguments other than local memory, under the kernel's names for them."""
        names = list(inspect.signature(self.kernel).parameters)
        return dict(zip(names[-len(values) :], values, strict=True))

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
