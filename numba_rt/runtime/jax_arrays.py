"""What to say of JAX's arrays, which come through DLPack. This never imports JAX."""

import sys
from typing import Any

from ..errors import ArgumentError

_AS_OP = "make the kernel an operation with numba_rt.jax.as_op"


def is_jax_array(value: Any) -> bool:
    jax: Any = sys.modules.get("jax")
    return hasattr(jax, "Array") and isinstance(value, jax.Array)


def refuse_unless_viewable(value: Any) -> None:
    """Does nothing for what is not JAX's."""
    if not is_jax_array(value):
        return
    jax = sys.modules["jax"]
    if isinstance(value, jax.core.Tracer):
        raise ArgumentError(
            f"a value that is traced by jax.jit, grad, vmap or scan has no memory: {_AS_OP}"
        )
    if jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        raise ArgumentError("a random key is no array of numbers: pass jax.random.key_data(key)")
    if value.is_deleted():
        raise ArgumentError("this JAX array has been deleted, or donated to a jax.jit function")
    if len(value.devices()) > 1:
        raise ArgumentError(
            f"this JAX array lies on {len(value.devices())} devices: gather it with numpy.asarray, "
            f"or {_AS_OP}"
        )


def read_only_hint() -> str:
    """For a write to a read-only argument. By then only its type is known."""
    return f". To get JAX arrays as results, {_AS_OP}" if "jax" in sys.modules else ""
