"""Kernels as operations of PyTorch. Importing this imports PyTorch."""

from collections.abc import Callable, Mapping
from typing import Any

from ..kernels.kernel import Kernel
from ..kernels.operation import Operation
from .operators import Operator

__all__ = ["as_op"]


def as_op(
    kernel: Kernel,
    *,
    outputs: Callable[..., Mapping[str, tuple]],
    space: Callable[..., Any],
    backward: Kernel | None = None,
) -> Operator:
    """A `torch.library` operator that takes the kernel's other parameters and returns its outputs.

    `outputs(*inputs)` gives `{parameter name: (shape, dtype)}`, and `space(*inputs)` the index
    space. Of a tensor, both may look only at the shape and the dtype. The outputs start as zeros.

    `backward` runs over the same space. It takes the inputs, the outputs, the outputs' gradients,
    and a zeroed gradient for each floating-point tensor among the inputs, in that order.
    """
    return Operator(Operation(kernel, outputs, space, backward))
