"""`as_op` for JAX."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax

from ..kernels.kernel import Kernel
from ..kernels.operation import Operation
from .calls import Call, call_of
from .gradients import differentiable
from .launching import XlaLaunch
from .sharding import is_in_shard_map, like_results
from .values import as_jax, mapped

_KEPT_LAUNCHES = 256


def as_op(
    kernel: Kernel, *, outputs: Callable, space: Callable, backward: Kernel | None = None
) -> Callable[..., Any]:
    """A JAX function of the kernel's inputs, which returns its outputs: one, or a tuple.

    `outputs(*inputs)` gives `{parameter name: (shape, dtype)}`, and the kernel's other parameters
    are the inputs. `space(*inputs)` gives the index space. Both may look at shapes, dtypes and
    Python values. Outputs start as zeros, and a JAX array with no axes is passed as a number.

    `backward` is a kernel over the same space. It takes the inputs, the outputs, the outputs'
    gradients, and a zeroed gradient for each floating-point array among the inputs.
    """
    operation = Operation(kernel, outputs, space, backward)
    launches: dict[Hashable, XlaLaunch] = {}

    def op(*args: Any, **kwargs: Any) -> Any:
        keywords = {name: mapped(as_jax, value) for name, value in kwargs.items()}
        inputs = operation.inputs_of(mapped(as_jax, args), keywords)
        call, values = call_of(operation, mapped(as_jax, inputs))  # a default may be an array
        if any(isinstance(value, jax.core.Tracer) for value in values):
            results = _traced(call, values)
        else:
            results = _remembered(launches, call)(*values)
        return results[0] if len(results) == 1 else tuple(results)

    op.__name__ = op.__qualname__ = operation.name
    op.__doc__ = kernel.__doc__
    return op


def _traced(call: Call, values: list) -> Sequence:
    if not any(result.is_float for result in call.results):
        return call.forward(*jax.lax.stop_gradient(values))
    function: Callable = functools.partial(differentiable, call)
    if is_in_shard_map():  # which knows symbolic zeros only under jit
        function = jax.jit(function)
    return function(*like_results(values))


def _remembered(launches: dict[Hashable, XlaLaunch], call: Call) -> XlaLaunch:
    """Outside `jax.jit`, making a launch costs ten times what running a small one does."""
    if (key := call.key()) is None:
        return call.forward
    if (launch := launches.get(key)) is None or not launch.watch.holds():
        if len(launches) >= _KEPT_LAUNCHES:
            launches.clear()
        launch = launches[key] = call.forward
    return launch
