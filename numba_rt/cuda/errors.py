"""The exceptions of `numba.cuda.errors`."""

from numba.core.errors import LoweringError


class KernelRuntimeError(RuntimeError):
    """Never raised: a kernel's exception keeps its own class."""


class CudaLoweringError(LoweringError):
    """Never raised: what cannot be compiled is a `numba_rt.CompileError`."""
