"""Calls of a dpjit function with PyTorch's tensors, which give tensors back."""

import copy
import dataclasses
from collections.abc import Iterable
from typing import Any

from ..base.untraced import untraced
from ..errors import ArgumentError
from ..runtime.array import USMArray
from ..runtime.creation import asarray
from ..runtime.tensors import as_tensors, is_tensor, tensor_class


def holds_tensor(values: Iterable) -> bool:
    """Whether one of them is a tensor, or is a tuple or a dataclass with one."""
    class_ = tensor_class()
    for value in values:
        if class_ in type(value).__mro__:  # isinstance would ask its metaclass
            return True
        if isinstance(value, tuple) and holds_tensor(value):
            return True
        if hasattr(value, "__dataclass_fields__") and holds_tensor(_fields_of(value)):
            return True
    return False


def _fields_of(value: Any) -> list:
    fields = () if isinstance(value, type) else dataclasses.fields(value)
    return [getattr(value, field.name, None) for field in fields]


@untraced
def call_with_tensors(function: Any, args: tuple, kwargs: dict) -> Any:
    given: dict[int, Any] = {}

    def viewed(name: str, value: Any) -> Any:
        if is_tensor(value):
            try:
                view = asarray(value)
            except ArgumentError as error:
                raise ArgumentError(
                    f"{function.__name__}: argument '{name}' cannot be passed: {error}"
                ) from None
            given[id(view)] = value
            return view
        if isinstance(value, USMArray):
            given[id(value)] = value
        if not holds_tensor((value,)):
            return value
        if isinstance(value, tuple):
            return tuple.__new__(type(value), (viewed(name, member) for member in value))
        twin = copy.copy(value)
        for field in dataclasses.fields(value):
            member = viewed(f"{name}.{field.name}", getattr(value, field.name))
            object.__setattr__(twin, field.name, member)
        return twin

    names = list(function._compiler.pysig.parameters) or [""]
    args = tuple(viewed(names[min(i, len(names) - 1)], value) for i, value in enumerate(args))
    kwargs = {name: viewed(name, value) for name, value in kwargs.items()}
    return as_tensors(function(*args, **kwargs), given)
