"""Gives Intel's CPU driver a path without spaces.

The driver looks for its files beside its own path, which it reads from /proc/self/maps up to the
first space. That path is the real one, so a symbolic link does not help.
"""

import contextlib
import hashlib
import os
import shutil
import stat
import tempfile
from pathlib import Path


def without_spaces(driver: Path) -> Path:
    """The driver itself, or a copy among links to its neighbours in the temporary folder.

    The copy stays for later processes, and any number may make or repair it at once.
    Raises OSError if it cannot be made.
    """
    if not _has_spaces(driver):
        return driver
    status = driver.stat()
    identity = repr((driver, status.st_size, status.st_mtime_ns)).encode()
    folder = _private_folder() / f"driver-{hashlib.sha256(identity).hexdigest()[:16]}"
    folder.mkdir(exist_ok=True)
    for name in set(os.listdir(driver.parent)) - {driver.name, *os.listdir(folder)}:
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to(driver.with_name(name))
    copy = folder / driver.name
    if not copy.exists():
        with tempfile.TemporaryDirectory(dir=folder) as staging:
            os.replace(shutil.copy(driver, staging), copy)
    return copy


def _has_spaces(path: Path) -> bool:
    return any(map(str.isspace, str(path)))


def _private_folder() -> Path:
    """Code is loaded from it, so nobody else may be able to write there."""
    folder = Path(tempfile.gettempdir()).resolve() / f"numba_rt-{os.geteuid()}"
    if _has_spaces(folder):
        raise OSError(f"{str(folder)!r} has spaces too")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o77:
        raise OSError(f"{str(folder)!r} is not a folder that only this user can use")
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        raise OSError(f"{str(folder)!r} is on a file system that is mounted noexec")
    return folder
