"""Kernels as operations of JAX. Importing this imports JAX."""

from .operation import as_op

__all__ = ["as_op"]
