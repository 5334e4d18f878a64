"""`atomicrmw fminimum` and `fmaximum`, for devices whose atomic extremes pass over a NaN."""

from ...ir.attributes import Atomicity, AtomicOperation, Ordering
from ...ir.builder import Builder, rewrite
from ...ir.model import Function, Instruction, Value
from ...ir.types import IntType

_INTRINSICS = {AtomicOperation.FMINIMUM: "llvm.minimum", AtomicOperation.FMAXIMUM: "llvm.maximum"}


def expand_nan_atomics(function: Function) -> None:
    rewrite(function, _expand)


def _expand(builder: Builder, update: Instruction) -> Value | None:
    """A compare-exchange loop. A relaxed one writes nothing if nothing would change."""
    if update.operation not in _INTRINSICS:
        return None
    assert update.atomicity and update.operation
    (pointer, value), bits = update.operands, IntType(update.type.bits)
    ordering, scope = update.atomicity.ordering, update.atomicity.scope
    first = builder.load(bits, pointer, bits.size, atomicity=Atomicity(Ordering.MONOTONIC, scope))
    entry, (top, attempt, done) = builder.block, (builder.function.new_block() for _ in range(3))
    builder.jump(top)

    builder.block = top
    phi = Instruction("phi", None, [first], labels=[entry.label, attempt.label])
    old_bits = builder.append(phi, bits)
    old = builder.emit("bitcast", update.type, old_bits)
    new = builder.call(_INTRINSICS[update.operation], update.type, old, value)
    new_bits = builder.emit("bitcast", bits, new)
    if ordering.is_relaxed:
        builder.branch(builder.compare("eq", new_bits, old_bits), done, attempt)
    else:
        builder.jump(attempt)

    builder.block = attempt
    exchanging = Atomicity(ordering, scope, Ordering.MONOTONIC)
    phi.operands.append(found := builder.compare_exchange(pointer, old_bits, new_bits, exchanging))
    builder.branch(builder.compare("eq", found, old_bits), done, top)
    builder.block = done
    return old
