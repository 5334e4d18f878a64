"""Atomics that need no lock, because one thread has the memory to itself."""

import numpy as np
import pytest
from ir_support import Piece, array

from numba_rt.backends.host.extents import Extents
from numba_rt.backends.host.privatise_atomics import (
    PrivateCopies,
    find_accumulators,
    unlock_local_atomics,
)

UPDATE = "%old = atomicrmw add ptr %p, i32 1 monotonic \n"


@pytest.mark.parametrize(
    ("pointer", "is_locked"), [("%local", False), ("%global", True), ("%either", True)]
)
def test_only_atomics_on_local_memory_are_unlocked(pointer, is_locked):
    body = f"""
        %local = addrspacecast ptr addrspace(3) %tile to ptr
        %global = addrspacecast ptr addrspace(1) %a to ptr
        %either = select i1 %c, ptr %local, ptr %global
        %old = atomicrmw add ptr {pointer}, i32 1 monotonic
    """
    piece = Piece("ptr addrspace(3) %tile, ptr addrspace(1) %a, i1 %c", body)
    assert piece.apply(unlock_local_atomics).is_unchanged == is_locked
    assert ("unlocked_update.add.i32" in piece.text) != is_locked


def accumulators(body, first=None):
    piece = Piece(
        "ptr %a, i64 %n, ptr %b, i64 %m, i1 %c", f"%p = getelementptr i32, ptr %a, i64 %n \n {body}"
    )
    described = piece.neutral(first or array("int32"), array("int32")).parameters
    found = find_accumulators(piece.function, described)
    return piece.verified(), found, described


def test_an_array_that_is_only_added_to_is_an_accumulator():
    body = UPDATE + "%other = atomicrmw sub ptr %a, i32 2 monotonic \n store i32 0, ptr %b"
    piece, (found,), _ = accumulators(body)
    assert (found.position, found.operation, str(found.type)) == (0, "add", "i32")
    # A new parameter chooses between the two forms of each update.
    assert len(piece.function.parameters) == 6
    assert (
        piece.text.count("call i32 @numba_rt.unlocked_update") == piece.text.count("atomicrmw") == 2
    )


@pytest.mark.parametrize(
    "body",
    [
        UPDATE + "store i32 %old, ptr %b",
        UPDATE + "%x = load i32, ptr %a",
        UPDATE + "%other = atomicrmw max ptr %a, i32 2 monotonic",
        UPDATE + "fence release",
        UPDATE + "store atomic i32 1, ptr %b monotonic, align 4",
        "%old = atomicrmw add ptr %p, i32 1 release",
        "%old = atomicrmw xchg ptr %p, i32 1 monotonic",
        "%old = atomicrmw add ptr %p, i64 1 monotonic",
        "%q = select i1 %c, ptr %p, ptr %b \n %old = atomicrmw add ptr %q, i32 1 monotonic",
    ],
)
def test_what_could_tell_a_copy_from_the_array_rules_it_out(body):
    piece, found, _ = accumulators(body)
    assert not found and piece.is_unchanged


@pytest.mark.parametrize(
    ("work", "overlaps", "is_copied"), [(3, False, True), (2, False, False), (3, True, False)]
)
def test_a_copy_starts_from_the_identity_and_is_merged(work, overlaps, is_copied):
    _, found, described = accumulators("%old = atomicrmw min ptr %p, i32 1 monotonic")

    def emit(builder, *operands):
        *given, work, value, out = operands
        copies = PrivateCopies(builder, Extents(builder, described, given), given)
        with copies.in_place_of(found, work) as (first, *_, is_copy):
            builder.store(value, first)
            builder.store(is_copy, out)

    parameters = "ptr %a, i64 %n, ptr %b, i64 %m, i64 %work, i32 %value, ptr %out"
    entry = Piece(parameters, f"call void @hole({parameters})").fill(emit)
    a = np.int32([5, 6, 7])
    b = a[2:] if overlaps else np.zeros(1, np.int32)
    assert entry.map(bool, *zip([a, 3, b, 1, work, 9])) == [is_copied]
    assert a.tolist() == [5 if is_copied else 9, 6, 7]  # a stored 9 loses to 5 only in a merge
