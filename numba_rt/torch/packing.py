"""An operation's inputs as the arguments of an operator, whose schema is the same for all.

Tensors and numbers become *leaves*. The rest is described by a *skeleton*, made of literals.
"""

import ast
import dataclasses
import enum
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ..base.dtypes import numpy_dtype
from ..errors import ArgumentError
from ..kernel_api import LocalAccessor

SCHEMA = "(Tensor[] tensors, SymInt[] integers, float[] floats, str form) -> Tensor[]"
TENSOR, SCALAR, INTEGER, FLOAT = "tensor", "scalar", "integer", "float"

_objects: dict[int, object] = {}
"""What no literal describes, such as a function. A graph may name it at any later time."""


class Scalar:
    """A NumPy scalar, of which `torch.compile` has made a tensor."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor


def pack(value: Any, leaves: list) -> Any:
    """The skeleton. `torch.compile` traces this, and so guards on all that it looks at."""
    is_traced = torch.compiler.is_dynamo_compiling()
    if isinstance(value, torch.Tensor):
        leaves.append(value)
        return TENSOR
    if value is None or type(value) in (bool, str):
        return "literal", value
    if type(value) in (int, torch.SymInt):
        if not is_traced and type(value) is int and not -(2**63) <= value < 2**63:
            return "literal", value
        leaves.append(value)
        return INTEGER
    if type(value) in (float, torch.SymFloat):
        leaves.append(value)
        return FLOAT
    if isinstance(value, Scalar) or (
        is_traced and isinstance(value, np.ndarray) and not value.ndim
    ):
        leaves.append(value.tensor if isinstance(value, Scalar) else torch.from_numpy(value))
        return SCALAR
    if isinstance(value, np.ndarray):
        raise ArgumentError("an operation takes tensors: convert NumPy's with torch.from_numpy")
    if isinstance(value, (tuple, list)):
        members = tuple([pack(member, leaves) for member in value])
        if hasattr(value, "_fields"):
            return "named", _described(type(value), id(type(value))), members
        return "list" if isinstance(value, list) else "tuple", members
    if hasattr(type(value), "__dataclass_fields__"):
        names = [field.name for field in dataclasses.fields(value)]
        fields = tuple([(name, pack(getattr(value, name), leaves)) for name in names])
        return "dataclass", _described(type(value), id(type(value))), fields
    if isinstance(value, torch.dtype):
        return "dtype", str(value)
    return _described(value, 0 if isinstance(value, (complex, enum.Enum)) else id(value))


@torch.compiler.assume_constant_result
def _described(value: Any, identity: int) -> tuple:
    """Asking for the `identity` has made `torch.compile` guard on it."""
    if isinstance(value, LocalAccessor):
        return "local", value.shape, value.dtype.name
    if isinstance(value, np.generic) and not isinstance(value, np.void | np.str_):
        return "number", value.dtype.name, value.tobytes()
    if isinstance(value, complex):
        return "complex", repr(value)
    if hasattr(value, "__dlpack__") and not isinstance(value, type):
        raise ArgumentError(
            f"an operation takes tensors: convert this {type(value).__name__} with "
            "torch.from_dlpack"
        )
    _objects[id(value)] = value
    return "object", id(value)


def unpack(skeleton: Any, take: Callable[[str], Any]) -> Any:
    """`take` gives the next leaf, and is told its kind."""
    match skeleton:
        case str():
            return take(skeleton)
        case "literal", value:
            return value
        case "tuple", members:
            return tuple([unpack(member, take) for member in members])
        case "list", members:
            return [unpack(member, take) for member in members]
        case "named", class_, members:
            return tuple.__new__(unpack(class_, take), [unpack(m, take) for m in members])
        case "dataclass", class_, fields:
            value = object.__new__(unpack(class_, take))
            for name, field in fields:
                object.__setattr__(value, name, unpack(field, take))
            return value
        case "dtype", name:
            return getattr(torch, name.removeprefix("torch."))
        case "local", shape, dtype:
            return LocalAccessor(shape, dtype)
        case "number", dtype, data:
            return np.frombuffer(data, numpy_dtype(dtype))[0]
        case "complex", text:
            return complex(text)
        case "object", identity if identity in _objects:
            return _objects[identity]
    raise ArgumentError(
        "this graph comes from another process, and an input of its operation was a function or "
        "an object of your own class, which cannot be saved"
    )


def unpack_leaves(skeleton: Any, leaves: Sequence) -> Any:
    """The inverse of `pack`."""
    remaining = iter(leaves)
    return unpack(
        skeleton, lambda kind: Scalar(next(remaining)) if kind == SCALAR else next(remaining)
    )


class Form(NamedTuple):
    """What a call of an operator says beside its tensors and its numbers."""

    skeleton: tuple
    is_scalar: tuple[bool, ...]
    """For each tensor of the inputs, whether it stands for a NumPy scalar."""
    outputs: str
    """Their shapes and dtypes in words. PyTorch's disk cache thus sees a change in them."""
    batch_rank: int = 0
    """How many leading dimensions every tensor has, each of which a `vmap` has added."""
    given: tuple[int, ...] = ()
    """For the backward operator: the outputs whose gradients follow the outputs."""

    def text(self) -> str:
        return repr(tuple(self))

    @staticmethod
    @functools.lru_cache(maxsize=1024)
    def of(text: str) -> "Form":
        return Form(*ast.literal_eval(text))

    def inputs(
        self, tensors: Sequence, integers: Sequence, floats: Sequence, *, has_values: bool
    ) -> tuple:
        """From one example's tensors. Without `has_values` they have only shapes and dtypes."""
        leaves: dict[str, Iterator] = {TENSOR: iter(tensors), INTEGER: iter(integers)}
        leaves[FLOAT], leaves[SCALAR] = iter(floats), leaves[TENSOR]

        def take(kind: str) -> Any:
            leaf = next(leaves[kind])
            return leaf.numpy()[()] if kind == SCALAR and has_values else leaf

        return unpack(self.skeleton, take)

    def differentiable(self, tensors: Sequence[torch.Tensor]) -> list[int]:
        """The positions of the inputs' tensors that have gradients."""
        pairs = enumerate(zip(tensors, self.is_scalar, strict=False))
        return [i for i, (tensor, is_scalar) in pairs if has_gradient(tensor) and not is_scalar]


def has_gradient(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def split(inputs: Sequence, outputs: str) -> tuple[list, list, list, Form]:
    """An operator's arguments."""
    leaves: list = []
    skeleton = pack(tuple(inputs), leaves)
    kinds: list[str] = []
    unpack(skeleton, kinds.append)
    pairs = list(zip(kinds, leaves, strict=True))
    is_scalar = tuple(kind == SCALAR for kind in kinds if kind in (TENSOR, SCALAR))
    return (
        [leaf for kind, leaf in pairs if kind in (TENSOR, SCALAR)],
        [leaf for kind, leaf in pairs if kind == INTEGER],
        [float(leaf) for kind, leaf in pairs if kind == FLOAT],
        Form(skeleton, is_scalar, outputs),
    )
