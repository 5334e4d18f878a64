"""The forms of what a library call returns. Compiled code is typed by them, and relies on them.

A form is found by a trial when the function is compiled, and each result is held against it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError

from ..runtime.array import USMArray
from ..runtime.creation import dtype_problem, empty
from ..types.arrays import USMArrayType
from ..types.elements import element_of
from .library_operands import Operands
from .numpy_scalars import PYTHON_NUMBERS, MarkedType

_PYTHON_TYPES = {bool: types.boolean} | {class_: t for t, class_ in PYTHON_NUMBERS.items()}


class Mismatch(Exception):
    """A result is not of its form. The argument describes what it is."""


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray | USMArray):
        return f"a {value.ndim}-D array of {value.dtype}"
    return (
        f"{len(value)} values" if isinstance(value, tuple | list) else f"a {type(value).__name__}"
    )


@dataclass(frozen=True)
class ArrayForm:
    dtype: np.dtype
    ndim: int
    layout: str
    is_readonly: bool
    is_usm: bool

    @property
    def type(self) -> types.Type:
        class_ = USMArrayType if self.is_usm else types.Array
        return class_(element_of(self.dtype), self.ndim, self.layout, readonly=self.is_readonly)

    def __str__(self) -> str:
        return f"a {self.ndim}-D array of {self.dtype}"

    def fitted(self, value: Any, operands: Operands) -> Any:
        if not self.ndim and isinstance(value, np.generic):
            value = np.asarray(value)
        is_array = isinstance(value, np.ndarray | USMArray)
        if is_array and not value.size:  # an empty list has lost its items' type
            value = value.astype(self.dtype, copy=False)
        if not is_array or (value.dtype, value.ndim) != (self.dtype, self.ndim):
            raise Mismatch(_described(value))
        layout = value._layout if isinstance(value, USMArray) else value
        if not layout.flags.writeable and not self.is_readonly:
            raise Mismatch("a read-only array")
        needs_copy = self.layout == "C" and not layout.flags.c_contiguous
        if not self.is_usm:
            return np.ascontiguousarray(value) if needs_copy else value
        if needs_copy or not isinstance(value, USMArray):
            beside = value if isinstance(value, USMArray) else operands.first
            copy = empty(value.shape, value.dtype, usm_type=beside.usm_type, queue=beside.queue)
            copy[...] = value
            value = copy
        return operands.of_their_class(value)


@dataclass(frozen=True)
class ScalarForm:
    kind: Any
    """A dtype, or the class of a Python number."""

    @property
    def type(self) -> types.Type:
        if isinstance(self.kind, type):
            return _PYTHON_TYPES[self.kind]
        element = element_of(self.kind)
        return MarkedType(element) if element in PYTHON_NUMBERS else element

    def __str__(self) -> str:
        return f"a {getattr(self.kind, '__name__', self.kind)}"

    def fitted(self, value: Any, operands: Operands) -> Any:
        if isinstance(value, USMArray) and not value.ndim:
            value = value.to_numpy()
        if isinstance(value, tuple | list) or np.ndim(value):
            raise Mismatch(_described(value))
        if (scalar := np.asarray(value)[()]).dtype != self.kind:
            raise Mismatch(f"a {scalar.dtype}")
        return scalar.item() if isinstance(self.kind, type) else scalar


@dataclass(frozen=True)
class ConstantForm:
    value: np.dtype | None

    @property
    def type(self) -> types.Type:
        return types.none if self.value is None else types.DType(element_of(self.value))

    def __str__(self) -> str:
        return str(self.value)

    def fitted(self, value: Any, operands: Operands) -> Any:
        if type(value) is not type(self.value) or value != self.value:
            raise Mismatch(_described(value))
        return value


@dataclass(frozen=True)
class TupleForm:
    members: tuple["Form", ...]
    class_: type

    @property
    def type(self) -> types.Type:
        return types.BaseTuple.from_types([member.type for member in self.members], self.class_)

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.members))})"

    def fitted(self, value: Any, operands: Operands) -> tuple:
        if not isinstance(value, tuple | list) or len(value) != len(self.members):
            raise Mismatch(_described(value))
        pairs = zip(self.members, value, strict=True)
        return tuple(form.fitted(member, operands) for form, member in pairs)


@dataclass(frozen=True)
class ListForm:
    item: ArrayForm

    @property
    def type(self) -> types.Type:
        return types.List(self.item.type)

    def __str__(self) -> str:
        return f"a list, each item of which is {self.item}"

    def fitted(self, value: Any, operands: Operands) -> tuple:
        return tuple(self.item.fitted(item, operands) for item in value)


Form = ArrayForm | ScalarForm | ConstantForm | TupleForm | ListForm


def form_of(
    result: Any, samples: list[np.ndarray], *, is_usm: bool, layout: str | None = None
) -> Form:
    """That of a trial's result. `layout` is that of its arrays, if the function decides it.

    Otherwise a new array is brought into C order, and a view of a sample may have any strides.
    """
    if isinstance(result, np.ndarray | np.generic | np.dtype):
        dtype = result if isinstance(result, np.dtype) else result.dtype
        if problem := dtype_problem(dtype):
            raise TypingError(f"its result would have {problem}")
    if type(result) is np.ndarray:
        owner = result if result.base is None else result.base
        is_view = any(owner is s or np.may_share_memory(result, s) for s in samples)
        layout = layout or ("C" if result.flags.c_contiguous and not is_view else "A")
        return ArrayForm(result.dtype, result.ndim, layout, not result.flags.writeable, is_usm)
    if isinstance(result, np.generic) and not result.dtype.names:
        return ScalarForm(result.dtype)
    if type(result) in _PYTHON_TYPES:
        return ScalarForm(type(result))
    if result is None or isinstance(result, np.dtype):
        return ConstantForm(result)
    if isinstance(result, tuple):
        return TupleForm(tuple(form_of(m, samples, is_usm=is_usm) for m in result), type(result))
    if isinstance(result, list) and result and all(type(item) is np.ndarray for item in result):
        forms = tuple(form_of(item, samples, is_usm=is_usm, layout="A") for item in result)
        is_uniform = len(set(forms)) == 1
        return ListForm(forms[0]) if is_uniform else TupleForm(forms, tuple)  # type: ignore[arg-type]
    raise TypingError(f"it gives a {type(result).__name__}, which compiled code cannot take")
