"""Copies between any two places."""

from . import compiled, strided  # noqa: F401 (they register with numba and with the runtime)
