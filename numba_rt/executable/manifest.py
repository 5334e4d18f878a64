"""A bundle's folder: its manifest, and the files that this lists with their checksums."""

import contextlib
import errno
import fcntl
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..base.json_data import fields
from ..errors import BundleError

FORMAT, VERSION = "numba_rt bundle", 2
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 256 << 20

_FILE_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_STAGING_NAME = re.compile(r"\.saving-(?P<machine>[0-9a-f]{32})-[0-9a-f]{32}")
# A free lock tells at once that a saver is dead, but only on the saver's own machine.
_ABANDONED_SECONDS = 24 * 3600


@contextlib.contextmanager
def refusing(folder: Path) -> Iterator[None]:
    """Turns what goes wrong in reading into one line that names the bundle."""
    try:
        yield
    except BundleError:
        raise
    except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise BundleError(f"cannot read the bundle {str(folder)!r}: {cause}") from None


def _checksum(data: dict) -> str:
    text = json.dumps({key: data[key] for key in data if key != "checksum"}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()


def _inside(folder: Path, name: str) -> Path:
    path = folder / name
    if not _FILE_NAME.fullmatch(name) or path.resolve().parent != folder.resolve():
        raise ValueError(f"the file name {name!r} points outside it")
    if not path.is_file():
        raise ValueError(f"{name} is missing")
    return path


@contextlib.contextmanager
def _locked(folder: Path, mode: int) -> Iterator[bool]:
    """Keeps savers from each other and from readers, where the file system has locks."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        is_held = False
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, mode)
            is_held = True
        yield is_held
    finally:
        with contextlib.suppress(OSError):  # else a child that was forked meanwhile would keep it
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


@dataclass(frozen=True)
class Manifest:
    folder: Path
    data: dict
    backend: str
    device: str
    files: dict[str, bytes] = field(default_factory=dict)


def read(path: str | os.PathLike, *, with_files: bool = False) -> Manifest:
    folder = Path(os.fsdecode(path))
    with refusing(folder), _locked(folder, fcntl.LOCK_SH):
        manifest = _read_manifest(folder)
        for name, entry in manifest.data["files"].items() if with_files else ():
            manifest.files[name] = _read_file(folder, name, *fields(entry, size=int, sha256=str))
        return manifest


def _read_file(folder: Path, name: str, size: int, checksum: str) -> bytes:
    path = _inside(folder, name)
    if (found := path.stat().st_size) != size:
        state = "truncated" if found < size else "altered"
        raise ValueError(f"{name} is {state}: it has {found} bytes, not {size}")
    contents = path.read_bytes()
    if hashlib.sha256(contents).hexdigest() != checksum:
        raise ValueError(f"{name} is altered: its checksum is wrong")
    return contents


def _read_manifest(folder: Path) -> Manifest:
    with refusing(folder):
        data = _read_json(_inside(folder, MANIFEST))
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise ValueError(f"{MANIFEST} is not that of a bundle")
        (version,) = fields(data, version=int)
        if version > VERSION:
            raise ValueError(
                f"it has the newer format version {version}; this numba_rt reads up to {VERSION}"
            )
        backend, device, files = fields(data, backend=str, device=dict, files=dict)
        if outside := [name for name in files if not _FILE_NAME.fullmatch(name)]:
            raise ValueError(f"the file name {outside[0]!r} points outside it")
        if data.get("checksum") != _checksum(data):
            raise ValueError(f"{MANIFEST} is altered: its checksum is wrong")
        return Manifest(folder, data, backend, *fields(device, name=str))


def _read_json(path: Path) -> object:
    if path.stat().st_size > MAX_MANIFEST_BYTES:
        raise ValueError(f"{MANIFEST} is larger than {MAX_MANIFEST_BYTES >> 20} MiB")
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{MANIFEST} is truncated or altered: {error}") from None


class Writer:
    """Collects a bundle's files in a hidden folder, and then puts them in place.

    A file's name holds part of its checksum, so new files can lie beside an earlier bundle's, and
    replacing the manifest switches from the one to the other.
    """

    def __init__(self, path: str | os.PathLike) -> None:
        self._folder = folder = Path(os.fsdecode(path)).absolute()
        if folder.exists() and not folder.is_dir():
            raise BundleError(f"will not save over the file {str(folder)!r}")
        self._is_new = not folder.exists()
        name = f".saving-{_machine()}-{uuid.uuid4().hex}"
        self._staging = (folder.parent if self._is_new else folder) / name
        self._files: dict[str, dict] = {}

    def __enter__(self) -> "Writer":
        _remove_abandoned(self._staging.parent)
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(shutil.rmtree, self._staging, ignore_errors=True)
            self._staging.mkdir(parents=True)
            cleanup.enter_context(_locked(self._staging, fcntl.LOCK_SH))
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def add(self, stem: str, suffix: str, contents: bytes | memoryview) -> str:
        checksum = hashlib.sha256(contents).hexdigest()
        name = f"{re.sub(r'[^A-Za-z0-9]+', '_', stem)[:60]}-{checksum[:12]}{suffix}"
        self._write(name, contents)
        self._files[name] = {"size": len(contents), "sha256": checksum}
        return name

    def _write(self, name: str, contents: bytes | memoryview) -> None:
        with open(self._staging / name, "wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())

    def commit(self, data: dict) -> None:
        # Through JSON first, so that the checksum is of what a reader will see.
        data = json.loads(json.dumps({"format": FORMAT, "version": VERSION, **data}))
        data["files"] = self._files
        text = json.dumps(data | {"checksum": _checksum(data)}, indent=1).encode()
        if len(text) > MAX_MANIFEST_BYTES:
            raise BundleError(f"its {MANIFEST} would be larger than {MAX_MANIFEST_BYTES >> 20} MiB")
        self._write(MANIFEST, text)
        if self._is_new:
            try:
                self._staging.rename(self._folder)
                return
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:  # else another saver has come first
                    raise
        with _locked(self._folder, fcntl.LOCK_EX):
            self._replace_earlier()

    def _replace_earlier(self) -> None:
        earlier = _files_of_earlier_bundle(self._folder)
        added = [name for name in self._files if not (self._folder / name).exists()]
        try:
            for name in (*self._files, MANIFEST):
                os.replace(self._staging / name, self._folder / name)
        except OSError:
            self._remove(added)
            raise
        self._remove([name for name in earlier if name not in self._files])

    def _remove(self, names: list[str]) -> None:
        for name in names:
            with contextlib.suppress(OSError):
                (self._folder / name).unlink()


def _remove_abandoned(folder: Path) -> None:
    """Removes the hidden folders of savers that were killed."""
    for path in folder.glob(".saving-*"):
        with contextlib.suppress(OSError):
            if (name := _STAGING_NAME.fullmatch(path.name)) and (
                time.time() - path.stat().st_mtime > _ABANDONED_SECONDS
                # A saver takes its lock before it writes a file.
                or (name["machine"] == _machine() and any(path.iterdir()) and _is_unlocked(path))
            ):
                shutil.rmtree(path)


def _is_unlocked(folder: Path) -> bool:
    with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB) as is_held:
        return is_held


def _machine() -> str:
    """The same for processes that are sure to see each other's locks."""
    try:
        return uuid.UUID(Path("/proc/sys/kernel/random/boot_id").read_text().strip()).hex
    except (OSError, ValueError):
        return uuid.uuid4().hex


def _files_of_earlier_bundle(folder: Path) -> list[str]:
    """Raises if there is something else at that path, or a bundle that cannot be read."""
    if not any(folder.glob("[!.]*")):
        return []
    try:
        return list(_read_manifest(folder).data["files"])
    except BundleError as error:
        raise BundleError(
            f"will not save over this; delete it first if you mean to: {error}"
        ) from None
