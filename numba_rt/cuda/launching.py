"""What `kernel[blocks, threads]` and `kernel.forall(n)` give."""

import operator
from typing import Any

import numpy as np

from ..kernels.kernel import Kernel
from ..runtime.queue import numpy_queue
from .arguments import PLAIN, Staging
from .configuration import dynamic_memory, extents_of, index_space
from .cudadrv.devices import current_queue
from .cudadrv.streams import checked_stream

_USUAL_BLOCK = 256


class ConfiguredKernel:
    """Calling it runs the kernel on this thread's device, and waits for it."""

    def __init__(
        self, kernel: Kernel, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: Any = 0
    ) -> None:
        self.griddim = extents_of("griddim", griddim)
        self.blockdim = extents_of("blockdim", blockdim)
        self.stream, self.sharedmem = checked_stream(stream), sharedmem
        options: dict[str, Any] = kernel.targetoptions
        self.space = index_space(self.griddim, self.blockdim, options["launch_bounds"])
        self._launch = kernel[self.space]
        self._dynamic = dynamic_memory(sharedmem)
        self._extensions, self._is_debug = options["extensions"], options["debug"]
        self._host = numpy_queue()

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        is_plain = not (kwargs or self._extensions)
        for value in args:
            if type(value) not in PLAIN:
                is_plain &= type(value) is np.ndarray and current_queue() is self._host
        try:
            if is_plain:
                self._launch(*args + self._dynamic)
            else:
                self._launch_staged(args, kwargs)
        except BaseException as error:
            if position := vars(error).pop("_grid_position", None):
                self._name_thread(error, position)
            raise

    def _name_thread(self, error: BaseException, position: tuple[int, ...]) -> None:
        """With `debug` the message starts as numba's does, where ids run from z to x."""
        block, thread = zip(*map(divmod, (*position, 0, 0), self.blockdim), strict=True)
        block = tuple(map(operator.mod, block, self.griddim))  # the launch may have been resized
        error.add_note(f"threadIdx is {thread}, and blockIdx is {block}")
        if self._is_debug and error.args and isinstance(error.args[0], str):
            prefix = f"tid={list(thread[::-1])} ctaid={list(block[::-1])}"
            error.args = (f"{prefix}: {error.args[0]}", *error.args[1:])

    def _launch_staged(self, args: tuple, kwargs: dict) -> None:
        staging = Staging(current_queue(), self.stream, self._extensions)
        named = {name: staging.argument(value) for name, value in kwargs.items()}
        positional = list(map(staging.argument, args))
        try:
            self._launch(*positional, *self._dynamic, **named)
        finally:
            staging.finish()


class ForAll:
    """A launch of at least so many threads, along x."""

    def __init__(self, dispatcher: Any, ntasks: int, tpb: int, stream: Any, sharedmem: int) -> None:
        if ntasks < 0:
            raise ValueError(f"Can't create ForAll with negative task count: {ntasks}")
        self.dispatcher, self.ntasks, self.thread_per_block = dispatcher, ntasks, tpb
        self.stream, self.sharedmem = stream, sharedmem

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        if self.ntasks:
            threads = self.thread_per_block or _USUAL_BLOCK
            blocks = -(-operator.index(self.ntasks) // threads)
            self.dispatcher[blocks, threads, self.stream, self.sharedmem](*args, **kwargs)
