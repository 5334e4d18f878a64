"""The ranks and dtypes of array operations. NumPy is asked wherever it can be."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numba.core import types
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype

from ....types.elements import DateType, HalfType, element_of
from ....types.weak_scalars import strengthened, weak_complex, weak_float
from ...target.redirects import Operand
from ..scalar_casts import element_named

_WEAK_KINDS: dict[object, type] = {weak_float: float, weak_complex: complex}


def chosen_dtype(given: Operand | None, default: types.Type) -> types.Type:
    dtype = default if given is None else element_named(given.type)
    if not _is_number(dtype):
        raise TypingError(
            "in a kernel, a new array holds numbers, of a dtype such as np.float32 or a.dtype"
        )
    return strengthened(dtype)


def _is_number(type_: types.Type | None) -> bool:
    return isinstance(type_, types.Number | types.Boolean | DateType)


def _leaves(type_: types.Type) -> Iterator[types.Type]:
    if isinstance(type_, types.BaseTuple):
        yield from (leaf for member in type_ for leaf in _leaves(member))
    else:
        yield type_


def _element(type_: types.Type) -> types.Type:
    return type_.dtype if isinstance(type_, types.Array) else types.unliteral(type_)


def are_numeric(*operands: Operand | None) -> bool:
    """Whether NumPy would make arrays of numbers or dates from them."""
    return all(o and all(_is_number(_element(t)) for t in _leaves(o.type)) for o in operands)


def has_elements(*operands: Operand) -> bool:
    return any(isinstance(operand.type, types.Array | types.BaseTuple) for operand in operands)


def rank_of(type_: types.Type) -> int:
    if not isinstance(type_, types.BaseTuple):
        return getattr(type_, "ndim", 0)
    lengths = {len(member) for member in type_ if isinstance(member, types.BaseTuple)}
    if len(lengths) > 1 or len(set(map(rank_of, type_))) > 1:
        raise TypingError("the parts of an array must have the same shape")
    return 1 + max(map(rank_of, type_), default=0)


def dtype_of(type_: types.Type) -> types.Type:
    """That of `np.array` of it. Among a tuple's numbers, float32 stays float32."""
    leaves = list(_leaves(type_))
    if len(leaves) < 2:
        return strengthened(_element(leaves[0])) if leaves else types.float64
    if any(isinstance(_element(leaf), types.Float | types.Complex) for leaf in leaves):
        return promoted(leaves)
    return element_of(_common(*(as_dtype(_element(leaf)) for leaf in leaves)))


def result_type(dtype: types.Type, rank: int) -> types.Type:
    return types.Array(dtype, rank, "C") if rank else dtype


def accumulated(dtype: types.Type) -> types.Type:
    """The dtype in which a sum is kept. Halves are rounded once, at the end."""
    return types.float32 if isinstance(dtype, HalfType) else dtype


def _kinds(given: Sequence[types.Type], *, widens: bool) -> list:
    """For each a dtype, or the class of the Python number that it counts as.

    An int64 may be an element or a Python integer. If it `widens`, it is taken for the first.
    """
    elements = list(map(dtype_of, given))
    has_floats = any(isinstance(element, types.Float | types.Complex) for element in elements)

    def kind(type_: types.Type, element: types.Type) -> Any:
        if isinstance(type_, types.Array | types.BaseTuple):
            return as_dtype(element)
        is_python_integer = isinstance(type_, types.IntegerLiteral) or (
            element == types.int64 and not (widens and types.uint64 not in elements)
        )
        if isinstance(element, types.Integer) and (has_floats or is_python_integer):
            return int
        return _WEAK_KINDS.get(type_) or as_dtype(element)

    return list(map(kind, given, elements))


def _common(*kinds: Any) -> np.dtype:
    try:
        return np.result_type(*kinds)
    except TypeError as error:
        raise TypingError(f"NumPy refuses this too: {error}") from None


def promoted(given: Sequence[types.Type]) -> types.Type:
    kinds = _kinds(given, widens=True)
    dtype = _common(*(kind() if isinstance(kind, type) else kind for kind in kinds))
    require_literals_fit(given, [dtype] * len(given))
    return element_of(dtype)


def ufunc_loop(
    ufunc: np.ufunc, given: Sequence[types.Type], out: types.Type | None = None
) -> list[types.Type]:
    """The dtypes to which NumPy casts the operands, and that of the result."""
    kinds = _kinds(given, widens=True)
    try:
        if out is not None:
            ufunc.resolve_dtypes((*_kinds(given, widens=False), as_dtype(out)))
        *loop, result = ufunc.resolve_dtypes((*kinds, None))
    except TypeError as error:
        raise TypingError(f"NumPy refuses this too: {error}") from None
    if result != np.bool_:
        require_literals_fit(given, loop)
    elif all(dtype.kind in "biu" for dtype in loop):  # a comparison is exact
        exact = (as_dtype(dtype_of(type_)) for type_ in given)
        *loop, result = ufunc.resolve_dtypes((*exact, None))
    if result == np.object_:
        raise TypingError(f"NumPy has no np.{ufunc.__name__} for these dtypes")
    return list(map(element_of, (*loop, result)))


def require_literals_fit(given: Sequence[types.Type], dtypes: Sequence[np.dtype]) -> None:
    for type_, dtype in zip(given, dtypes, strict=True):
        if isinstance(type_, types.IntegerLiteral) and dtype.kind in "iu":
            limits = np.iinfo(dtype)
            if not limits.min <= type_.literal_value <= limits.max:
                raise TypingError(f"Python integer {type_.literal_value} out of bounds for {dtype}")


def constant(operand: Operand | None, name: str, default: Any = None) -> Any:
    """The value of an argument that decides the type of the result."""
    if operand is None:
        return default
    if not isinstance(operand.type, types.Literal):
        raise TypingError(f"in a kernel, {name} must be one constant")
    return operand.type.literal_value


def axis_of(operand: Operand | None, rank: int, default: int | None = None) -> Any:
    axis = constant(operand, "axis", default)
    if axis is not None and axis not in range(-rank, rank):
        raise TypingError(f"axis {axis} is out of bounds for array of dimension {rank}")
    return axis and axis % rank
