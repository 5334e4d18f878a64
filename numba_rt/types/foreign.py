"""The types of other libraries' objects, which may be imported after this package or never."""

import abc
from typing import Any

from numba.core import types
from numba.core.errors import TypingError
from numba.extending import typeof_impl

from ..backend_api.registry import interop_answer
from ..errors import ArgumentError
from ..runtime.creation import asarray
from ..runtime.tensors import tensor_class
from .handles import device_type, event_type, queue_type

_HANDLE_TYPES = {"queue": queue_type, "device": device_type, "event": event_type}


def _role_of(class_: type) -> Any:
    return interop_answer(lambda interop: interop.role_of(class_))


class _Foreign(abc.ABC):  # noqa: B024 (it only recognises classes)
    @classmethod
    def __subclasshook__(cls, class_: type) -> bool:
        return _role_of(class_) is not None


@typeof_impl.register(_Foreign)
def _typeof_foreign(value: object, context: object) -> types.Type:
    role = _role_of(type(value))
    return asarray(value)._numba_type_ if role == "array" else _HANDLE_TYPES[role]


class _Tensor(abc.ABC):  # noqa: B024
    @classmethod
    def __subclasshook__(cls, class_: type) -> bool:
        return issubclass(class_, tensor_class())


@typeof_impl.register(_Tensor)
def _typeof_tensor(value: object, context: object) -> types.Type:
    try:
        return asarray(value)._numba_type_
    except ArgumentError as error:  # a ValueError, for which numba would only say "pyobject"
        raise TypingError(str(error), highlighting=False) from None
