"""The typed fields of instructions. Each member's value is LLVM's word for it."""

from __future__ import annotations

import enum
from dataclasses import dataclass, field


class Relation(enum.StrEnum):
    """What an integer comparison asks, apart from the signs."""

    EQ, NE, LT, LE, GT, GE = "eq", "ne", "lt", "le", "gt", "ge"

    @property
    def mirrored(self) -> Relation:
        """For the operands in the other order."""
        return _MIRRORED.get(self, self)

    @property
    def negated(self) -> Relation:
        return _NEGATED[self]

    @property
    def is_equality(self) -> bool:
        return self in (Relation.EQ, Relation.NE)

    @property
    def is_less(self) -> bool:
        return self in (Relation.LT, Relation.LE)

    @property
    def is_strict(self) -> bool:
        return self in (Relation.LT, Relation.GT)


def _both_ways(*pairs: tuple[Relation, Relation]) -> dict[Relation, Relation]:
    return dict(pairs) | {second: first for first, second in pairs}


_MIRRORED = _both_ways((Relation.LT, Relation.GT), (Relation.LE, Relation.GE))
_NEGATED = _both_ways(
    (Relation.EQ, Relation.NE), (Relation.LT, Relation.GE), (Relation.LE, Relation.GT)
)


class IntPredicate(enum.StrEnum):
    EQ, NE = "eq", "ne"
    SLT, SLE, SGT, SGE = "slt", "sle", "sgt", "sge"
    ULT, ULE, UGT, UGE = "ult", "ule", "ugt", "uge"

    @classmethod
    def of(cls, relation: Relation, *, signed: bool) -> IntPredicate:
        return cls(relation if relation.is_equality else ("s" if signed else "u") + relation)

    @property
    def relation(self) -> Relation:
        return _RELATIONS[self]

    @property
    def is_signed(self) -> bool:
        """An equality is neither signed nor unsigned."""
        return self is not IntPredicate.of(self.relation, signed=False)

    @property
    def is_unsigned(self) -> bool:
        return self is not IntPredicate.of(self.relation, signed=True)

    @property
    def mirrored(self) -> IntPredicate:
        """For the operands in the other order."""
        return IntPredicate.of(self.relation.mirrored, signed=self.is_signed)

    @property
    def negated(self) -> IntPredicate:
        return IntPredicate.of(self.relation.negated, signed=self.is_signed)


_RELATIONS = {IntPredicate.of(r, signed=signed): r for r in Relation for signed in (False, True)}


class FloatPredicate(enum.StrEnum):
    FALSE, TRUE, ORD, UNO = "false", "true", "ord", "uno"
    OEQ, ONE, OLT, OLE, OGT, OGE = "oeq", "one", "olt", "ole", "ogt", "oge"
    UEQ, UNE, ULT, ULE, UGT, UGE = "ueq", "une", "ult", "ule", "ugt", "uge"


class AtomicOperation(enum.StrEnum):
    """Those of `atomicrmw` that every back end has."""

    XCHG, ADD, SUB, AND, OR, XOR = "xchg", "add", "sub", "and", "or", "xor"
    MIN, MAX, UMIN, UMAX = "min", "max", "umin", "umax"
    FADD, FSUB, FMIN, FMAX = "fadd", "fsub", "fmin", "fmax"
    FMINIMUM, FMAXIMUM = "fminimum", "fmaximum"  # these keep a NaN

    @property
    def is_float(self) -> bool:
        return self.startswith("f")


class Ordering(enum.StrEnum):
    UNORDERED, MONOTONIC = "unordered", "monotonic"
    ACQUIRE, RELEASE, ACQ_REL, SEQ_CST = "acquire", "release", "acq_rel", "seq_cst"

    @property
    def is_relaxed(self) -> bool:
        """Whether it orders no other access."""
        return self in (Ordering.UNORDERED, Ordering.MONOTONIC)


class Scope(enum.StrEnum):
    """Among whom an operation is atomic."""

    WORK_ITEM, SUB_GROUP, WORK_GROUP = "singlethread", "subgroup", "workgroup"
    DEVICE, SYSTEM = "device", ""


@dataclass(frozen=True, slots=True)
class Atomicity:
    ordering: Ordering
    scope: Scope = Scope.SYSTEM
    failure_ordering: Ordering | None = None
    """Only a `cmpxchg` has one."""
    update_kind: int = field(default=0, kw_only=True)
    """`Family.kind` of an update that the compiler has made atomic. LLVM's text lacks it."""

    @property
    def orderings(self) -> tuple[Ordering, ...]:
        failure = self.failure_ordering
        return (self.ordering, failure) if failure else (self.ordering,)
