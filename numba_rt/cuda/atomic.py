"""`cuda.atomic`. Each function updates one element of a global or shared array, and gives its old
value. Values are cast to the array's dtype, and indices to integers."""

import functools
import math
from typing import Any

from numba.core import cgutils, types
from numba.core.errors import TypingError

from ..frontend.builtins import atomics
from ..frontend.builtins.arrays.code import Code
from ..frontend.builtins.support import I64
from ..frontend.target.overrides import LoweredSignature
from ..kernel_api import MemoryOrder, MemoryScope
from .typed_functions import plain_type, typed_function

_MISALIGNED = "an atomic at a misaligned address: make the record's dtype with align=True"


def _as_integers(index: types.Type) -> types.Type:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_as_integers(plain_type(part)) for part in index])
    return types.int64 if isinstance(index, types.Float | types.Boolean) else index


def _signature(method: str, array: Any, index: types.Type, *values: types.Type) -> Any:
    """`method` is that of `AtomicRef`."""
    # numba takes a field of a packed record for unaligned, so its address is tested instead.
    aligned = (
        types.Array(array.dtype, array.ndim, "A", not array.mutable)
        if isinstance(array, types.Array)
        else array
    )
    atomics.check_element(aligned, index := _as_integers(index))
    atomics.check_operands(method, array.dtype, *values)
    return array.dtype(array, index, *[array.dtype] * len(values))


def _reference(context: Any, builder: Any, signature: Any, args: Any, order: MemoryOrder) -> list:
    pointer = atomics.atomic_pointer(context, builder, signature, args)
    if not signature.args[0].aligned:
        size = I64(signature.return_type.bitwidth // 8)
        excess = builder.urem(builder.ptrtoint(pointer, I64), size)
        Code(context, builder).raise_if(cgutils.is_not_null(builder, excess), _MISALIGNED)
    return [I64(int(order)), I64(int(MemoryScope.DEVICE)), pointer]


def _lower(method: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # Locks are made of these two, and many of those work on NVIDIA's devices without a fence.
    is_exchange = method in ("exchange", "compare_and_swap")
    order = MemoryOrder.ACQ_REL if is_exchange else MemoryOrder.RELAXED
    ref = _reference(context, builder, signature, args, order)
    return atomics.emit_update(builder, method, signature.return_type, ref, *args[2:])


def _lower_extreme(operation: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """For floats. A NaN in the array stays there, and a NaN value changes nothing."""
    code, dtype = Code(context, builder), signature.return_type
    nothing = context.get_constant(dtype, math.inf if operation == "fminimum" else -math.inf)
    is_nan = code.apply(math.isnan, [dtype], args[2], to=types.boolean)
    ref = _reference(context, builder, signature, args, MemoryOrder.RELAXED)
    value = builder.select(is_nan, nothing, args[2])
    return atomics.emit_operation(builder, operation, dtype, ref, value)


def _update(name: str, method: str, of_floats: str = "") -> Any:
    def typer(context: Any, ary: Any, idx: Any, val: Any) -> LoweredSignature:
        """Update `ary[idx]` with `val`, and give the old value. Takes `(ary, idx, val)`."""
        signature = _signature(method, ary, idx, val)
        if of_floats and isinstance(ary.dtype, types.Float):
            return LoweredSignature(signature, functools.partial(_lower_extreme, of_floats))
        return LoweredSignature(signature, functools.partial(_lower, method))

    return typed_function(__name__, name, typer)


def _cas(context: Any, ary: Any, idx: Any, old: Any, val: Any) -> LoweredSignature:
    """Store `val` if `ary[idx]` is `old`, and give what it was. Takes `(ary, idx, old, val)`."""
    signature = _signature("compare_and_swap", ary, idx, old, val)
    return LoweredSignature(signature, functools.partial(_lower, "compare_and_swap"))


def _compare_and_swap(context: Any, ary: Any, old: Any, val: Any) -> LoweredSignature:
    """`cas` of a 1-D array's first element. Takes `(ary, old, val)`."""
    if getattr(ary, "ndim", 1) != 1:
        raise TypingError("it takes a 1-D array; for others, use cuda.atomic.cas")
    indexed = _cas(context, ary, types.int64, old, val)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return indexed.lowering(context, builder, indexed, [args[0], I64(0), *args[1:]])

    return LoweredSignature(ary.dtype(ary, ary.dtype, ary.dtype), lower)


add = _update("add", "fetch_add")
sub = _update("sub", "fetch_sub")
and_ = _update("and_", "fetch_and")
or_ = _update("or_", "fetch_or")
xor = _update("xor", "fetch_xor")
inc = _update("inc", "fetch_inc")
dec = _update("dec", "fetch_dec")
exch = _update("exch", "exchange")
min = _update("min", "fetch_min", "fminimum")
max = _update("max", "fetch_max", "fmaximum")
nanmin = _update("nanmin", "fetch_min")
nanmax = _update("nanmax", "fetch_max")
cas = typed_function(__name__, "cas", _cas)
compare_and_swap = typed_function(__name__, "compare_and_swap", _compare_and_swap)
