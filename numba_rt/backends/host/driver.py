"""The host device, and the loading of its code."""

import functools
import hashlib
import itertools
import os
import weakref
from collections.abc import Mapping

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from ... import _core
from ...backend_api.driver import Code, Driver, LaneLayout, Native, OpenQueue
from ...base import settings
from ...base.locks import process_lock
from ...errors import BackendError
from ...ir.neutral import NeutralModule
from ...runtime import dlpack
from ...runtime.event import Event
from ...runtime.memory_pool import default_limit
from .machine import code_of, host_cpu
from .vectorise.vector_math import library_symbols


class _Trackers(list):
    """llvmlite's trackers of one library. To drop any of them unloads all of its code."""


class _Loader:
    def __init__(self) -> None:
        self._jit = llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)
        self._numbers = itertools.count()
        self._libraries: weakref.WeakValueDictionary[bytes, _Trackers] = (
            weakref.WeakValueDictionary()
        )
        self.in_use: dict[int, _Trackers] = {}
        """For each entry of the kernel cache."""

    @global_compiler_lock
    def load(self, code: bytes, name: str, entry: int) -> int:
        if (trackers := self._libraries.get(code)) is None:
            library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
            for symbol, address in library_symbols().items():
                if symbol.encode() in code:
                    library.import_symbol(symbol, address)
            number = next(self._numbers)
            linked = library.export_symbol(name).link(self._jit, f"kernel{number}")
            trackers = self._libraries[code] = _Trackers([linked])
        trackers.append(found := self._jit.lookup(trackers[0].name, name))
        self.in_use[entry] = trackers
        return found[name]


class HostDriver:
    name = backend = "host"
    max_work_group_size = 8192
    local_memory_size = 1 << 20
    preference = 0
    host_readable = frozenset(("device", "shared", "host"))

    def __init__(self) -> None:
        threads, cpu = settings.host_threads(), host_cpu()
        self.compute_units = threads
        self.description = f"{cpu.name}, {threads} threads, {cpu.vector_bits}-bit vectors"
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        self.handle = _core.open_device(
            backend=_core.host_backend(),
            native=0,
            driver=self,
            event_class=Event,
            name=self.name,
            compute_units=threads,
            max_group_size=self.max_work_group_size,
            range_group_size=0,
            max_allocation=memory,
            local_memory_size=self.local_memory_size,
            pool_limit=default_limit(memory, is_hosts=True),
            has_float64=True,
            host_reads_device_memory=True,
            kernels_reach_host_memory=True,
        )
        self._context = _core.open_context(_core.host_backend(), 0)
        self._loader = _Loader()

    def __repr__(self) -> str:
        return "<numba_rt's driver of the host>"

    def open_queue(self, native: Native, *, synchronous: bool, profiling: bool) -> OpenQueue:
        handle = _core.open_queue(self.handle, self._context, 0, synchronous, profiling)
        return OpenQueue(handle, None)

    def queue_beside(self, native: Native) -> None:
        return None

    def compile(self, module: NeutralModule, level: int) -> Code:
        return self.compile_batch({module.entry: module}, level)

    def compile_batch(self, modules: Mapping[str, NeutralModule], level: int) -> Code:
        from .codegen import compile_modules

        return compile_modules(modules, level)

    def lane_layout(self, module: NeutralModule, code: Code) -> LaneLayout:
        """That of the widest phase."""
        from .codegen import HostKernel

        plan = max(HostKernel(module).plans, key=lambda plan: plan.full_width)
        return LaneLayout(plan.full_width, plan.dimension, True, plan.has_vector_loops)

    @property
    def fingerprint(self) -> str:
        details = repr((llvm.get_process_triple(), host_cpu(), sorted(library_symbols())))
        return f"host, {host_cpu().name}, {hashlib.sha256(details.encode()).hexdigest()[:32]}"

    def restore_code(self, binary: bytes, llvm: str, options: str) -> Code:
        return code_of(binary, llvm)

    def try_build(self, code: bytes, name: str, options: str) -> None:
        """The linker reports what it cannot load."""

    def publish(self, native: Native) -> None:
        """No other library uses the host's queues."""

    def dlpack_device(self, native: Native) -> tuple[int, int]:
        return dlpack.CPU

    def load(self, code: bytes, name: str, entry: int) -> int:
        """The address of a kernel's descriptor. Called by csrc/host.c."""
        try:
            return self._loader.load(code, name, entry)
        except RuntimeError as error:
            raise BackendError(f"the host cannot load {name}: {error}") from None

    def unload(self, entry: int) -> None:
        """Called by csrc/host.c, within the garbage collector, so it must not wait for a lock."""
        del self._loader.in_use[entry]


class HostBackend:
    name = "host"

    def __init__(self) -> None:
        self._lock = process_lock()
        self._driver = functools.cache(HostDriver)

    def drivers(self) -> list[Driver]:
        with self._lock:
            return [self._driver()]

    def expect_module(self) -> None:
        """Its compiler has nothing to start."""

    def absence(self) -> None:
        return None

    def versions(self) -> Mapping[str, str]:
        return {"libmvec": f"{len(library_symbols())} functions"}

    def select(self, selector: object) -> Driver | None:
        return self.drivers()[0] if isinstance(selector, str) and selector == "host" else None

    def _not_ours(self, *objects: object) -> None:
        """No other library has objects of this back end."""

    driver_of_queue = adopt_event = view_array = array_like = _not_ours
    dlpack_queue = consumer = usm_type_at = role_of = _not_ours
