"""The parts of the analysis of races, and the passes that make an update atomic."""

import numpy as np
import pytest
from ir_support import BARRIER, ID, LOCAL_ID, Piece, array, scalar

from numba_rt.backends.gpu.narrow_atomics import widen_narrow_atomics
from numba_rt.ir.analysis.races import evaluation
from numba_rt.ir.analysis.races.accesses import Memory
from numba_rt.ir.analysis.races.bounds import Bounds
from numba_rt.ir.analysis.races.conflicts import find_conflict, may_conflict
from numba_rt.ir.analysis.races.families import Family
from numba_rt.ir.analysis.races.intervals import Intervals
from numba_rt.ir.analysis.races.likeness import Likeness
from numba_rt.ir.analysis.races.numbering import inputs_of
from numba_rt.ir.analysis.races.ownership import Ownership
from numba_rt.ir.analysis.races.polynomials import ONE, Polynomial
from numba_rt.ir.analysis.races.positions import Address
from numba_rt.ir.analysis.races.survey import Survey
from numba_rt.ir.analysis.races.tracing import Tracer
from numba_rt.ir.analysis.races.updates import find_updates
from numba_rt.ir.analysis.ranges.launches import Launch
from numba_rt.ir.parameters import Parameter
from numba_rt.ir.passes.atomic_forms import load_atomically
from numba_rt.ir.passes.shared_updates import guard_shared_updates

PARAMETERS = [Parameter.restore(p) for p in (*array("int64"), *array("int64"), *scalar("int64"))]


def surveyed(body):
    """`%a` and `%x` are arrays of `%n` and `%m` integers, and `%d` is an integer."""
    head = "ptr addrspace(1) %a, i64 %n, ptr addrspace(1) %x, i64 %m, i64 %d"
    casts = "\n".join(f"%{p}0 = addrspacecast ptr addrspace(1) %{p} to ptr" for p in "ax")
    piece = Piece(head, f"%i = {ID} \n {casts} \n {body}")
    return piece, Survey(piece.function, PARAMETERS, 1)


def at(name, index, array="a"):
    extent = "%n" if array == "a" else "%m"
    return f"""
        %{name}.k = call i64 @numba_rt.index(i64 {index}, i64 {extent}, i64 0, i32 1024, i32 3)
        %{name} = getelementptr i64, ptr %{array}0, i64 %{name}.k
    """


def update(index, computation="%new = add i64 %old, 5"):
    return f"""
        {at("p", index)} \n %old = load i64, ptr %p \n {computation}
        {at("q", index)} \n store i64 %new, ptr %q
    """


def launch(size, d=0):
    return Launch((0, 64, 0, 64, d), (size, 1, 1), (0, 0, 0))


def test_polynomials():
    x, y = Polynomial.of(1), Polynomial.of(2)
    assert (x + y) * (x - y) == x * x - y * y
    assert (x * y + x + ONE).coefficient_of(1) == y + ONE
    assert (x * y).substituted({1: y + ONE}) == y * y + y
    assert (x * y + x * x).is_multiple_of(x) and not (x * y + y).is_multiple_of(x)
    assert (ONE - x).looks_negative and (x - x).constant == 0 and x.constant is None


def test_a_load_has_an_earlier_ones_number_unless_it_may_have_changed():
    piece, survey = surveyed(f"""
        {at("p", "%i")} \n {at("q", "%i")} \n {at("r", "%d")}
        %first = load i64, ptr %p \n %second = load i64, ptr %q
        store i64 1, ptr %r \n %third = load i64, ptr %p
    """)
    first, second, third = (survey.numbers[piece[n]] for n in ("first", "second", "third"))
    assert first == second != third
    assert inputs_of(piece.instruction("%first =")) is None
    assert Memory(piece.function).written == {piece["a"]}


def test_an_address_is_a_polynomial_and_an_index_has_a_plainer_form():
    piece, survey = surveyed(f"%j = mul i64 %i, 3 \n {at('p', '%j')} \n store i64 1, ptr %p")
    index, own = survey.numbers[piece["p.k"]], survey.numbers[piece["i"]]
    assert survey.positions.address(piece["p"]) == Address(
        piece["a"], Polynomial.of(index, factor=8)
    )
    assert Bounds(survey, "entry").expansion(index)[0] == Polynomial.of(own, factor=3)


def test_what_follows_from_alike_values_is_alike():
    piece, survey = surveyed(f"""
        {at("p", "%d", "x")} \n %given = load i64, ptr %p
        %j = add i64 %i, %given \n {at("q", "%j")} \n store i64 1, ptr %q
    """)
    store = survey.memory.accesses[piece.instruction("store")]
    likeness, numbers = Likeness(survey, store, store), survey.numbers
    assert likeness.holds_for(numbers[piece["given"]])
    assert not likeness.holds_for(numbers[piece["j"]])
    likeness.add(numbers[piece["i"]])
    assert likeness.holds_for(numbers[piece["j"]]) and likeness.have_same("local_id")


def test_a_barrier_parts_accesses_unless_a_loop_leads_round_it():
    def may_coincide(tail):
        piece, survey = surveyed(f"""
            br label %top
            top: \n store i64 1, ptr %a0 \n {BARRIER} \n store i64 2, ptr %a0 \n {tail}
            %l = {LOCAL_ID} \n %again = icmp eq i64 %d, 0 \n br i1 %again, label %top, label %end
            end:
        """)
        stores = piece.instruction("store i64 1"), piece.instruction("store i64 2")
        return Intervals(piece.function, survey.memory).may_coincide(*stores)

    assert may_coincide("") and not may_coincide(BARRIER)


@pytest.mark.parametrize(
    ("computation", "family"),
    [
        ("%new = sub i64 %old, %d", Family.SUM),
        ("%new = sub i64 %d, %old", None),
        ("%new = mul i64 %old, %old", None),
        ("%twice = shl i64 %old, 1 \n %new = mul i64 %twice, %d", Family.PRODUCT),
        ("%twice = shl i64 %old, 1 \n %new = add i64 %twice, %d", None),
        ("%c = icmp sgt i64 %old, %d \n %new = select i1 %c, i64 %d, i64 %old", Family.LEAST),
        ("%c = icmp sgt i64 %d, %old \n %new = select i1 %c, i64 %d, i64 %old", Family.GREATEST),
        ("%c = icmp eq i64 %old, 0 \n %new = select i1 %c, i64 %d, i64 %old", None),
        ("%new = add i64 %old, 1 \n store i64 %old, ptr %x0", None),
        ("%new = add i64 %old, 1 \n store i64 0, ptr %p", None),
        (f"%new = add i64 %old, 1 \n {BARRIER}", None),
    ],
)
def test_the_family_of_an_update(computation, family):
    _, survey = surveyed(update("%i", computation))
    assert [found.family for found in find_updates(survey)] == [family] * bool(family)


def test_an_update_knows_the_stores_that_may_come_between():
    piece, survey = surveyed(update("%i", "%new = add i64 %old, 1 \n store i64 0, ptr %a0"))
    (found,) = find_updates(survey)
    assert [store.instruction for store in found.crossed] == [piece.instruction("store i64 0")]


def test_ownership_may_rest_on_the_launch():
    _, survey = surveyed(f"%j = mul i64 %i, %d \n {update('%j')}")
    (store,) = find_updates(survey)[0].stores
    provisos = Ownership(survey, lambda _: True).apart(store, store).provisos
    assert launch(8, d=2).meets(provisos) and not launch(8, d=0).meets(provisos)
    assert Ownership(survey, lambda _: False).apart(store, store) is None


@pytest.mark.parametrize(
    ("index", "computation", "made", "expected"),
    [
        ("%i", "%new = add i64 %old, 5", None, [6, 6, 6, 6]),
        ("1", "%new = sub i64 %old, %i", "atomicrmw add", [1, -5, 1, 1]),
        ("1", "%new = mul i64 %old, 3", "cmpxchg", [1, 81, 1, 1]),
    ],
)
def test_only_a_shared_update_becomes_atomic(index, computation, made, expected):
    piece, survey = surveyed(update(index, computation))
    guard_shared_updates(survey, find_updates(survey), lambda _: True)
    assert made in piece.verified().text if made else piece.is_unchanged
    externals, a = {"numba_rt.index": lambda index, *_: index}, np.ones(4, "i8")
    piece.launch(4, a, 4, a, 4, 0, externals=externals)
    assert a.tolist() == expected


def test_a_misaligned_load_stays_plain():
    piece, survey = surveyed("%v = load i64, ptr %a0, align 1")
    assert load_atomically(None, survey.memory.accesses[piece.instruction("load")]) is None


def test_a_trace_leaves_out_what_data_decides():
    _, survey = surveyed(f"""
        %v = load i64, ptr %x0 \n %c = icmp eq i64 %v, 0 \n br i1 %c, label %then, label %end
        then: \n store i64 1, ptr %a0 \n br label %end
        end: \n %j = sub i64 %i, 4 \n {at("p", "%j")} \n store i64 %j, ptr %p
    """)
    (_, store) = Tracer(survey, launch(8)).trace((3,))
    assert (store.place.offset, evaluation.signed(store.value, 64)) == (63 * 8, -1)


def test_a_conflict_depends_on_the_launch():
    _, survey = surveyed(f"""
        %j = add i64 %i, %d \n {at("p", "%j")} \n %v = load i64, ptr %p
        {at("q", "%i")} \n store i64 %v, ptr %q
    """)
    assert may_conflict(survey, [])
    assert find_conflict(survey, [], launch(8, d=1)).element == (1,)
    assert not any(find_conflict(survey, [], launch(8, d)) for d in (0, 8))
    assert not may_conflict(surveyed(update("%i"))[1], [])


@pytest.mark.parametrize(("type_", "dtype"), [("i8", "i1"), ("i16", "i2")])
def test_a_narrow_atomic_leaves_its_neighbours(type_, dtype):
    piece = Piece(
        "i64 %k, ptr %a, ptr %out",
        f"""
        %p = getelementptr {type_}, ptr %a, i64 %k
        %old = atomicrmw sub ptr %p, {type_} 9 monotonic
        %less = atomicrmw min ptr %p, {type_} 0 monotonic
        %missed = cmpxchg ptr %p, {type_} 77, {type_} 1 monotonic monotonic
        %pair = cmpxchg ptr %p, {type_} %less, {type_} -100 monotonic monotonic
        %won = extractvalue {{ {type_}, i1 }} %pair, 1
        %now = load atomic {type_}, ptr %p monotonic, align {np.dtype(dtype).itemsize}
        %kept = select i1 %won, {type_} %now, {type_} 0
        %sum = add {type_} %kept, %old
        store atomic {type_} %sum, ptr %out monotonic, align {np.dtype(dtype).itemsize}
        """,
    ).apply(widen_narrow_atomics)
    assert not any(i.atomicity and i.opcode == "atomicrmw" for i in piece.function.instructions())
    run = piece.compile()
    for k in range(4):
        a, out = np.arange(8, dtype=dtype), np.full(4, 5, dtype)
        run(k, a, out)
        assert a.tolist() == [-100 if n == k else n for n in range(8)]
        assert out.tolist() == [k - 100, 5, 5, 5]
