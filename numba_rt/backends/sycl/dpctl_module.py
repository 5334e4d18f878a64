"""dpctl, which is imported on first need and may be missing."""

import ctypes
import functools
import sys
from typing import Any

from ...base.late_imports import late_import
from .intel_cpu import icd


@functools.cache
def dpctl() -> Any:
    """The module, or the ImportError that it raised."""
    for library in icd.wheels_loader():
        ctypes.CDLL(library)
    try:
        return late_import("dpctl")
    except ImportError as error:
        return error


def dpctl_class(name: str) -> Any:
    """For `isinstance`. It does not import dpctl: whoever made one of its objects has done that."""
    return getattr(sys.modules.get("dpctl"), name, ())
