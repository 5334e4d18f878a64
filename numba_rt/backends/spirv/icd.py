"""Makes the CPU driver of the intel-opencl-rt wheel visible to the OpenCL loader.

The wheel's own .icd file holds a dead path. The loader reads its settings once, when
something first enumerates devices, so this happens when numba_rt is imported.
"""

import contextlib
import functools
import os
from importlib import metadata
from pathlib import Path

from .mirror import without_spaces

_DRIVER = "libintelocl.so"
_SETTING = "OCL_ICD_FILENAMES"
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


def wheels_loader() -> list[str]:
    """The libraries to load before anything else uses OpenCL."""
    paths = [driver.with_name(name) for name in _LOADER] if (driver := wheels_driver()) else []
    return [str(path) for path in paths if path.exists()]
