"""RTContext, and the lowering of compiled host code, which uses it."""

from . import boxing, creation, launch, local_memory, parallel, ranges, tables  # noqa: F401 (they register)
