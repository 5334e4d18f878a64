"""Devices, queues, events and USM arrays: thin objects over the C runtime."""

import numpy as np
from numba.core.runtime import _nrt_python

from .. import _core, errors
from . import process  # noqa: F401 (it registers itself)

_core.set_hook("argument_error", errors.ArgumentError)
_core.set_hook("backend_error", errors.BackendError)
_core.set_hook("capture_error", errors.CaptureError)
_core.set_hook("launch_error", errors.LaunchError)
_core.set_hook("ndarray", np.ndarray)
_core.set_hook("dtype_class", np.dtype)
_core.use_nrt(_nrt_python.c_helpers["get_api"])
