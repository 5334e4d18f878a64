"""The exceptions that numba_rt raises, besides Python's own."""

from numba.core.errors import TypingError

__all__ = [
    "ArgumentError",
    "BackendError",
    "BarrierError",
    "BundleError",
    "CaptureError",
    "CompileError",
    "DeviceError",
    "Error",
    "LaunchError",
    "RaceError",
]


class Error(Exception):
    """The base of this module's exceptions."""


class CompileError(Error, TypingError):
    """A kernel uses something that cannot be compiled. The message shows the line."""

    def __init__(self, message: str) -> None:
        TypingError.__init__(self, message, highlighting=False)


class KernelHasReturnValueError(CompileError, TypeError):
    """A kernel, or its signature, has a result."""


class LaunchError(Error, ValueError):
    """A launch or a copy was refused before it started, or Ctrl-C has interrupted it."""


class ArgumentError(LaunchError, TypeError, TypingError):
    """A launch has the wrong number of arguments, or one of an unsupported type."""

    def __init__(self, message: str) -> None:
        TypingError.__init__(self, message, highlighting=False)


class CaptureError(Error, RuntimeError):
    """An operation cannot be recorded in an Executable."""


class BundleError(Error, ValueError):
    """A bundle cannot be written, or is damaged."""


class BarrierError(Error, RuntimeError):
    """Only some work-items of a group reached a barrier or a collective."""


class RaceError(Error, RuntimeError):
    """`check_races` has found two accesses that nothing orders, or a read of unset memory.

    `lines` and `work_items` have an entry for each access: two for a race, and one for such a read.
    """

    kernel: str
    array: str
    """The argument's name, or a private array's."""
    index: tuple[int, ...]
    memory: str
    """"global", "local" or "private"."""
    filenames: tuple[str, ...]
    lines: tuple[int, ...]
    work_items: tuple[tuple[int, ...], ...]
    """Global ids. A group's copy counts as its first work-item's."""


class DeviceError(Error, ValueError):
    """No device matches a selector."""


class BackendError(Error, RuntimeError):
    """A code generator or a driver failed."""
