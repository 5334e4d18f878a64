"""A kernel with its code, and a launch with its arguments bound."""

from . import tables  # noqa: F401 (it registers with the runtime)
