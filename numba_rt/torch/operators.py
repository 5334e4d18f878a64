"""What `as_op` returns, and the three ways that a call of it can take.

| when | the call |
|---|---|
| `torch.compile` traces it | becomes one node, which is then called with stand-ins for tensors |
| its tensors are ordinary, and nothing watches PyTorch's operators | launches the kernel itself |
| otherwise | goes through the dispatcher, to the operators of `library` |
"""

import copy
from collections.abc import Sequence
from operator import call
from typing import Any, Self

import numpy as np
import torch

from .. import _core
from ..kernel_api import LocalAccessor
from ..kernels.operation import Operation
from ..runtime.tensors import imported_torch
from .launching import Launches
from .library import NAMESPACE, Registered
from .packing import has_gradient, pack, split, unpack_leaves

imported_torch()

_TENSORS = frozenset([torch.Tensor, torch.nn.Parameter])
_SIMPLE = frozenset(
    [bool, int, float, complex, str, type(None), torch.dtype, torch.Size, LocalAccessor]
    + [np.dtype(code).type for code in "?bBhHiIlLefdFD"]
)
# Whether a mode, a transform, a tracer or the profiler wants to see each operator.
_WATCHERS = (
    torch._C._len_torch_dispatch_stack,
    torch._C._is_torch_function_mode_enabled,
    torch._C._are_functorch_transforms_active,
    torch._C._is_tracing,
    torch.autograd._profiler_enabled,
)
_operators: dict[str, "Operator"] = {}


class Operator(torch.library.CustomOpDef):
    """A function from a kernel's inputs to its outputs.

    It has that base for `torch.library.opcheck`. Its rules are registered already.
    """

    def __init__(self, operation: Operation) -> None:
        self._operation, self._launches = operation, Launches(operation)
        self._registered = Registered(self._launches)
        self._namespace, self._name = NAMESPACE, self._registered.name
        self.__name__, self.__doc__ = operation.name, operation.kernel.__doc__
        # opcheck calls this with the inputs as the user gives them.
        self._opoverload = copy.copy(self._registered.forward)
        self._opoverload._op = self.__call__
        _operators[self._name] = self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            leaves: list = []
            skeleton = pack((args, tuple(kwargs.values())), leaves)
            return _call_in_graph(self._name, skeleton, tuple(kwargs), *leaves)
        # Where torch.compile has given up on this frame, it would still trace those inside.
        return _core.call_untraced(self._call, (args, kwargs), {})

    def _call(self, args: tuple, kwargs: dict) -> Any:
        inputs = self._operation.inputs_of(args, kwargs)
        key, dense, requires_grad = _examined(inputs)
        if key is None:
            outputs = self._registered.call(self._registered.forward, *self._split(inputs))
        elif requires_grad and torch.is_grad_enabled():
            outputs = _apply_direct((self, key), *dense)
        else:
            outputs = self._launches.run(key, dense)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _split(self, inputs: Sequence) -> tuple:
        described = (f"{shape} {dtype}" for _, shape, dtype in self._operation.outputs_of(inputs))
        return split(inputs, ", ".join(described))

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __reduce__(self) -> tuple:
        return Operator, (self._operation,)


@torch.compiler.allow_in_graph
def _call_in_graph(name: str, skeleton: tuple, keywords: tuple[str, ...], *leaves: Any) -> Any:
    args, values = unpack_leaves(skeleton, leaves)
    return _operators[name](*args, **dict(zip(keywords, values, strict=True)))


def _examined(values: Sequence) -> tuple[tuple | None, list, bool]:
    """The key for `Launches`, the values made contiguous, and whether one requires a gradient.

    The key is None if the call must go through the dispatcher.
    """
    if any(map(call, _WATCHERS)):
        return None, [], False
    key: list = []
    dense, requires_grad = [], False
    for value in values:
        class_ = type(value)
        if class_ in _TENSORS and _core.is_plain_tensor(value):
            key += value.dtype, value.ndim
            requires_grad = requires_grad or value.requires_grad
            value = value.contiguous()
        elif class_ in _SIMPLE or (class_ is tuple and _SIMPLE.issuperset(map(type, value))):
            key.append(class_)
        else:
            return None, [], False
        dense.append(value)
    return tuple(key), dense, requires_grad


class _Direct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, owner: tuple[Operator, tuple], *inputs: Any) -> tuple:
        outputs = owner[0]._launches.run(owner[1], inputs)
        others, tensors = list(inputs), {}
        for position, value in enumerate(inputs):
            if type(value) in _TENSORS:
                tensors[position], others[position] = value, None
        ctx.call = *owner, others, list(tensors)
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors.values(), *outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple:
        return _core.call_untraced(_gradients, (*ctx.call, ctx.saved_tensors, given), {})


# What Function.apply adds to this is for torch.func, and takes a tenth of a call's time.
_apply_direct = super(torch.autograd.Function, _Direct).apply


def _gradients(
    operator: Operator, key: tuple, others: list, places: list[int], saved: tuple, given: tuple
) -> tuple:
    """`saved` has the tensors for those `places` among the inputs, and then the outputs."""
    plain, given_dense, _ = (None, [], False) if torch.is_grad_enabled() else _examined(given)
    is_direct = plain is not None
    inputs, found = list(others), [None] * len(others)
    results: list = []
    for place, tensor in zip(places, saved, strict=False):
        inputs[place] = tensor
        if is_direct and has_gradient(tensor):
            found[place] = torch.zeros_like(tensor, memory_format=torch.contiguous_format)
            results.append(found[place])
    if is_direct:
        operator._launches.backward(key, inputs, saved[len(places) :], given_dense, results)
    else:
        _, *numbers_and_form = operator._split(inputs)
        results = operator._registered.gradients(list(saved), *numbers_and_form, given)
        for place, result in zip(places, results, strict=True):
            found[place] = result
    return None, *found
