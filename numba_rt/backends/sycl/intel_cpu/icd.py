"""Makes the CPU driver of the intel-opencl-rt wheel visible to the OpenCL loader.

The wheel's own .icd file holds a dead path. The loader reads its settings once, when
something first enumerates devices, so this happens when numba_rt is imported.
"""

import contextlib
import ctypes
import functools
import os
import re
import sys
from importlib import metadata
from pathlib import Path

from .driver_path import without_spaces

_DRIVER = "libintelocl.so"
_SETTING, _SELECTOR = "OCL_ICD_FILENAMES", "ONEAPI_DEVICE_SELECTOR"
# Intel's loader after its dependencies. Debian's ignores the setting, and must not come first.
_LOADER = ("libintlc.so.5", "libsvml.so", "libirng.so", "libimf.so", "libOpenCL.so.1")


@functools.cache
def wheels_driver() -> Path | None:
    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        return None
    paths = (Path(str(file.locate())).resolve() for file in files if file.name == _DRIVER)
    return next(filter(Path.exists, paths), None)


def _registered_drivers() -> list[str]:
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    drivers = os.environ.get(_SETTING, "").split(":")
    for file in vendors.glob("*.icd"):
        with contextlib.suppress(OSError):
            drivers.append(file.read_text(errors="replace").strip())
    return drivers


def intels_drivers() -> list[Path]:
    """Those that the loader may load: not dead paths, but bare names, which it searches for."""
    paths = (Path(name) for name in _registered_drivers() if Path(name).name.startswith(_DRIVER))
    return [path for path in paths if path.exists() or not path.is_absolute()]


def register_wheels_driver() -> str | None:
    """Adds to the system's drivers. A second copy of a live one would double its device.

    Returns the reason if the driver cannot be used.
    """
    driver = wheels_driver()
    paths = map(Path, _registered_drivers())
    if driver and not any(path.name.startswith(_DRIVER) and path.exists() for path in paths):
        try:
            driver = without_spaces(driver)
        except OSError as error:
            return (
                f"Intel's driver cannot run from a path with spaces, and copying it failed: {error}"
                ". Set TMPDIR to another folder."
            )
        os.environ[_SETTING] = ":".join(filter(None, [os.environ.get(_SETTING), str(driver)]))
    return None


def is_loaded(library: Path | str) -> bool:
    with contextlib.suppress(OSError):
        return bool(ctypes.CDLL(str(library), os.RTLD_NOLOAD))
    return False


def may_have_been_listed() -> bool:
    """Whether OpenCL or SYCL may have looked for drivers already. Neither looks twice."""
    return is_loaded(_LOADER[-1]) or "dpctl" in sys.modules


def is_cpu_hidden() -> bool:
    """Whether ONEAPI_DEVICE_SELECTOR, a list such as "*:*;!opencl:cpu", leaves out opencl:cpu."""
    terms = os.environ.get(_SELECTOR, "").lower().split(";")
    accepting = [term for term in terms if term and not term.startswith("!")] or ["*:*"]
    is_accepted = any(re.match(r"(opencl|\*):.*(cpu|\*|\d)", term) for term in accepting)
    return not is_accepted or any(re.match(r"!(opencl|\*):.*(cpu|\*|\d)", term) for term in terms)


def why_cpu_is_missing(*, may_be_late: bool) -> str:
    if not may_be_late:
        return "intel-opencl-rt is installed, but its driver did not start."
    return (
        "dpctl, dpnp or another library looked for devices before numba_rt could register the "
        "driver. Import numba_rt before that library."
    )


def wheels_loader() -> list[str]:
    """The libraries to load before anything else uses OpenCL."""
    paths = [driver.with_name(name) for name in _LOADER] if (driver := wheels_driver()) else []
    return [str(path) for path in paths if path.exists()]


def prepare_loader_for_others() -> None:
    """Intel's loader cannot find its own dependencies, but Level Zero's adapter loads them first.

    A selector may leave that adapter out, and dpctl would then find no OpenCL device by itself.
    """
    if os.environ.get(_SELECTOR) and not is_cpu_hidden():
        for dependency in wheels_loader()[:-1]:
            ctypes.CDLL(dependency)
