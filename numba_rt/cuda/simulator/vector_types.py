"""The table of vector types, under its name in the simulator."""

from ..vector_types import vector_types

__all__ = ["vector_types"]
