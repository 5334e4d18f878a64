"""What programs ask of NVVM to learn whether kernels can be compiled."""

from .contexts import COMPUTE_CAPABILITY
from .error import NvvmError, NvvmSupportError, refusing  # noqa: F401

NVVM = compile_ir = llvm_to_ptx = refusing("NVVM")


def is_available() -> bool:
    return True


def get_supported_ccs() -> tuple[tuple[int, int], ...]:
    return (COMPUTE_CAPABILITY,)
