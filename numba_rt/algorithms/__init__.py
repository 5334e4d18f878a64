"""Ready-made work on arrays, written with kernels."""

from . import strided_copy  # noqa: F401 (it registers with the runtime)
