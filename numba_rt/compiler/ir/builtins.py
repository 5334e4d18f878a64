"""The calls through which a neutral module reaches its back end.

| builtin | meaning |
|---|---|
| `i64 numba_rt.global_id.D()` | the work-item's position in dimension D |
| `i64 numba_rt.global_size.D()` | the extent of dimension D |
| `void numba_rt.raise(i32 code, i64 item)` | report an exception; the work-item then returns |
| `T numba_rt.math.NAME.T(T, ...)` | a function of C's libm that LLVM has no intrinsic for |
"""

from .model import Instruction, declaration

PREFIX = "numba_rt."
RAISE = "numba_rt.raise"
MATH = "numba_rt.math."
QUERIES = ("global_id", "global_size")

# The front end resolves this one itself: i64 (i64 index, i64 extent).
WRAP_INDEX = "numba_rt.wrap_index"

PURE = "nounwind willreturn memory(none)"
# csrc/launch.c refuses larger ranges.
_ID_RANGE = f"range(i64 0, {2**56})"


def query_name(query: str, dimension: int) -> str:
    return f"{PREFIX}{query}.{dimension}"


def query_of(instruction: Instruction) -> tuple[str, int] | None:
    """What a call asks about the index space, and for which dimension."""
    if not instruction.calls(PREFIX):
        return None
    query, _, dimension = instruction.detail.removeprefix(PREFIX).partition(".")
    return (query, int(dimension)) if query in QUERIES else None


def math_function(instruction: Instruction) -> str | None:
    """The name in a call of a math builtin or an LLVM intrinsic, without its types."""
    for prefix in (MATH, "llvm."):
        if instruction.calls(prefix):
            words = instruction.detail.removeprefix(prefix).split(".")
            return ".".join(word for word in words if not word[1:].isdigit())
    return None


def declare(call: Instruction) -> str:
    if query_of(call):
        return declaration(call, f"{PURE} speculatable", _ID_RANGE)
    if call.calls(MATH):
        return declaration(call, PURE)
    return declaration(call, "nounwind willreturn memory(inaccessiblemem: readwrite)")
