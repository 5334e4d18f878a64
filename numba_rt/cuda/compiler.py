"""The functions of `numba.cuda.compiler`, all of which make code for NVIDIA's cards."""

from .decorators import (  # noqa: F401
    compile,
    compile_for_current_device,
    compile_ptx,
    compile_ptx_for_current_device,
)

compile_all = compile
