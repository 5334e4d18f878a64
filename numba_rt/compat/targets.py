"""The values of `target=` for numba's `@overload` and `@intrinsic`."""

from ..offload.target import TARGET_NAME

DPEX_TARGET_NAME = TARGET_NAME
"""Host code under `@dpjit`."""
SPIRV_TARGET_NAME = "spirv"
"""Device code, on every back end."""
