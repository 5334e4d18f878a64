"""The program that tries a module on an OpenCL driver. It imports nothing of numba_rt.

Its arguments are libraries to load first. Requests and replies are pickles on standard input
and output. A request that only names a device warms its driver up, and gets no reply.
"""

import ctypes
import functools
import os
import pickle
import signal
import struct
import sys
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

_ALL_DEVICES, _DEVICE_NAME, _BUILD_LOG = 0xFFFFFFFF, 0x102B, 0x1183
_MAX_HANDLES = 64
_MAX_TEXT = 1 << 16
# In SPIR-V, an instruction's first word holds its length and its opcode.
_EMPTY_KERNEL = struct.pack(
    "<30I",
    *(0x07230203, 0x10000, 0, 5, 0),  # the header
    *(0x20011, 4, 0x20011, 6),  # OpCapability Addresses, Kernel
    *(0x3000E, 2, 2),  # OpMemoryModel Physical64 OpenCL
    *(0x4000F, 6, 3, ord("k")),  # OpEntryPoint
    *(0x20013, 1, 0x30021, 2, 1),  # OpTypeVoid, OpTypeFunction
    *(0x50036, 1, 3, 0, 2),  # OpFunction
    *(0x200F8, 4, 0x100FD, 0x10038),  # OpLabel, OpReturn, OpFunctionEnd
)


class _OpenCL:
    def __init__(self) -> None:
        self._api = ctypes.CDLL("libOpenCL.so.1")
        self._api.clCreateContext.restype = self._api.clCreateProgramWithIL.restype = c_void_p
        self._devices = {self._name(device): device for device in self._all_devices()}
        self._context = functools.cache(self._new_context)

    def _all_devices(self) -> Iterator[c_void_p]:
        platforms = (c_void_p * _MAX_HANDLES)()
        self._api.clGetPlatformIDs(_MAX_HANDLES, platforms, None)
        for platform in map(c_void_p, filter(None, platforms)):
            found = (c_void_p * _MAX_HANDLES)()
            self._api.clGetDeviceIDs(platform, c_uint64(_ALL_DEVICES), _MAX_HANDLES, found, None)
            yield from map(c_void_p, filter(None, found))

    def _name(self, device: c_void_p) -> str:
        text = ctypes.create_string_buffer(_MAX_TEXT)
        self._api.clGetDeviceInfo(device, _DEVICE_NAME, c_size_t(_MAX_TEXT), text, None)
        return text.value.decode(errors="replace")

    def _new_context(self, name: str) -> c_void_p:
        return c_void_p(
            self._api.clCreateContext(None, 1, byref(self._devices[name]), None, None, None)
        )

    def complaint(self, device_name: str, code: bytes, options: str) -> str | None:
        """None if the module builds, or if no device has this name."""
        if device_name not in self._devices:
            return None
        api, device, status = self._api, self._devices[device_name], c_int()
        context, size = self._context(device_name), c_size_t(len(code))
        program = c_void_p(api.clCreateProgramWithIL(context, code, size, byref(status)))
        if not program:
            return f"it is not valid SPIR-V (OpenCL error {status.value})"
        error = api.clBuildProgram(program, 1, byref(device), options.encode(), None, None)
        log = ctypes.create_string_buffer(_MAX_TEXT)
        api.clGetProgramBuildInfo(program, device, _BUILD_LOG, c_size_t(_MAX_TEXT), log, None)
        api.clReleaseProgram(program)
        return (
            f"OpenCL error {error}: {log.value.decode(errors='replace').strip()}" if error else None
        )


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C at the terminal is for the parent
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a driver may print
    for library in sys.argv[1:]:
        ctypes.CDLL(library)
    opencl = _OpenCL()
    while True:
        try:
            request = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        if len(request) == 1:
            opencl.complaint(request[0], _EMPTY_KERNEL, "")
            continue
        pickle.dump(opencl.complaint(*request), replies)
        replies.flush()


if __name__ == "__main__":
    serve()
