"""The exceptions that programs for `numba.cuda` catch."""

from collections.abc import Callable
from typing import NoReturn

from ...errors import Error


class CudaDriverError(Error):
    """A request to the device has failed."""


class CudaAPIError(CudaDriverError):
    """The same, with the number that CUDA's driver has for the cause."""

    def __init__(self, code: int, msg: str) -> None:
        super().__init__(code, msg)
        self.code, self.msg = code, msg

    def __str__(self) -> str:
        return f"[{self.code}] {self.msg}"


class OutOfMemoryError(CudaAPIError, MemoryError):
    """The device has no room for an array."""


class CudaSupportError(Error, ImportError):
    """There is no device to run on."""


class CudaRuntimeError(Error):
    """Never raised: there is no CUDA runtime."""


class LinkerError(Error, RuntimeError):
    """Never raised: there is no linker."""


class NvvmError(Error):
    """Never raised: there is no NVVM."""


class NvvmSupportError(Error, ImportError):
    """Never raised: there is no NVVM."""


class NvrtcError(Error):
    """Never raised: there is no NVRTC."""


class NvrtcSupportError(Error, ImportError):
    """Never raised: there is no NVRTC."""


class NeedsNvidiaError(Error, NotImplementedError):
    """A feature needs NVIDIA's hardware or tools."""

    @classmethod
    def of(cls, feature: str) -> "NeedsNvidiaError":
        return cls(f"{feature} needs NVIDIA's hardware or tools, which numba_rt.cuda does not use")


def refusing(feature: str) -> Callable[..., NoReturn]:
    """A function that can be imported, and says when it is called that `feature` is missing."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NeedsNvidiaError.of(feature)

    refuse.__doc__ = f"Raises NeedsNvidiaError, for {feature}."
    return refuse
