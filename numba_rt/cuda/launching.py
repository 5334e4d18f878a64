"""What `kernel[blocks, threads]` and `kernel.forall(n)` give."""

import operator
from typing import Any

from ..kernels.kernel import Kernel
from ..runtime.queue import numpy_queue
from .arguments import PLAIN, PLAIN_ON_HOST, Staging
from .configuration import dynamic_memory, extents_of, index_space
from .cudadrv.devices import current_queue
from .cudadrv.streams import checked_stream

_USUAL_BLOCK = 256


class ConfiguredKernel:
    """Calling it runs the kernel on this thread's device, and waits for it."""

    __slots__ = (
        "_dynamic",
        "_extensions",
        "_host",
        "_launch",
        "blockdim",
        "griddim",
        "sharedmem",
        "space",
        "stream",
    )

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
        self._extensions = options["extensions"]
        self._host = numpy_queue()

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        queue = current_queue()
        plain = PLAIN_ON_HOST if queue is self._host else PLAIN
        if plain.issuperset(map(type, args)) and not (kwargs or self._extensions):
            return self._launch(*args, *self._dynamic)
        staging = Staging(queue, self.stream, self._extensions)
        named = {name: staging.argument(value) for name, value in kwargs.items()}
        positional = list(map(staging.argument, args))
        try:
            return self._launch(*positional, *self._dynamic, **named)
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
