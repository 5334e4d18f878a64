"""Which loops only another work-item can end."""

import pytest
from ir_support import BARRIER, Piece

from numba_rt.backends.sycl.intel_cpu.locks import has_only_sound_locks
from numba_rt.ir.analysis.accesses import accesses_of, heeded_atomics, lines_of
from numba_rt.ir.analysis.cfg import ControlFlow
from numba_rt.ir.analysis.lone_rounds import LoneRound
from numba_rt.ir.analysis.places import Places
from numba_rt.ir.analysis.waiting_loops import atomic_waits, plain_waits

SETS = "store atomic i64 0, ptr %a release, align 8"


def loop(round_, carried="%kept", after=SETS):
    """It goes on while %seen is not zero. %kept starts as 0, and then is `carried`."""
    return Piece(
        "ptr addrspace(1) %data, ptr addrspace(1) %more",
        f"""
        %a = addrspacecast ptr addrspace(1) %data to ptr
        %b = addrspacecast ptr addrspace(1) %more to ptr
        %second = getelementptr i64, ptr %a, i64 1
        br label %round
        round:
        %kept = phi i64 [0, %entry], [{carried}, %round]
        %next = add i64 %kept, 1
        %p = getelementptr i64, ptr %a, i64 %kept
        {round_}
        %again = icmp ne i64 %seen, 0
        br i1 %again, label %round, label %end
        end:
        {after}
        """,
    )


def exchange(expected):
    return f"""
    %pair = cmpxchg ptr %a, i64 {expected}, i64 7 monotonic monotonic
    %found = extractvalue {{i64, i1}} %pair, 0
    %seen = sub i64 %found, {expected}
    """


LOOK = "%seen = load atomic i64, ptr {} acquire, align 8"
STEP = "\n %is_ready = icmp eq i64 %seen, 1 \n %maybe = select i1 %is_ready, i64 %next, i64 %kept"


@pytest.mark.parametrize(
    ("round_", "carried", "waits"),
    [
        (LOOK.format("%a"), "%next", True),
        (LOOK.format("%p"), "%next", False),
        (LOOK.format("%p") + STEP, "%maybe", True),
        (LOOK.format("%p"), "%seen", False),
        (LOOK.format("%b"), "%kept", False),
        (LOOK.format("%second"), "%kept", False),
        (LOOK.format("%a") + "\n atomicrmw sub ptr %a, i64 1 monotonic", "%kept", False),
        ("%seen = atomicrmw xchg ptr %a, i64 1 acquire", "%kept", True),
        ("%seen = atomicrmw xchg ptr %a, i64 0 acquire", "%kept", False),
        ("%seen = atomicrmw add ptr %a, i64 0 acquire", "%kept", True),
        ("%seen = atomicrmw add ptr %a, i64 1 acquire", "%kept", False),
        (exchange("0"), "%found", True),
        (exchange("%kept"), "%found", False),
    ],
)
def test_loops_around_atomics(round_, carried, waits):
    assert bool(atomic_waits(loop(round_, carried).function)) == waits


@pytest.mark.parametrize(
    ("round_", "waits"),
    [
        ("%seen = load i64, ptr %a", True),
        ("%seen = load i64, ptr %a \n store i64 %next, ptr %a", False),
        ("%seen = load i64, ptr %a \n store i64 %next, ptr %b", True),
        ("%seen = load i64, ptr %p", False),
    ],
)
def test_loops_around_plain_loads(round_, waits):
    assert bool(plain_waits(loop(round_, "%next").function)) == waits


TAKE = "%seen = atomicrmw xchg ptr %a, i64 1 acquire"
CHECK = "call void @numba_rt.check(i1 false, i32 1, i64 0, i64 0, i64 0)"


@pytest.mark.parametrize(
    ("round_", "after", "is_sound"),
    [
        (TAKE, f"{SETS} \n {BARRIER}", True),
        (exchange("0"), SETS, True),
        (TAKE, "", False),
        (TAKE, f"{BARRIER} \n {SETS}", False),
        (TAKE, f"{CHECK} \n {SETS}", False),
        (TAKE, SETS.replace("i64 0", "i64 %next"), False),
        (LOOK.format("%a"), SETS, False),
    ],
)
def test_a_lock_is_sound_if_its_holder_always_frees_it(round_, after, is_sound):
    assert has_only_sound_locks(loop(round_, after=after).function) == is_sound


def test_a_round_names_what_it_waits_for():
    piece = loop(LOOK.format("%a"))
    (found,), places = ControlFlow(piece.function).natural_loops, Places(piece.function)
    look = piece.instruction("load atomic")
    assert LoneRound(piece.function, ["round"], found, [], places).awaited() == [look]
    assert heeded_atomics(piece.function) == {look}


def test_each_access_has_its_array_and_its_line():
    marked = "call void @numba_rt.line(i32 {}) \n {}".format
    piece = loop(marked(2048, "%seen = load i64, ptr %p"), after=marked(3072, "store i8 0, ptr %b"))
    lines = lines_of(piece.function)
    found = [
        (lines[a.instruction], a.size.integer, a.writes, *a.origins)
        for a in accesses_of(piece.function)
    ]
    assert found == [(2, 8, False, piece["data"]), (3, 1, True, piece["more"])]
