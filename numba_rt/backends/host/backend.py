"""The host's back end, which has one device."""

import functools
from collections.abc import Mapping

from ... import _core
from ...backend_api import Backend, Compiler, Driver, Target
from ...base.locks import process_lock
from .compiler import HostCompiler
from .driver import HostDriver
from .vectorise.vector_math import library_symbols


class HostBackend(Backend):
    name = "host"

    def __init__(self) -> None:
        self.vtable = _core.host_backend()
        self._lock = process_lock()
        self._driver = functools.cache(lambda: HostDriver(self))

    def devices(self) -> list[Driver]:
        with self._lock:
            return [self._driver()]

    def compiler(self, target: Target) -> Compiler:
        return HostCompiler()

    def versions(self) -> Mapping[str, str]:
        return {"libmvec": f"{len(library_symbols())} functions"}


backend = HostBackend()
