"""RTContext, and the lowering of launches in compiled host code that uses it."""

from . import boxing, launch, ranges  # noqa: F401 (they register with numba)
