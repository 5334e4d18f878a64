"""What programs use of `numba.cuda.cudadrv`."""

from . import devicearray, devices, driver, error  # noqa: F401
