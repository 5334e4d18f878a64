"""A bounded folder of checksummed entries, which many processes may use at once.

An entry appears by a rename, and never changes, so nothing is locked. No failure of the file
system is an error: what cannot be read is a miss, and what cannot be written is dropped. A
full disk gives a warning.
"""

import contextlib
import errno
import hashlib
import json
import os
import re
import secrets
import warnings
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from . import settings

_SUFFIX = ".numba_rt"
# A process that was killed may leave a partial file. It ages out like any entry.
_OUR_NAMES = re.compile(rf"[0-9a-f]{{64}}{re.escape(_SUFFIX)}(\.[0-9a-f]+\.partial)?")
_CHECKSUM_SIZE = hashlib.sha256().digest_size

# For each folder and limit, what this process may write before it measures the folder again.
_allowances: dict[tuple[Path, int], int] = {}


class Entry(NamedTuple):
    last_use: int
    size: int
    path: str


def is_enabled() -> bool:
    return settings.cache_size() > 0


def load(key: str) -> Any:
    """The JSON data stored under a key, or None."""
    if not is_enabled():
        return None
    path = _path(key)
    try:
        contents = path.read_bytes()
    except OSError:
        return None
    checksum, payload = contents[:_CHECKSUM_SIZE], contents[_CHECKSUM_SIZE:]
    if checksum != _checksum(path, payload):
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return json.loads(zlib.decompress(payload))


def store(key: str, data: object) -> None:
    if not is_enabled():
        return
    path, limit = _path(key), settings.cache_size()
    payload = zlib.compress(json.dumps(data).encode(), 1)
    contents = _checksum(path, payload) + payload
    if len(contents) > limit:
        return
    partial = path.with_name(f"{path.name}.{secrets.token_hex(8)}.partial")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        partial.write_bytes(contents)
        partial.replace(path)
    except OSError as error:
        _remove(partial)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message = f"numba_rt cannot store kernels in {path.parent}: {error.strerror}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
    else:
        _keep_within(limit, path.parent, len(contents))


def entries() -> list[Entry]:
    """From the least recently used on. Other files in the folder are not ours."""
    found = []
    with contextlib.suppress(OSError), os.scandir(settings.cache_dir()) as files:
        for file in files:
            if _OUR_NAMES.fullmatch(file.name):
                with contextlib.suppress(OSError):  # another process has removed it
                    status = file.stat(follow_symlinks=False)
                    found.append(Entry(status.st_mtime_ns, status.st_size, file.path))
    return sorted(found)


def clear() -> int:
    """Remove every entry, and return how many went."""
    return sum(_remove(entry.path) for entry in entries())


def _path(key: str) -> Path:
    return settings.cache_dir() / (hashlib.sha256(key.encode()).hexdigest() + _SUFFIX)


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name, so that one entry cannot stand in for another."""
    return hashlib.sha256(path.name.encode() + payload).digest()


def _remove(path: str | Path) -> bool:
    try:
        os.unlink(path)
    except OSError:
        return False
    return True


def _keep_within(limit: int, folder: Path, written: int) -> None:
    allowance = _allowances.get((folder, limit), 0) - written
    if allowance < 0:
        present, step = entries(), limit // 16
        size = sum(entry.size for entry in present)
        for entry in present[:-1]:
            if size <= limit - step:
                break
            _remove(entry.path)
            size -= entry.size
        allowance = min(step, limit - size)
    _allowances[folder, limit] = allowance
