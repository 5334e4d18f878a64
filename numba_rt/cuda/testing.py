"""What other projects' tests take from `numba.cuda.testing`. This is not numba's simulator."""

import unittest
from collections.abc import Callable
from typing import Any

from numba.tests.support import TestCase

from .cudadrv import devices
from .cudadrv.contexts import COMPUTE_CAPABILITY


class CUDATestCase(TestCase):
    """numba's TestCase, with `assertPreciseEqual`."""


class ContextResettingTestCase(CUDATestCase):
    def tearDown(self) -> None:
        super().tearDown()
        devices.reset()


class ForeignArray:
    """A device array, seen only through `__cuda_array_interface__`."""

    def __init__(self, arr: Any) -> None:
        self._arr, self.__cuda_array_interface__ = arr, arr.__cuda_array_interface__


def cc_X_or_above(major: int, minor: int) -> bool:
    return (major, minor) <= COMPUTE_CAPABILITY


def skip_on_cudasim(reason: str) -> Callable:
    return unittest.skipIf(False, reason)


skip_unless_cudasim = unittest.skip
skip_unless_cc_50, skip_unless_cc_53, skip_unless_cc_60, skip_unless_cc_75 = (
    unittest.skipUnless(cc_X_or_above(*needed), "needs compute capability {}.{}".format(*needed))
    for needed in ((5, 0), (5, 3), (6, 0), (7, 5))
)
