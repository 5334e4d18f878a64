"""An operation's two operators in PyTorch's dispatcher: the forward one, and its gradient."""

import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from .launching import Launches, Tensors
from .packing import SCHEMA, Form, has_gradient

NAMESPACE = "numba_rt"
_library = torch.library.Library(NAMESPACE, "FRAGMENT")
_names = {"name"}  # an attribute of each namespace of torch.ops


def _unused_name(wanted: str) -> str:
    stem = re.sub(r"\W", "_", wanted, flags=re.ASCII).strip("_").lstrip("0123456789") or "kernel"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    name = next(name for name in names if _names.isdisjoint((name, f"{name}_backward")))
    _names.update((name, f"{name}_backward"))
    return name


class Registered:
    """The operators stay for good, since any graph may name them."""

    def __init__(self, launches: Launches) -> None:
        self.operation = launches.operation
        self.name = _unused_name(self.operation.name)
        self.forward = _define(self.name, launches.run_forward, launches.outline_forward)
        self.backward = _define(
            f"{self.name}_backward", launches.run_backward, launches.outline_backward
        )
        torch.library.register_autograd(
            self.forward, self._differentiate, setup_context=self._keep, lib=_library
        )
        torch.library.register_autograd(self.backward, self.refuse_second_order, lib=_library)

    def call(
        self, operator: Any, tensors: Tensors, integers: list, floats: list, form: Form
    ) -> Any:
        """torch.func and forward-mode differentiation see only an `autograd.Function`."""
        is_forward_mode = torch.autograd.forward_ad._current_level >= 0
        if torch._C._are_functorch_transforms_active() or is_forward_mode:
            call = _Call(self, operator, integers, floats, form.text())
            return _Transformable.apply(call, *tensors)
        return operator(tensors, integers, floats, form.text())

    @torch.compiler.disable
    def gradients(
        self, tensors: Tensors, integers: list, floats: list, form: Form, given: Sequence
    ) -> list:
        """One or None for each of the inputs' tensors. `tensors` has the outputs after those."""
        count, differentiable = len(form.is_scalar), form.differentiable(tensors)
        is_float = list(map(has_gradient, tensors[count:]))
        self.operation.outputs_with_gradients(is_float, len(differentiable))
        present = tuple(i for i, each in enumerate(given) if each is not None and is_float[i])
        tensors = [*tensors, *(given[position] for position in present)]
        found = self.call(self.backward, tensors, integers, floats, form._replace(given=present))
        return list(map(dict(zip(differentiable, found, strict=True)).get, range(count)))

    def _keep(self, ctx: Any, inputs: tuple, output: Tensors) -> None:
        tensors, *ctx.others = inputs
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *output)

    def _differentiate(self, ctx: Any, given: list) -> tuple:
        integers, floats, text = ctx.others
        found = self.gradients(list(ctx.saved_tensors), integers, floats, Form.of(text), given)
        # PyTorch takes an empty list for one of tensors, which needs a list in return.
        return found, None if integers else [], None if floats else [], None

    def refuse_second_order(self, *_: object) -> NoReturn:
        raise NotImplementedError(
            f"{self.operation.name} has no second derivative, since its backward kernel has no "
            "backward of its own"
        )


def _define(name: str, run: Callable, outline: Callable) -> Any:
    _library.define(name + SCHEMA, tags=(torch.Tag.pt2_compliant_tag,))
    _library.impl(name, torch.compiler.disable(run), "CompositeExplicitAutograd")
    operator = getattr(torch.ops.numba_rt, name).default
    torch.library.register_fake(operator, outline, lib=_library)
    torch.library.register_vmap(operator, functools.partial(_batched, operator), lib=_library)
    return operator


def _batched(
    operator: Any, info: Any, dims: tuple, tensors: Tensors, integers: list, floats: list, text: str
) -> tuple[Tensors, list[int]]:
    """The operator itself loops over the batch, so a graph has one node for any size of it."""
    leading = [
        tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
        for tensor, dim in zip(tensors, dims[0], strict=True)
    ]
    form = Form.of(text)
    results = operator(
        leading, integers, floats, form._replace(batch_rank=form.batch_rank + 1).text()
    )
    return results, [0] * len(results)


class _Call:
    """All of a call but its tensors. torch.func would look inside a tuple."""

    def __init__(
        self, owner: Registered, operator: Any, integers: list, floats: list, text: str
    ) -> None:
        self.owner, self.operator, self.others = owner, operator, (integers, floats, text)


class _Transformable(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(call: _Call, *tensors: torch.Tensor) -> tuple:
        return tuple(call.operator(list(tensors), *call.others))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple, output: tuple) -> None:
        ctx.call, *tensors = inputs
        ctx.save_for_backward(*tensors, *output)

    @staticmethod
    def backward(ctx: Any, *given: Any) -> tuple:
        owner, (integers, floats, text) = ctx.call.owner, ctx.call.others
        if ctx.call.operator is owner.backward:
            owner.refuse_second_order()
        return None, *owner.gradients(
            list(ctx.saved_tensors), integers, floats, Form.of(text), given
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        raise NotImplementedError(
            f"{ctx.call.owner.operation.name} has a backward kernel but none for forward-mode "
            "differentiation: use grad, vjp or jacrev"
        )
