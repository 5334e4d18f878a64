"""What programs use of `numba.cuda.cudadrv`."""

from . import devicearray, devices, driver, error, nvvm, runtime  # noqa: F401
