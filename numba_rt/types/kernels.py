"""The type of a kernel in compiled host code."""

from typing import Any

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model


class KernelType(types.Type):
    """Each kernel has a type of its own, so its value in compiled code carries nothing."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel
        super().__init__(f"Kernel({kernel.__name__})")

    @property
    def key(self) -> Any:
        return self.kernel


register_model(KernelType)(models.OpaqueModel)
