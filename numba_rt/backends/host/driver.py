"""The host device, and the loading of its code."""

import functools
import hashlib
import itertools
import os
import threading
from collections.abc import Mapping
from typing import Any

import llvmlite.binding as llvm

from ... import _core, config
from ...compiler.neutral import NeutralModule
from ...errors import BackendError
from ...runtime.driver import Code, Driver, Native, OpenQueue
from .codegen import code_of, compile_module
from .machine import host_cpu
from .vector_math import library_symbols


class _Loader:
    """Loaded code stays for the life of the process, as the kernel cache's entries do."""

    def __init__(self) -> None:
        self._jit = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        self._numbers = itertools.count()
        self._libraries: list[Any] = []

    def load(self, code: bytes, name: str) -> int:
        library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for symbol, address in library_symbols().items():
            if symbol.encode() in code:
                library.import_symbol(symbol, address)
        linked = library.export_symbol(name).link(self._jit, f"kernel{next(self._numbers)}")
        self._libraries.append(linked)
        return linked[name]


class HostDriver:
    name = "host"
    max_work_group_size = 8192
    local_memory_size = 1 << 20
    preference = 0
    host_readable = frozenset(("device", "shared", "host"))

    def __init__(self) -> None:
        threads, cpu = config.host_threads(), host_cpu()
        self.description = f"{cpu.name}, {threads} threads, {cpu.vector_bits}-bit vectors"
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self._handle = _core.open_device(
            _core.host_backend(),
            0,
            self,
            self.name,
            threads,
            self.max_work_group_size,
            0,
            memory,
            self.local_memory_size,
            True,
        )
        self._context = _core.open_context(0)
        self._loader = _Loader()

    def __repr__(self) -> str:
        return "<numba_rt's driver of the host>"

    def open_queue(self, native: Native, *, synchronous: bool, profiling: bool) -> OpenQueue:
        handle = _core.open_queue(self._handle, self._context, 0, synchronous, profiling)
        return OpenQueue(handle, self._context, None)

    def compile(self, module: NeutralModule) -> Code:
        return compile_module(module)

    @property
    def fingerprint(self) -> str:
        details = repr((llvm.get_process_triple(), host_cpu(), sorted(library_symbols())))
        return f"host, {host_cpu().name}, {hashlib.sha256(details.encode()).hexdigest()[:32]}"

    def restore_code(self, binary: bytes, llvm: str, options: str) -> Code:
        return code_of(binary, llvm)

    def load(self, code: bytes, name: str) -> int:
        """The address of a kernel's descriptor. Called by csrc/host.c."""
        try:
            return self._loader.load(code, name)
        except RuntimeError as error:
            raise BackendError(f"the host cannot load {name}: {error}") from None


class HostBackend:
    name = "host"

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._driver = functools.cache(HostDriver)

    def drivers(self) -> list[Driver]:
        with self._lock:
            return [self._driver()]

    def absence(self) -> None:
        return None

    def versions(self) -> Mapping[str, str]:
        return {"libmvec": f"{len(library_symbols())} functions"}

    def select(self, selector: object) -> Driver | None:
        return self.drivers()[0] if isinstance(selector, str) and selector == "host" else None

    def driver_of_queue(self, native: object) -> None:
        return None

    def adopt_event(self, native: object) -> None:
        return None

    def view_array(self, array: object) -> None:
        return None
