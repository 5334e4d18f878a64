"""The types of kernels in compiled host code."""

import weakref
from collections.abc import Callable
from typing import Any, Protocol

from numba.core import types
from numba.core.datamodel import models
from numba.extending import register_model

_live: weakref.WeakSet = weakref.WeakSet()


class KernelDefinition(Protocol):
    """All that a kernel's code is compiled from."""

    def parts(self) -> tuple:
        """Its Python function, its options and its declared signatures."""

    def fingerprint(self) -> str | None:
        """A digest of those and of all that they refer to; None where it would not be certain."""


class KernelType(types.Type):
    """Each kernel has a type of its own, so its value in compiled code carries nothing."""

    def __init__(self, kernel: Any, definition: KernelDefinition | None = None) -> None:
        """Only the kernel itself, as it is made, has to give its `definition`."""
        if (definition := definition or definition_of(kernel)) is None:
            raise TypeError(f"{kernel!r} is not a kernel")
        # Weak, since numba keeps every type that it has lowered.
        self._kernel, self._definition = weakref.ref(kernel), weakref.ref(definition)
        _live.add(kernel)
        super().__init__(f"Kernel({kernel.__name__})")

    @property
    def kernel(self) -> Any:
        return self._kernel()

    @property
    def definition(self) -> KernelDefinition | None:
        """None once the kernel has been dropped."""
        return self._definition()

    @property
    def key(self) -> Any:
        return self._kernel

    def __reduce__(self) -> tuple:
        """For the signatures in numba's cache."""
        return _type_described, (description_of(self.kernel),)


def definition_of(kernel: object) -> KernelDefinition | None:
    """None for anything but a `Kernel`."""
    type_ = getattr(kernel, "_numba_type_", None)
    return type_.definition if isinstance(type_, KernelType) else None


def description_of(kernel: Any) -> tuple[str, str | None]:
    """What tells a kernel apart in another process."""
    return kernel.__qualname__, kernel._numba_type_.definition.fingerprint()


def kernel_described(description: tuple[str, str | None]) -> Any:
    """The kernel of this process that fits, if there is exactly one."""
    name, fingerprint = description
    named = [kernel for kernel in list(_live) if kernel.__qualname__ == name and fingerprint]
    fitting = [kernel for kernel in named if description_of(kernel) == description]
    return fitting[0] if len(fitting) == 1 else None


def _type_described(description: tuple[str, str | None]) -> types.Type:
    kernel = kernel_described(description)
    return types.Opaque("a kernel that has changed") if kernel is None else kernel._numba_type_


register_model(KernelType)(models.OpaqueModel)


class BoundKernelType(types.Callable):
    """`kernel[index_space]`. `type_call` takes this type, the arguments and the keywords."""

    def __init__(self, kernel: KernelType, space: types.Type, type_call: Callable) -> None:
        self.kernel, self.space, self._type_call = kernel, space, type_call
        super().__init__(f"{kernel}[{space}]")

    @property
    def key(self) -> Any:
        return self.kernel, self.space

    def get_call_type(self, context: Any, args: tuple, kws: dict) -> Any:
        return self._type_call(self, args, kws)

    def get_call_signatures(self) -> tuple[list, bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> type:
        return BoundKernelType


@register_model(BoundKernelType)
class _BoundKernelModel(models.StructModel):
    def __init__(self, manager: object, type_: BoundKernelType) -> None:
        super().__init__(manager, type_, [("kernel", type_.kernel), ("space", type_.space)])
