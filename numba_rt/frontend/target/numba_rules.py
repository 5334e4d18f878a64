"""Dialects of device code that keep numba's own float types.

The kernel language would make `x32[i] * 0.1` a float32. In such a dialect it is a float64, in
`@njit` helpers and overloads too. Only a `device_func` keeps the kernel language's rule.
"""

from collections.abc import Callable
from typing import Any

from numba.core import target_extension, types
from numba.core.typing.templates import Signature

from ...types.weak_scalars import strengthened
from ..diagnostics import is_users
from .device_function import DeviceFunction
from .element_rules import common_element
from .typing_rules import UserTyping


class _StrongSignature(Signature):
    """A call of a `device_func`, whose result may be weak. It is lowered with `plain`."""

    __slots__ = ("plain",)

    def __init__(self, plain: Signature) -> None:
        super().__init__(strengthened(plain.return_type), plain.args, plain.recvr, plain.pysig)
        self.plain = plain


class NumbaTyping(UserTyping):
    """numba's rules, with the kernel compiler's short errors."""

    def device_clone(self, value: object) -> object:
        """`device_clone_of`, in this dialect."""
        raise NotImplementedError

    def resolve_value_type(self, value: object) -> types.Type:
        return strengthened(super().resolve_value_type(self.device_clone(value)))

    def resolve_getattr(self, owner: types.Type, name: str) -> types.Type | None:
        value = getattr(owner.pymod, name, None) if isinstance(owner, types.Module) else None
        if self.device_clone(value) is not value:
            return self.resolve_value_type(value)
        return strengthened(super().resolve_getattr(owner, name))

    def unify_pairs(self, first: types.Type, second: types.Type) -> types.Type | None:
        return common_element(first, second) or self._context.unify_pairs(first, second)

    def _resolve_call(self, function: Any, args: tuple, kws: dict) -> Signature:
        return _StrongSignature(self._resolve_plainly(function, args, kws))


def register_dialect(target: type, class_: type[DeviceFunction]) -> None:
    """Has numba compile the user's `@overload` implementations for a target as that class."""

    def jit(locals: dict | None = None, **options: Any) -> Callable[[Callable], DeviceFunction]:
        options["boundscheck"] = options.get("boundscheck") or None
        return lambda function: (class_ if is_users(function) else DeviceFunction)(
            function, locals, options
        )

    target_extension.dispatcher_registry[target] = class_
    target_extension.jit_registry[target] = jit
