"""A call's gradient, by its `backward` kernel."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import jax
from jax.custom_derivatives import SymbolicZero

from ..errors import ArgumentError, CompileError
from .calls import Call
from .launching import XlaLaunch, stand_ins
from .values import Buffer


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def differentiable(call: Call, *values: Any) -> Sequence:
    return call.forward(*values)


@jax.tree_util.register_static
class _Wanted(tuple):
    """For each operand, whether its gradient is asked for."""


def _forward_rule(call: Call, *primals: Any) -> tuple:
    values = [primal.value for primal in primals]
    results = differentiable(call, *values)
    return results, (values, results, _Wanted(primal.perturbed for primal in primals))


def _backward_rule(call: Call, saved: tuple, cotangents: Sequence) -> tuple:
    values, results, wanted = saved
    given = {
        result: _conjugate(cotangent)
        for result, cotangent in zip(call.results, cotangents, strict=True)
        if result.is_float and not isinstance(cotangent, SymbolicZero)
    }
    if not given:
        return (None,) * len(values)
    backward = _backward_of(call)
    for operand, is_wanted in zip(call.operands, wanted, strict=True):
        if is_wanted and operand.is_float and operand not in backward.of_inputs:
            raise ArgumentError(
                f"{call.operation.name} has no gradient for the number '{operand.name}': give its "
                "backward a parameter for that of each floating-point JAX array with no axes, or "
                "pass it through jax.lax.stop_gradient"
            )

    operands = dict(zip(call.operands + call.results, [*values, *results], strict=True))
    made: dict[Buffer, Buffer | None] = dict.fromkeys(backward.of_inputs.values())
    for result, gradient in backward.of_outputs.items():
        if result not in given:
            made[gradient] = None
        elif gradient in backward.written:
            made[gradient] = initial = result.gradient()
            operands[initial] = given[result]
        else:
            operands[gradient] = given[result]
    kernel: Any = call.operation.backward
    launch = XlaLaunch(kernel, call.space, backward.arguments, list(operands), made)
    run = jax.custom_jvp(lambda *values: launch(*values))

    @run.defjvp
    def refuse(*_: Any) -> NoReturn:
        raise ArgumentError(f"{call.operation.name} has a gradient, but no second derivative")

    found = map(_conjugate, run(*operands.values()))
    gradients = dict(zip(backward.of_inputs, found, strict=False))
    return tuple(map(gradients.get, call.operands))


differentiable.defvjp(_forward_rule, _backward_rule, symbolic_zeros=True)


def _conjugate(gradient: Any) -> Any:
    """JAX's gradient of a complex number is the conjugate of PyTorch's, which `backward` gives."""
    return gradient.conj() if gradient.dtype.kind == "c" else gradient


@dataclasses.dataclass(frozen=True, eq=False)
class _Backward:
    """The arguments of a `backward` kernel, and the gradients among them."""

    arguments: list
    of_outputs: dict[Buffer, Buffer]
    of_inputs: dict[Buffer, Buffer]
    written: list[Buffer]
    """Those of `of_outputs` that it adds to."""


def _backward_of(call: Call) -> _Backward:
    """It may take the gradients of traced numbers or not, since `jax.jit` traces Python's too."""
    floats = [operand for operand in call.operands if operand.is_float]
    arrays = [operand for operand in floats if not operand.is_number]
    if len(arrays) == len(floats) or not _has_room_for(call, floats):
        return _backward_with(call, arrays)
    if not _has_room_for(call, arrays):
        return _backward_with(call, floats)
    # The count fits in two ways, since it may also leave out the gradients of integer outputs.
    found, errors = [], []
    for inputs in (arrays, floats):
        try:
            found.append(_backward_with(call, inputs))
        except (ArgumentError, CompileError) as error:
            errors.append(error)
    if not errors:
        raise ArgumentError(
            f"the backward of {call.operation.name} may take the gradients of its integer outputs, "
            "or those of its numbers: give it a parameter for each of both"
        )
    if not found:
        raise errors[0]
    return found[0]


def _has_room_for(call: Call, inputs: list[Buffer]) -> bool:
    is_float = [result.is_float for result in call.results]
    try:
        call.operation.outputs_with_gradients(is_float, len(inputs))
    except ArgumentError:
        return False
    return True


def _backward_with(call: Call, inputs: list[Buffer]) -> _Backward:
    operation, results = call.operation, call.results
    taken = operation.outputs_with_gradients([result.is_float for result in results], len(inputs))
    of_outputs = {results[position]: results[position].gradient() for position in taken}
    of_inputs = {operand: operand.gradient() for operand in inputs}
    arguments = [*call.inputs, *results, *of_outputs.values(), *of_inputs.values()]
    positions = operation.check_backward(call.space, stand_ins(arguments), len(inputs))
    written = [arguments[position] for position in positions]
    if integers := [gradient.name for gradient in written if not gradient.is_float]:
        raise ArgumentError(
            f"the backward of {operation.name} writes to the gradient of '{integers[0]}', which "
            "is an output of integers: a parameter may be missing"
        )
    return _Backward(arguments, of_outputs, of_inputs, written)
