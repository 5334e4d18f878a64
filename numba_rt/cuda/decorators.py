"""`cuda.jit`."""

import inspect
from typing import Any

from numba.core import sigutils

from .cudadrv.error import NeedsNvidiaError, refusing
from .dispatcher import CUDADispatcher

# They tune NVIDIA's tools, or mean nothing where all is inlined into one function.
_WITHOUT_EFFECT = frozenset(
    "abi abi_info error_model forceinline lto max_registers nogil nopython no_cpython_wrapper "
    "no_cfunc_wrapper shared_memory_carveout _nrt".split()
)


def jit(
    func_or_sig: Any = None,
    device: bool = False,
    inline: Any = False,
    link: Any = None,
    debug: bool | None = None,
    opt: bool | None = None,
    lineinfo: bool = False,
    cache: bool | None = None,
    *,
    fastmath: Any = False,
    boundscheck: bool | None = None,
    launch_bounds: Any = None,
    extensions: Any = (),
    **options: Any,
) -> Any:
    """Make a function a kernel, or with `device=True` a function that kernels can call.

    With a signature or a list of them it is checked at once, and converts its arguments to one.
    Indices are checked unless `boundscheck=False`, and the disk cache is used unless `cache=False`.
    """
    if link:
        raise NeedsNvidiaError.of("linking PTX or CUDA C (link=)")
    if unknown := sorted(options.keys() - _WITHOUT_EFFECT):
        raise TypeError(f"cuda.jit has no option {unknown[0]!r}")
    # numba's inliner reads `inline` from these, and would expect a dispatcher of its own.
    targetoptions = options | {
        "device": device,
        "debug": bool(debug),
        "opt": opt is not False,
        "lineinfo": lineinfo,
        "link": [],
        "cache": cache,
        "fastmath": fastmath,
        "boundscheck": boundscheck,
        "launch_bounds": launch_bounds,
        "extensions": list(extensions or ()),
    }

    def decorate(function: Any, signatures: list) -> CUDADispatcher:
        function = getattr(function, "py_func", function)
        if not inspect.isfunction(function):
            raise TypeError(f"cuda.jit takes a Python function or signatures, not {function!r}")
        dispatcher = CUDADispatcher(function, dict(targetoptions), signatures)
        dispatcher.specialized = sigutils.is_signature(func_or_sig)
        return dispatcher

    if func_or_sig is None or isinstance(func_or_sig, list):
        return lambda function: decorate(function, func_or_sig or [])
    if sigutils.is_signature(func_or_sig):
        return lambda function: decorate(function, [func_or_sig])
    return decorate(func_or_sig, [])


declare_device = refusing("calling a function of PTX or CUDA C (declare_device)")
compile = compile_ptx = refusing("compiling to PTX")
compile_for_current_device = compile_ptx_for_current_device = compile_ptx
