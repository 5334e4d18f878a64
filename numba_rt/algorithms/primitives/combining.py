"""`reduce` and `scan`."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numba.core import cgutils, types
from numba.extending import overload
from numba.np.numpy_support import as_dtype

from ... import _core
from ..._core import call_kernel
from ...base.dtypes import numpy_dtype
from ...base.untraced import untraced
from ...errors import ArgumentError
from ...kernel_api import plus
from ...njit.arrays import held_type
from ...njit.creation import element_type
from ...runtime.creation import dtype_problem, view_of
from ...runtime.param import Param
from ...types.elements import element_of
from ...types.params import ParamType
from .allocation import new_result, scratch
from .columns import ColumnsFirst, column_folder
from .elements import as_checked_value, first_as_named_tuple, fits, python_value, store
from .folding import Output
from .folding_cpu import cpu_plan
from .folding_gpu import gpu_plan
from .functions import Operation, operation_of
from .operands import compiled_view, dtype_of, is_list, may_spoil, returned, viewed
from .plans import compiled_form_of, compiled_plan, own_kernel, run, wants_groups
from .segments import offsets_plan


@untraced
def reduce(x: Any, op: Any, *, init: Any = None, segments: Any = None, dtype: Any = None) -> Any:
    """`init` and the elements of a 1-D array, combined in order by an associative function.

    With `segments`, an array of offsets, it gives one value for each two neighbouring offsets.
    Only an operator such as `plus` needs no `init`. In a capture, a scalar is a 0-d array.
    """
    array = viewed("reduce", "x", x)
    offsets = None if segments is None else viewed("reduce", "segments", segments, array)
    operation = operation_of("reduce", op, array.dtype, _wanted("reduce", dtype))
    plan = _reduction(operation, getattr(offsets, "dtype", None), wants_groups(array.device))
    seed = _seed("reduce", operation, init, is_needed=True)
    totals = plan.run(array, offsets, seed, init is not None)
    if segments is not None:
        return returned(totals, x)
    return returned(totals.reshape(()), x) if _core.active_capture() else totals.to_numpy()[0]


@untraced
def scan(
    x: Any,
    op: Any = plus,
    *,
    exclusive: bool = False,
    init: Any = None,
    segments: Any = None,
    out: Any = None,
    dtype: Any = None,
) -> Any:
    """For each element of a 1-D array, `init` and the elements up to it, combined in order.

    With `exclusive` the element itself is left out. With `segments`, an array of offsets, each
    segment starts afresh. `out` may be `x`, or overlap it.
    """
    array = viewed("scan", "x", x)
    offsets = None if segments is None else viewed("scan", "segments", segments, array)
    if is_list(out):
        raise ArgumentError(f"scan: out must be an array, but is a {type(out).__name__}")
    target = None if out is None else viewed("scan", "out", out, array)
    wanted = _wanted("scan", dtype)
    if target is not None:
        wanted = _dtype_for(target.dtype, wanted, is_writable=target._layout.flags.writeable)
    operation = operation_of("scan", op, array.dtype, wanted)
    kinds = getattr(offsets, "dtype", None), bool(exclusive), wants_groups(array.device)
    seed = _seed("scan", operation, init, is_needed=bool(exclusive))
    result = new_result(array, len(array), operation.result) if target is None else target
    _scan(operation, *kinds).run(array, offsets, seed, init is not None, result)
    return returned(result, x) if out is None else out


# Plans


class _Reduction(NamedTuple):
    offsets: Any
    fill: Any
    fold: Any
    result: np.dtype

    def run(self, x: Any, segments: Any, init: Any, is_seeded: bool) -> Any:
        offsets, margin = run(self.offsets, x, segments), self.offsets.margin
        totals = new_result(x, len(offsets) - 1, self.result)
        if segments is not None or len(x) == 0:
            call_kernel(self.fill, len(totals), totals, init)
        run(self.fold, x, offsets, init, is_seeded, totals)
        return totals[margin : len(totals) - margin]


class _Scan(NamedTuple):
    offsets: Any
    fold: Any
    result: np.dtype

    def run(self, x: Any, segments: Any, init: Any, is_seeded: bool, out: Any) -> None:
        offsets = run(self.offsets, x, segments)
        if len(out) != len(x):
            raise ValueError("scan: out must have the length of x")
        if may_spoil(out, x):
            detour = scratch(x, len(x), self.result)
            run(self.fold, x, offsets, init, is_seeded, detour)
            out[:] = detour
        else:
            run(self.fold, x, offsets, init, is_seeded, out)


def _folding_plan(operation: Operation, output: Output, has_segments: bool, in_groups: bool) -> Any:
    return gpu_plan(operation, output) if in_groups else cpu_plan(operation, output, has_segments)


def _reduction(operation: Operation, segments: np.dtype | None, in_groups: bool) -> _Reduction:
    offsets = offsets_plan("reduce", segments, may_leave_ends=True)
    fold = _folding_plan(operation, Output.TOTALS, segments is not None, in_groups)
    if operation.may_reorder and segments is None:
        fold = ColumnsFirst(column_folder(operation), fold, operation.working)
    return _Reduction(offsets, _filling_kernel(), fold, operation.result)


def _scan(operation: Operation, segments: np.dtype | None, exclusive: bool, in_groups: bool) -> Any:
    output = Output.EXCLUSIVE if exclusive else Output.INCLUSIVE
    fold = _folding_plan(operation, output, segments is not None, in_groups)
    return _Scan(offsets_plan("scan", segments), fold, operation.result)


@functools.cache
def _filling_kernel() -> Any:
    @own_kernel
    def fill_with_init(item: Any, totals: Any, init: Any) -> None:
        store(totals, item.get_id(0), init)

    return fill_with_init


# Arguments


def _wanted(call: str, dtype: Any) -> np.dtype | None:
    if dtype is not None and (problem := dtype_problem(numpy_dtype(dtype))):
        raise ArgumentError(f"{call}: the result cannot have {problem}")
    return None if dtype is None else numpy_dtype(dtype)


def _dtype_for(out: np.dtype, wanted: np.dtype | None, *, is_writable: bool) -> np.dtype:
    if not is_writable:
        raise ArgumentError("scan: out is read-only")
    if wanted is not None and wanted != out:
        raise ArgumentError(f"scan: dtype is {wanted}, but out has the dtype {out}")
    return out


def _default_seed(call: str, operation: Operation, *, is_needed: bool) -> Any:
    if operation.identity is not None:
        return operation.identity
    if is_needed:
        raise ArgumentError(f"{call}: this op has no known identity, so pass init= to start from")
    return python_value(np.zeros(1, operation.working)[0])


def _misfit(call: str, init: object, dtype: np.dtype) -> str:
    hint = "pass a tuple of its fields" if dtype.names else "pass dtype= for a wider result"
    return f"{call}: init is {init}, which the result's dtype {dtype} cannot hold: {hint}"


def _seed(call: str, operation: Operation, init: Any, *, is_needed: bool) -> Any:
    """`init` as the kernels take it."""
    if init is None:
        return _default_seed(call, operation, is_needed=is_needed)
    if isinstance(init, Param) and init._storage is not None:
        if not fits(element_of(init._storage.dtype), element_of(operation.working)):
            raise ArgumentError(_misfit(call, init, operation.result))
        return init
    if not isinstance(init, np.generic | np.ndarray) and (array := view_of(init)) is not None:
        init = array.to_numpy()
    try:
        return _exact_value(init, operation.working)
    except (TypeError, ValueError, OverflowError) as error:
        class_ = OverflowError if isinstance(error, OverflowError) else ArgumentError
        raise class_(_misfit(call, repr(init), operation.result)) from None


def _exact_value(given: Any, dtype: np.dtype) -> Any:
    """Like `python_value`, of anything that NumPy would store with no more than rounding."""
    if isinstance(given, np.ndarray) and not given.ndim:
        given = given[()]
    if dtype.subdtype:
        parts = [np.dtype((dtype.base, dtype.shape[1:]))] * dtype.shape[0]
    elif dtype.names:
        parts = [dtype[name] for name in dtype.names]
        if sorted(getattr(given, "_fields", ())) == sorted(dtype.names):
            given = [getattr(given, name) for name in dtype.names]
    else:
        if np.ndim(given) or (dtype.kind != "c" and np.iscomplexobj(given)):
            raise TypeError
        if dtype.kind not in "mM" and isinstance(given, str | bytes):
            raise TypeError
        value = np.array(int(given) if dtype.kind in "iu" else given, dtype)[()]
        if dtype.kind in "biu" and value != given:
            raise ValueError
        return value
    members = [given] * len(parts) if isinstance(given, int | float | np.number) else given
    return tuple(_exact_value(*pair) for pair in zip(members, parts, strict=True))


# Compiled code


def _seed_of(init: Any, element: Any, default: Any) -> Any: ...


@overload(_seed_of, strict=False)
def _compiled_seed(init: Any, element: Any, default: Any) -> Any:
    if isinstance(init, types.NoneType):
        return lambda init, element, default: default
    if isinstance(init, ParamType):
        return lambda init, element, default: init
    return lambda init, element, default: as_checked_value(init, element)


def _checked_default(call: str, operation: Operation, init: Any, *, is_needed: bool) -> Any:
    if cgutils.is_nonelike(init):
        return _default_seed(call, operation, is_needed=is_needed)
    if not fits(init.dtype if isinstance(init, ParamType) else init, element_of(operation.working)):
        raise ArgumentError(_misfit(call, f"a {types.unliteral(init)}", operation.result))
    return None


def _optional_dtype(call: str, name: str, array: Any) -> np.dtype | None:
    return None if cgutils.is_nonelike(array) else dtype_of(call, name, array)


def _compiled_wanted(dtype: Any) -> np.dtype | None:
    return None if cgutils.is_nonelike(dtype) else as_dtype(element_type(dtype, None))


@compiled_form_of(reduce)
def _compiled_reduce(
    x: Any, op: Any, init: Any = None, segments: Any = None, dtype: Any = None
) -> Any:
    operation = operation_of("reduce", op, dtype_of("reduce", "x", x), _compiled_wanted(dtype))
    offsets = _optional_dtype("reduce", "segments", segments)
    plan = compiled_plan(x, functools.partial(_reduction, operation, offsets))
    default = _checked_default("reduce", operation, init, is_needed=True)
    element, is_seeded = element_of(operation.working), not cgutils.is_nonelike(init)
    has_segments, is_record = offsets is not None, bool(operation.result.names)

    def reduce(x: Any, op: Any, init: Any = None, segments: Any = None, dtype: Any = None) -> Any:
        array, seed = compiled_view(x), _seed_of(init, element, default)
        totals = run(plan, array, compiled_view(segments, array), seed, is_seeded)
        if has_segments:
            return returned(totals, x)
        if is_record:
            return first_as_named_tuple(totals.to_numpy())
        return totals[0]

    return reduce


@compiled_form_of(scan)
def _compiled_scan(
    x: Any,
    op: Any = None,
    exclusive: Any = False,
    init: Any = None,
    segments: Any = None,
    out: Any = None,
    dtype: Any = None,
) -> Any:
    wanted, has_out = _compiled_wanted(dtype), not cgutils.is_nonelike(out)
    if has_out:
        wanted = _dtype_for(
            dtype_of("scan", "out", out), wanted, is_writable=held_type(out).mutable
        )
    function = plus if cgutils.is_nonelike(op) else op
    operation = operation_of("scan", function, dtype_of("scan", "x", x), wanted)
    offsets = _optional_dtype("scan", "segments", segments)
    known = getattr(exclusive, "literal_value", getattr(exclusive, "value", exclusive))
    choices = (False, True) if isinstance(known, types.Type) else (bool(known),) * 2
    if_false, if_true = (
        compiled_plan(x, functools.partial(_scan, operation, offsets, choice)) for choice in choices
    )
    default = _checked_default("scan", operation, init, is_needed=choices[1])
    element, is_seeded = element_of(operation.working), not cgutils.is_nonelike(init)
    result_element = element_of(operation.result)

    def scan(
        x: Any,
        op: Any = None,
        exclusive: Any = False,
        init: Any = None,
        segments: Any = None,
        out: Any = None,
        dtype: Any = None,
    ) -> Any:
        array, seed = compiled_view(x), _seed_of(init, element, default)
        if has_out:
            result = compiled_view(out, array)
        else:
            result = new_result(array, len(array), result_element)
        given = array, compiled_view(segments, array), seed, is_seeded, result
        if exclusive:
            run(if_true, *given)
        else:
            run(if_false, *given)
        if has_out:
            return out
        return returned(result, x)

    return scan
