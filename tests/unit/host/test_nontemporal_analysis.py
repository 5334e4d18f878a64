"""Which stores may skip the caches."""

import platform

import numpy as np
import pytest
from ir_support import ID, Piece, array, compile_text, entry_arguments, text_of

from numba_rt.backends.host.entry import Entry
from numba_rt.backends.host.extents import Extents
from numba_rt.backends.host.nontemporal_stores import NontemporalStores
from numba_rt.backends.host.vectorise.planning import Plan

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has them")

GUARD = "%c = icmp slt i64 {}, %n \n br i1 %c, label %then, label %then.not \n"
GUARD += "then.not: ret void \n then:"
USUAL = Plan(0, 16, 16)


def analyse(before="", plan=USUAL, **description):
    body = f"""
        %i = {ID}
        %p = getelementptr i64, ptr %a, i64 %i
        %x = load i64, ptr %p
        {before}
        %q = getelementptr i64, ptr %out, i64 %i
        store i64 %x, ptr %q
        store i64 0, ptr %p
    """
    piece = Piece("ptr %a, i64 %n, ptr %out, i64 %m", body)
    neutral = piece.neutral(array("int64"), array("int64"), **description)
    return piece, NontemporalStores(piece.function, neutral, plan), neutral


@pytest.mark.parametrize("before", ["", GUARD.format("%i")])
def test_a_store_to_an_array_that_is_never_read(before):
    piece, found, _ = analyse(before)
    assert found.stores == {piece.instruction("ptr %q"): 2}
    assert len(piece.function.parameters) == 5


@pytest.mark.parametrize(
    "case",
    [
        {"before": "%y = load i64, ptr %out"},
        {"before": "fence release"},
        {"before": "%old = atomicrmw add ptr %a, i64 1 monotonic"},
        {"before": GUARD.format("%x")},
        {"before": GUARD.format("%i"), "ndim": 2},
        {"before": "br label %loop \n loop: br i1 false, label %loop, label %end \n end:"},
        {"plan": Plan(0, 1, 1)},
        {"plan": Plan(1, 16, 16, tiles_across=0), "ndim": 2},
        {"is_grouped": True},
    ],
    ids=str,
)
def test_what_rules_it_out(case):
    piece, found, _ = analyse(**case)
    assert not found.stores and len(piece.function.parameters) == 4


def test_it_pays_for_32_mib_of_whole_gangs_in_an_array_that_is_alone():
    piece, found, neutral = analyse(plan=Plan(1, 16, 16), ndim=2)
    entry = Entry(piece.function.parameters[:4], 2)
    extents = Extents(entry, neutral.parameters, entry.arguments)
    with found.where_it_pays(entry, extents) as (pays,):
        entry.store(pays, entry.arguments[0])
    text = text_of(entry.finish())
    assert "sfence" in text
    run, a, out = compile_text(text), np.zeros(1, np.int64), np.zeros(1, np.int64)

    def decision(shape, target):
        run(*entry_arguments([a, 1, target, 1], shape), 0, 0, None)
        return a[0]

    assert decision((2048, 2048), out)
    assert not decision((2047, 2048), out)
    assert not decision((2048, 2056), out)
    assert not decision((2048, 2048), a)
