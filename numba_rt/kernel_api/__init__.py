"""What kernels are written with, as plain Python."""

from .index_spaces import Range
from .items import Item

__all__ = ["Item", "Range"]
