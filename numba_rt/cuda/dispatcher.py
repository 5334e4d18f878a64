"""The functions that `cuda.jit` makes."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TextIO

from numba import cloudpickle
from numba.core import typeinfer, types
from numba.core.compiler_lock import global_compiler_lock

from ..base import settings
from ..frontend.fingerprint.pickling_by_value import dumps
from ..frontend.options import Options
from ..frontend.target.device_function import restrict_to_signatures
from ..kernel_api import NdRange
from ..kernels.pickling import is_importable, use_own_exceptions
from ..runtime.process import make_cpu_context
from .arguments import Staging
from .cg import Overload
from .configuration import MAX_THREADS, NOT_CONFIGURED
from .cudadrv.devices import current_queue
from .cudadrv.error import refusing
from .dialect import CudaFunction
from .launching import ConfiguredKernel, ForAll
from .math_rules import FAST_MATH
from .specialiser import CudaKernel, argument_types_of

_KEPT_CONFIGURATIONS = 256


class CUDADispatcher:
    """A kernel or a device function. Device code can call either.

    `kernel[blocks, threads, stream, shared_bytes](*args)` launches it. It is compiled for each
    combination of its arguments' types, and for launches of one, two and three dimensions.
    """

    __name__: str
    __qualname__: str

    def __init__(self, py_func: Callable, targetoptions: dict[str, Any], signatures: list) -> None:
        functools.update_wrapper(self, py_func, updated=())
        self.py_func, self.targetoptions = py_func, targetoptions
        self.specialized = False
        """Whether it has one signature, and takes no others."""
        self.specializations: dict[tuple, CUDADispatcher] = {}
        self._declared = signatures
        self._configurations: dict[tuple, ConfiguredKernel] = {}
        make_cpu_context()
        checks = targetoptions.get("boundscheck")
        checks = None if checks is None else settings.boundscheck(checks)
        self._function = CudaFunction(py_func, None, {"boundscheck": checks})
        self._numba_type_ = types.Dispatcher(self._function)
        if signatures and self._is_device:
            read = map(argument_types_of, signatures)
            with typeinfer.register_dispatcher(self._function):  # so recursion is refused as that
                restrict_to_signatures(self._function, [r(*a) if r else a for a, r in read])
        elif signatures:
            for signature in signatures:
                self.compile(signature)

    @property
    def _is_device(self) -> bool:
        return bool(self.targetoptions["device"])

    @functools.cached_property
    def _kernel(self) -> CudaKernel:
        given = self.targetoptions
        options = Options(
            wraparound=True,
            boundscheck=settings.boundscheck(given.get("boundscheck")),
            fastmath=FAST_MATH if given["fastmath"] else (),
            assume_no_races=True,
            is_cuda=True,
        )
        kernel = CudaKernel(
            self.py_func, options, self._declared, cache=given["cache"] is not False
        )
        kernel.targetoptions = given
        return kernel

    def __repr__(self) -> str:
        return f"CUDADispatcher({self.py_func!r})"

    def __reduce__(self) -> str | tuple:
        if is_importable(self):
            return self.__qualname__
        parts = self.py_func, self.targetoptions, self._declared, self.specialized
        return _restored, (dumps(parts),)

    # Launching

    def __getitem__(self, key: Any) -> ConfiguredKernel:
        try:
            return self._configurations[key]
        except (KeyError, TypeError):  # a list has no hash
            pass
        if not isinstance(key, tuple) or not 2 <= len(key) <= 4:
            raise ValueError("must specify at least the griddim and blockdim, and at most 4 parts")
        configured = self.configure(*key)
        if len(self._configurations) >= _KEPT_CONFIGURATIONS:
            self._configurations.clear()
        if not any(isinstance(part, list) for part in key):
            self._configurations[key] = configured
        return configured

    def configure(
        self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: int = 0
    ) -> ConfiguredKernel:
        if griddim is None or blockdim is None:
            raise ValueError(NOT_CONFIGURED.format(self.__name__))
        return ConfiguredKernel(self._kernel, griddim, blockdim, stream, sharedmem)

    def forall(self, ntasks: int, tpb: int = 0, stream: Any = 0, sharedmem: int = 0) -> ForAll:
        """A launch of at least `ntasks` threads. The kernel must leave out those beyond."""
        return ForAll(self, ntasks, tpb, stream, sharedmem)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """A device function runs as Python."""
        if not self._is_device:
            raise ValueError(NOT_CONFIGURED.format(self.__name__))
        return self.py_func(*args, **kwargs)

    @property
    def extensions(self) -> list:
        """Objects whose `prepare_args(type, value, stream, retr)` may replace each argument."""
        return self.targetoptions["extensions"]

    # Compiling

    @global_compiler_lock
    def compile(self, sig: Any) -> Any:
        """Type and lower it for a signature now. A device's code is made at the first launch."""
        arguments, _ = argument_types_of(sig)
        if self._is_device:
            return self._function.get_compile_result(arguments)
        return self._kernel.specialiser.lowered(arguments)

    def specialize(self, *args: Any) -> "CUDADispatcher":
        """The same kernel, with the one signature that these arguments have."""
        if self.specialized:
            raise RuntimeError("Dispatcher already specialized")
        staging = Staging(current_queue(), 0, self.extensions)
        arguments = self._kernel.specialiser.types_of(list(map(staging.argument, args)))
        if arguments not in self.specializations:
            made = CUDADispatcher(self.py_func, self.targetoptions, [arguments])
            made.specialized, self.specializations[arguments] = True, made
        return self.specializations[arguments]

    def disable_compile(self, val: bool = True) -> None:
        """From now on, convert arguments to one of `signatures`, or with False to none."""
        self._declared = self.signatures if val else []
        self._configurations.clear()
        vars(self).pop("_kernel", None)
        for signature in self._declared:
            self.compile(signature)

    # Inspection

    @property
    def signatures(self) -> list[tuple]:
        """The numba types of the arguments, for each specialisation so far."""
        launched = [] if self._is_device else self._kernel.specialiser.argument_types
        return list(dict.fromkeys([*launched, *self._function.signatures]))

    @property
    def overloads(self) -> dict[tuple, Any]:
        """numba's compile result for each of `signatures`."""
        known = self._function.overloads
        return {each: Overload(known.get(each) or self.compile(each)) for each in self.signatures}

    @property
    def nopython_signatures(self) -> list:
        return [result.signature for result in self.overloads.values()]

    def inspect_types(self, file: TextIO | None = None) -> None:
        """Print the source with the type of every variable, for each signature."""
        for result in self.overloads.values():
            print(result.type_annotation, file=file or sys.stdout)

    def inspect_llvm(self, signature: tuple | None = None) -> Any:
        """The front end's LLVM IR for one signature, or a dict of them all."""
        if signature is None:
            return {each: self.inspect_llvm(each) for each in self.signatures}
        return self.overloads[signature].library.get_llvm_str()

    def compile_for(self, griddim: Any, blockdim: Any, /, *args: Any) -> Any:
        """As `Kernel.compile_for`: what such a launch would run, with its report and its code."""
        staging = Staging(current_queue(), 0, self.extensions)
        space: NdRange = self.configure(griddim, blockdim).space
        return self._kernel.compile_for(space, *map(staging.argument, args))

    inspect_asm = inspect_ptx = refusing("looking at PTX")
    inspect_sass = inspect_sass_cfg = refusing("looking at SASS")
    get_regs_per_thread = refusing("counting a kernel's registers")
    get_const_mem_size = get_local_mem_per_thread = get_shared_mem_per_block = refusing(
        "asking CUDA's driver for a kernel's use of memory"
    )

    def get_max_threads_per_block(self, signature: Any = None) -> Any:
        if signature is not None or self.specialized:
            return MAX_THREADS
        return dict.fromkeys(self.signatures, MAX_THREADS)


# A pool sends its kernel with every task.
@functools.lru_cache(maxsize=256)
def _restored(parts: bytes) -> CUDADispatcher:
    function, targetoptions, signatures, is_specialized = cloudpickle.loads(parts)
    use_own_exceptions(function.__globals__)
    dispatcher = CUDADispatcher(function, targetoptions, signatures)
    dispatcher.specialized = is_specialized
    return dispatcher
