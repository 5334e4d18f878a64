"""Values on several of JAX's devices. A launch sees whole arrays, or in `shard_map` its shard."""

from collections.abc import Iterable
from typing import Any

import jax


def varying_axes(values: Iterable) -> frozenset:
    """Within `shard_map`, the axes along which some of them differ between devices."""
    tracers = (value for value in values if isinstance(value, jax.core.Tracer))
    return frozenset().union(*(jax.typeof(each).manual_axis_type.varying for each in tracers))


def result_type(shape: tuple, dtype: Any, axes: frozenset) -> Any:
    if not axes:
        return jax.ShapeDtypeStruct(shape, dtype)
    sharding = jax.NamedSharding(jax.sharding.get_abstract_mesh(), jax.P())
    variation = jax.sharding.ManualAxisType(varying=axes)
    return jax.ShapeDtypeStruct(shape, dtype, sharding=sharding, manual_axis_type=variation)


def like_results(values: list) -> list:
    """Laid out as a launch's results are, so that JAX turns their gradients back itself."""
    axes = varying_axes(values)

    def changed(value: Any) -> Any:
        sharding = jax.typeof(value).sharding
        if any(sharding.spec):
            value = jax.reshard(value, jax.NamedSharding(sharding.mesh, jax.P()))
        lacking = tuple(axes - varying_axes([value]))
        return jax.lax.pcast(value, lacking, to="varying") if lacking else value

    return list(map(changed, values))


def is_in_shard_map() -> bool:
    return bool(jax.sharding.get_abstract_mesh().manual_axes)
