"""The values of `target=` for numba's `@overload` and `@intrinsic`."""

DPEX_TARGET_NAME = "dpex"
"""Host code under `@dpjit`."""
SPIRV_TARGET_NAME = "spirv"
"""Device code, on every back end."""
