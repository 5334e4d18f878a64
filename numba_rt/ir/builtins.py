"""The calls through which a neutral module reaches its back end.

| builtin, after `numba_rt.` | meaning |
|---|---|
| `i64 QUERY.D()` | one of `QUERIES` for dimension D, which is 0 for those of sub-groups |
| `T math.NAME.T(T, ...)` | a function of C's libm that LLVM has no intrinsic for |
| `math.from_float16.f32`, `math.to_float16.i16` | see `float16`; `for_back_end` replaces them |
| `void barrier(i32 code)` | a work-group barrier; `code` is the fault if it is missed |
| `void sub_group.arrive(i32 code)` | marks where a sub-group must be whole; no back end sees it |
| `void sub_group.barrier()` | a sub-group barrier |
| `T sub_group.reduce.OP.T(T)` | the sub-group's values combined; OP is one of `OPERATIONS` |
| `T sub_group.scan.OP.T(T)` | likewise, the values up to this work-item's |
| `T sub_group.shuffle.T(T, i32 lane)` | the value of a work-item of the sub-group |
| `i1 copy.is_copier()` | whether this work-item is one of those that copy the group's tiles |
| `void copy.row.N.T(ptr, i64, ptr, i64, i64 count)` | see below |
| `void raise(i32 code, i64 item)` | report an exception; the work-item then returns |
| `void check(i1 holds, i32 code, i64 item, i64 index, i64 extent)` | see below |
| `ptr record()`, `ptr scratch()` | the fault buffer and the scratch: see `implicit_arguments` |

`copy.row` copies `count` elements, each N integers of type T, to the first pointer from the
second; after each pointer comes its stride in bytes. All copiers call it with the same operands,
and the row is whole at the next barrier. Atomics and fences are LLVM's instructions.

Unless `check`'s condition holds, the work-item reports an index out of bounds and stops, and so
does its group by the next barrier. `reading.for_back_end` turns it into ordinary instructions.
It does the same for the builtins that only a CUDA kernel has: see `meetings`.
"""

import enum
import functools
import re
from typing import NamedTuple

from .attributes import AtomicOperation
from .builder import Builder
from .model import Instruction, Value
from .printer import declaration
from .types import I64, ArrayType, IntType

PREFIX = "numba_rt."
MATH, BARRIER, RAISE, FAULT_BUFFER, SCRATCH = (
    PREFIX + name for name in ("math.", "barrier", "raise", "record", "scratch")
)
CHECK = "numba_rt.check"
RAISE_INDEX = RAISE + ".index"  # a failed check, with the operands that follow its condition
SUB_GROUP = "numba_rt.sub_group."
ARRIVE = SUB_GROUP + "arrive"
IS_COPIER, COPY_ROW = "numba_rt.copy.is_copier", "numba_rt.copy.row."
OPERATIONS = "add mul smin smax umin umax and or xor fadd fmul fmin fmax".split()

SIZE_QUERIES = ("global_size", "local_size", "group_count")
SUB_GROUP_SIZE_QUERIES = ("sub_group_count", "sub_group_max_size")
# These differ between the work-items of a group.
ITEM_QUERIES = ("global_id", "local_id", "sub_group_local_id", "sub_group_id", "sub_group_size")
# A back end's own: where the part of a launch starts that the device is running.
TILE_OFFSET = "tile_offset"
QUERIES = (*SIZE_QUERIES, *SUB_GROUP_SIZE_QUERIES, *ITEM_QUERIES, "group_id", TILE_OFFSET)

# Only a CUDA kernel has these.
WARP = SUB_GROUP + "warp."  # see `meetings.warp_calls`
WARP_SIZE = 32
BARRIER_COUNT = BARRIER + ".count"  # i32 (i32 code, i1); a barrier that counts who gives true
# void (i32 code), just behind a barrier. It waits for all groups; `code` is the fault if it cannot.
GRID_BARRIER = "numba_rt.grid_barrier"
YIELD = "numba_rt.yield"  # void (), in a loop that waits; the rest of the group get a turn

# The front end resolves these itself, once everything is inlined.
INDEX = "numba_rt.index"  # i64 (i64 index, i64 extent, i64 location_number, i32 code, i32 flags)
LINE = "numba_rt.line"  # void (i32 code); the user's line, for the accesses that follow
WRAP_INDEX = "numba_rt.wrap_index"  # i64 (i64 index, i64 extent)
# `T hint.NAME.T(T value, ...)` gives `value`, and tells the prover what that is:
#   range (i1 is_valid, T start, T stop, T step); quotient or remainder (T dividend, T divisor);
#   length (T start, T stop, T step, T extent), of a slice;
#   converted (S source), of a half's cast that takes several instructions;
#   iteration (), which with the others of its name tells the iterations of a prange loop apart
HINT = "numba_rt.hint."
PRIVATE = "numba_rt.private"  # ptr (i64 size, i32 code of its line)
LOCAL = "numba_rt.local."  # ptr local.N(i64 extent, ...), for declaration number N
DYNAMIC_LOCAL, DYNAMIC_SIZE = "numba_rt.dynamic_local", "numba_rt.dynamic_size"  # ptr (), i64 ()
SAME_VIEWS = "numba_rt.same_views"  # i1 (i32 code of its line, ptr, ptr, i64 digest of the layouts)
IN_SPACE = "numba_rt.in_space"  # void (i32 code of its line, i64 AddressSpace, ptr)
ATOMIC = "numba_rt.atomic."  # see `atomics`

# Only the host sees this, in a kernel that is checked for races: see `observing`.
OBSERVE = "numba_rt.observe"  # void (i64 observer, i32 site, ptr address, i64 size, i64 value)
# `small_arrays` resolves these, once it knows the extents.
ARRAY = "numba_rt.array."
# ptr new.RANK.T(i32 code of its line, T zero, i64 extent, ...) is memory for that many T. Like
# malloc's, it is apart from all that is still in use.
NEW_ARRAY = ARRAY + "new."
ELEMENT_LOOP = ARRAY + "loop"  # void (i64 counter, i64 rounds, with those of the loops inside)
IS_SHORT = ARRAY + "is_short"  # i1 (i64 count); whether it is a constant up to MAX_UNROLLED
OFTEN_SHORT = ARRAY + "often_short"  # void (i64 extent), which would better be a constant
MAX_UNROLLED = 16
MAX_PRIVATE_BYTES = 32 << 10  # each lane of each thread has that much on its stack

# A back end's own: `T unlocked_update.OP.T(ptr, T)` is an atomicrmw on a thread's own memory.
UNLOCKED_UPDATE = "numba_rt.unlocked_update."
# Likewise: `i1 in_all_lanes(i1)` is whether it is true in all of a sub-group that have come here.
IN_ALL_LANES = "numba_rt.in_all_lanes"

# The low bits of a fault code name an exception of the library, of which this is the first.
LIBRARY_CODE_BITS, MISSED_BARRIER = 10, 1

_TYPE_IN_NAME = re.compile(r"([pv]\d+)*[ifp]\d+")

PURE = "nounwind willreturn memory(none)"
# csrc/core/launch.c refuses larger ranges.
ID_LIMIT = 2**56


class IndexFlags(enum.IntFlag):
    WRAPS = 1
    CHECKED = 2
    ALWAYS_CHECKED = 4
    """Even in a kernel that has its checks off."""


def query_name(query: str, dimension: int) -> str:
    return f"{PREFIX}{query}.{dimension}"


_QUERIES_BY_NAME = {query_name(query, d): (query, d) for query in QUERIES for d in range(3)}


def query_of(instruction: Instruction) -> tuple[str, int] | None:
    """What a call asks about the index space, and for which dimension."""
    return _QUERIES_BY_NAME.get(instruction.callee)


def rising_queries(dimension: int) -> list[tuple[str, int]]:
    """Those that count up in a gang whose lanes follow a dimension."""
    return [("global_id", dimension), ("local_id", dimension), ("sub_group_local_id", 0)]


def linear_id(builder: Builder, level: str, ndim: int) -> Value:
    """The work-item's row-major position; `level` is "global" or "local"."""

    def query(name: str, dimension: int) -> Value:
        return builder.call(query_name(f"{level}_{name}", dimension), I64)

    def add_dimension(outer: Value, dimension: int) -> Value:
        start = builder.binary("mul", outer, query("size", dimension))
        return builder.binary("add", start, query("id", dimension))

    return functools.reduce(add_dimension, range(1, ndim), query("id", 0))


def math_function(instruction: Instruction) -> str | None:
    """The name in a call of a math builtin or an LLVM intrinsic, without its types."""
    return untyped_name(instruction.callee) if instruction.callee else None


@functools.lru_cache(maxsize=1024)
def untyped_name(callee: str) -> str | None:
    """`math_function`, from a callee's name."""
    for prefix in (MATH, "llvm."):
        if callee.startswith(prefix):
            words = callee.removeprefix(prefix).split(".")
            return ".".join(word for word in words if not _TYPE_IN_NAME.fullmatch(word))
    return None


def _words_after(prefix: str, call: Instruction) -> list[str]:
    return call.callee.removeprefix(prefix).split(".")


def hint_name(call: Instruction) -> str:
    return _words_after(HINT, call)[0]


def is_pure(call: Instruction) -> bool:
    """Whether a work-item gets the same result for the same operands."""
    return bool(query_of(call) or call.calls(HINT) or math_function(call))


class SubGroupCall(NamedTuple):
    kind: str
    """One of "arrive", "barrier", "reduce", "scan", "shuffle" or "warp"."""
    operation: str = ""
    """One of `OPERATIONS`, for a reduction or a scan."""


def sub_group_call(instruction: Instruction) -> SubGroupCall | None:
    if not instruction.calls(SUB_GROUP):
        return None
    kind, *rest = _words_after(SUB_GROUP, instruction)
    return SubGroupCall(kind, rest[0] if kind in ("reduce", "scan") else "")


def atomic_name(call: Instruction) -> str:
    """For a call of `ATOMIC`: "fence", "load", "store", "cmpxchg" or an `AtomicOperation`."""
    return _words_after(ATOMIC, call)[0]


def update_operation(update: Instruction) -> AtomicOperation:
    """That of an atomicrmw, or of a call of `UNLOCKED_UPDATE`."""
    return update.operation or AtomicOperation(_words_after(UNLOCKED_UPDATE, update)[0])


def copied_element(call: Instruction) -> ArrayType:
    """The N integers of type T that make one element, for a call of `COPY_ROW`."""
    count, word = _words_after(COPY_ROW, call)
    return ArrayType(IntType(int(word.removeprefix("i"))), int(count))


def declare(call: Instruction) -> str:
    if query := query_of(call):
        least = int(query[0] in (*SIZE_QUERIES, *SUB_GROUP_SIZE_QUERIES, "sub_group_size"))
        return declaration(call, f"{PURE} speculatable", f"range(i64 {least}, {ID_LIMIT})")
    if call.calls(MATH) or call.calls(HINT) or call.callee in (FAULT_BUFFER, SCRATCH):
        return declaration(call, PURE)
    if call.callee == CHECK:  # it may not return, so no access is moved ahead of it
        return declaration(call, "nounwind nomerge memory(inaccessiblemem: readwrite)")
    if call.callee in (BARRIER, SUB_GROUP + "barrier"):
        return declaration(call, "nounwind convergent")
    if call.calls(WARP) or call.callee in (BARRIER_COUNT, GRID_BARRIER):
        return declaration(call, "nounwind convergent nomerge")
    if call.calls(COPY_ROW) or call.calls(UNLOCKED_UPDATE):
        return declaration(call, "nounwind willreturn memory(argmem: readwrite)")
    attributes = "nounwind willreturn memory(inaccessiblemem: readwrite)"
    attributes += " nomerge" * (call.callee in (RAISE_INDEX, LINE))  # so that each keeps its line
    is_convergent = call.calls(SUB_GROUP) or call.callee in (SAME_VIEWS, IN_ALL_LANES)
    return declaration(call, attributes + " convergent" * is_convergent)
