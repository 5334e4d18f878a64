"""The driver's reason for refusing a module. dpctl drops it, so OpenCL is asked directly."""

import ctypes
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

_ALL_DEVICES, _DEVICE_NAME, _BUILD_LOG = 0xFFFFFFFF, 0x102B, 0x1183
_MAX_HANDLES = 64
_MAX_TEXT = 1 << 20


def _devices(opencl: ctypes.CDLL) -> Iterator[c_void_p]:
    platforms = (c_void_p * _MAX_HANDLES)()
    opencl.clGetPlatformIDs(_MAX_HANDLES, platforms, None)
    for platform in filter(None, platforms):
        found = (c_void_p * _MAX_HANDLES)()
        opencl.clGetDeviceIDs(c_void_p(platform), c_uint64(_ALL_DEVICES), _MAX_HANDLES, found, None)
        yield from map(c_void_p, filter(None, found))


def build_log(device_name: str, code: bytes, options: str) -> str | None:
    """None if the module builds, or if no OpenCL device has this name."""
    opencl = ctypes.CDLL("libOpenCL.so.1")
    opencl.clCreateContext.restype = opencl.clCreateProgramWithIL.restype = c_void_p
    text, size = ctypes.create_string_buffer(_MAX_TEXT), c_size_t(_MAX_TEXT)
    for device in _devices(opencl):
        opencl.clGetDeviceInfo(device, _DEVICE_NAME, size, text, None)
        if text.value.decode(errors="replace") == device_name:
            break
    else:
        return None

    status = c_int()
    context = c_void_p(opencl.clCreateContext(None, 1, byref(device), None, None, None))
    program = c_void_p(
        opencl.clCreateProgramWithIL(context, code, c_size_t(len(code)), byref(status))
    )
    log = None if program else f"it is not valid SPIR-V (OpenCL error {status.value})"
    if program:
        if error := opencl.clBuildProgram(program, 1, byref(device), options.encode(), None, None):
            text.value = b""
            opencl.clGetProgramBuildInfo(program, device, _BUILD_LOG, size, text, None)
            log = text.value.decode(errors="replace").strip() or f"OpenCL error {error}"
        opencl.clReleaseProgram(program)
    opencl.clReleaseContext(context)
    return log
