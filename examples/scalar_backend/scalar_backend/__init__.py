"""A back end for numba_rt that runs one work-item at a time. Its device is called "scalar"."""

import ctypes
import functools
import importlib.util
import itertools
import os

import llvmlite.binding as llvm
from numba.core.compiler_lock import global_compiler_lock

from numba_rt import BackendError
from numba_rt.backend_api import Backend, DeviceInfo, Driver, vtable_in

from .compiler import ScalarCompiler


class ScalarDriver(Driver):
    def __init__(self, backend):
        memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        info = DeviceInfo(
            name="scalar",
            description="one work-item at a time",
            compute_units=1,
            max_work_group_size=1024,
            local_memory_size=1 << 20,
            memory_size=memory,
            max_allocation=memory,
            uses_host_memory=True,
            host_reads_device_memory=True,
            kernels_reach_host_memory=True,
        )
        super().__init__(backend, info)
        self._numbers, self._loaded = itertools.count(), {}

    @functools.cached_property
    def _jit(self):
        return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)

    @global_compiler_lock
    def load(self, code, name, key):
        """Links an object file into the process, and gives scalar.c a kernel's descriptor."""
        library = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        try:
            linked = library.export_symbol(name).link(self._jit, f"scalar{next(self._numbers)}")
        except RuntimeError as error:
            raise BackendError(f"scalar cannot load {name}: {error}") from None
        self._loaded[key] = linked
        return linked[name]

    def unload(self, key):
        del self._loaded[key]


class ScalarBackend(Backend):
    name = "scalar"

    def __init__(self):
        library = ctypes.CDLL(importlib.util.find_spec(".library", __name__).origin)
        self.vtable = vtable_in(library, "scalar_backend")
        self._driver = ScalarDriver(self)

    def devices(self):
        return [self._driver]

    def compiler(self, target):
        return ScalarCompiler()


backend = ScalarBackend()
