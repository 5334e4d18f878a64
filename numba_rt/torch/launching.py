"""Runs an operation's two kernels on tensors whose elements are in memory."""

import functools
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import torch

from ..base.dtypes import numpy_dtype
from ..errors import ArgumentError
from ..kernels.operation import Operation, launch
from .packing import Form, has_gradient

Tensors = list[torch.Tensor]
CPU = torch.device("cpu")


class Launches:
    """In each method the `key` is equal for calls that are compiled alike.

    The tensors are contiguous, so that a kernel is compiled once for all layouts.
    """

    def __init__(self, operation: Operation) -> None:
        self.operation = operation
        self._checked: set[Hashable] = set()
        self._backward_plans: dict[Hashable, tuple[list[int], set[int]]] = {}

    def new_outputs(self, inputs: Sequence, batch: tuple = (), device: Any = CPU) -> Tensors:
        return [
            torch.zeros(batch + shape, dtype=self._dtype(name, dtype), device=device)
            for name, shape, dtype in self.operation.outputs_of(inputs)
        ]

    def run(self, key: Hashable, inputs: Sequence) -> Tensors:
        """`new_outputs` and `forward`. Checking what `outputs` gives would cost as much as all the
        rest, so PyTorch is tried on it first."""
        operation, outputs = self.operation, []
        try:
            given = operation.outputs(*inputs)
            for name in operation.output_names:
                shape, dtype = given[name]
                if type(dtype) is not torch.dtype:
                    dtype = self._dtype(name, dtype)
                outputs.append(torch.zeros(shape, dtype=dtype, device=CPU))
        except (TypeError, ValueError, LookupError, RuntimeError):
            given = ()
        if len(given) != len(operation.output_names):
            outputs = self.new_outputs(inputs)
        self.forward(key, inputs, outputs)
        return outputs

    def _dtype(self, name: str, given: Any) -> torch.dtype:
        if isinstance(given, torch.dtype):
            return given
        try:
            return _torch_dtype(given)
        except (TypeError, AttributeError):
            raise ArgumentError(
                f"{self.operation.name}: outputs gives '{name}' the dtype {given!r}, which a "
                "tensor cannot have"
            ) from None

    def forward(self, key: Hashable, inputs: Sequence, outputs: Tensors) -> None:
        operation = self.operation
        arguments = operation.arguments(inputs, outputs)
        key = key, operation.constants_among(inputs)
        if key not in self._checked:
            operation.check_forward(operation.space_of(inputs), arguments)
            self._checked.add(key)
        launch(operation.kernel, operation.space(*inputs), arguments)

    def backward(
        self, key: Hashable, inputs: Sequence, outputs: Sequence, given: Sequence, results: Tensors
    ) -> None:
        """`given` has each output's gradient or None, and `results` the inputs' zeroed ones."""
        operation = self.operation
        space, key = operation.space(*inputs), (key, operation.constants_among(inputs))
        if key not in self._backward_plans:
            self._backward_plans[key] = self._plan(space, inputs, outputs, results)
        taken, written = self._backward_plans[key]
        arguments = [*inputs, *outputs]
        for position in taken:
            if (gradient := given[position]) is None:
                gradient = torch.zeros_like(outputs[position])
            elif len(arguments) in written:
                gradient = gradient.clone()
            arguments.append(gradient)
        launch(operation.backward, space, arguments + results)

    def _plan(self, space: Any, inputs: Sequence, outputs: Sequence, results: Tensors) -> tuple:
        operation, count = self.operation, len(results)
        taken = operation.outputs_with_gradients(list(map(has_gradient, outputs)), count)
        arguments = [*inputs, *outputs, *(outputs[position] for position in taken), *results]
        return taken, operation.check_backward(space, arguments, count)

    # The bodies of the two operators

    def outline_forward(self, tensors: Tensors, integers: list, floats: list, text: str) -> Tensors:
        form = Form.of(text)
        rank, batch = form.batch_rank, ()
        if rank:
            batch = tuple(tensors[0].shape[:rank])
            tensors = [tensor.new_empty(tensor.shape[rank:]) for tensor in tensors]
        inputs = form.inputs(tensors, integers, floats, has_values=False)
        return self.new_outputs(inputs, batch, tensors[0].device if tensors else CPU)

    def run_forward(self, tensors: Tensors, integers: list, floats: list, text: str) -> Tensors:
        form, count = Form.of(text), len(tensors)
        key = self._key(form, tensors)
        if not form.batch_rank:
            inputs = form.inputs(list(map(_dense, tensors)), integers, floats, has_values=True)
            return self.run(key, inputs)
        outputs = self.outline_forward(tensors, integers, floats, text)
        for example in _examples([*tensors, *outputs], form.batch_rank):
            self.forward(
                key, form.inputs(example, integers, floats, has_values=True), example[count:]
            )
        return outputs

    def outline_backward(
        self, tensors: Tensors, integers: list, floats: list, text: str
    ) -> Tensors:
        """`tensors` are the inputs', the outputs, and the gradients that are given."""
        return [
            tensors[i].new_zeros(tensors[i].shape) for i in Form.of(text).differentiable(tensors)
        ]

    def run_backward(self, tensors: Tensors, integers: list, floats: list, text: str) -> Tensors:
        form = Form.of(text)
        first_output, first_given = len(form.is_scalar), len(tensors) - len(form.given)
        key = self._key(form, tensors[:first_output])
        results = self.outline_backward(tensors, integers, floats, text)
        for example in _examples([*tensors, *results], form.batch_rank):
            outputs = example[first_output:first_given]
            gradients = dict(zip(form.given, example[first_given:], strict=False))
            given = list(map(gradients.get, range(len(outputs))))
            inputs = form.inputs(example, integers, floats, has_values=True)
            self.backward(key, inputs, outputs, given, example[len(tensors) :])
        return results

    def _key(self, form: Form, tensors: Tensors) -> Hashable:
        for tensor in tensors:
            if not tensor.is_cpu:
                raise ArgumentError(
                    f"{self.operation.name} takes tensors on the CPU, but one is on {tensor.device}"
                )
        return form.skeleton, *[(t.dtype, t.ndim - form.batch_rank) for t in tensors]


@functools.cache
def _torch_dtype(given: Any) -> torch.dtype:
    return getattr(torch, numpy_dtype(given).name)


def _dense(tensor: torch.Tensor) -> torch.Tensor:
    """A launch says what is wrong with one of another layout."""
    tensor = tensor.detach() if tensor.requires_grad else tensor
    return tensor.contiguous() if tensor.layout is torch.strided else tensor


def _examples(tensors: Sequence[torch.Tensor], batch_rank: int) -> Iterator[Tensors]:
    """The parts of a contiguous tensor are views of it."""
    if not batch_rank:
        yield list(map(_dense, tensors))
        return
    for part in zip(*(tensor.unbind() for tensor in tensors), strict=True):
        yield from _examples(part, batch_rank - 1)
