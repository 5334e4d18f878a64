"""`cuda.atomic`. Each function updates one element of a global or shared array, and gives its old
value. Values are cast to the array's dtype, and indices to integers."""

import functools
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.errors import TypingError

from ..frontend.builtins import atomics
from ..frontend.builtins.support import I64
from ..frontend.target.overrides import LoweredSignature
from ..kernel_api import MemoryOrder, MemoryScope
from ..types.elements import HalfType
from .typed_functions import typed_function


def _as_integers(index: types.Type) -> types.Type:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_as_integers(types.unliteral(part)) for part in index])
    return types.int64 if isinstance(index, types.Float | types.Boolean) else index


def _signature(method: str, array: Any, index: types.Type, *values: types.Type) -> Any:
    """`method` is that of `AtomicRef`."""
    atomics.check_element(array, index := _as_integers(index))
    atomics.check_operands(method, array.dtype, *values)
    return array.dtype(array, index, *[array.dtype] * len(values))


def _reference(context: Any, builder: Any, signature: Any, args: Any, order: MemoryOrder) -> list:
    pointer = atomics.atomic_pointer(context, builder, signature, args)
    return [I64(int(order)), I64(int(MemoryScope.DEVICE)), pointer]


def _lower(method: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    # Locks are made of these two, and many of those work on NVIDIA's devices without a fence.
    is_exchange = method in ("exchange", "compare_and_swap")
    order = MemoryOrder.ACQ_REL if is_exchange else MemoryOrder.RELAXED
    ref = _reference(context, builder, signature, args, order)
    return atomics.emit_update(builder, method, signature.return_type, ref, *args[2:])


def _lower_extreme(beyond: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """For floats. The value is stored if it is beyond the element, so a NaN there stays."""
    dtype, value = signature.return_type, args[2]
    bits = ir.IntType(dtype.bitwidth)

    def stays(old: Any) -> Any:
        pair = value, builder.bitcast(old, value.type)
        if isinstance(dtype, HalfType):
            pair = tuple(context.cast(builder, half, dtype, types.float32) for half in pair)
        return builder.not_(builder.fcmp_ordered(beyond, *pair))

    ref = _reference(context, builder, signature, args, MemoryOrder.RELAXED)
    new = builder.bitcast(value, bits)
    old = atomics.update_by_exchange(builder, ref, bits, lambda _: new, stays)
    return builder.bitcast(old, value.type)


def _update(name: str, method: str, beyond: str = "") -> Any:
    def typer(context: Any, ary: Any, idx: Any, val: Any) -> LoweredSignature:
        """Update `ary[idx]` with `val`, and give the old value. Takes `(ary, idx, val)`."""
        signature = _signature(method, ary, idx, val)
        if beyond and isinstance(ary.dtype, types.Float):
            return LoweredSignature(signature, functools.partial(_lower_extreme, beyond))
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
min = _update("min", "fetch_min", "<")
max = _update("max", "fetch_max", ">")
nanmin = _update("nanmin", "fetch_min")
nanmax = _update("nanmax", "fetch_max")
cas = typed_function(__name__, "cas", _cas)
compare_and_swap = typed_function(__name__, "compare_and_swap", _compare_and_swap)
