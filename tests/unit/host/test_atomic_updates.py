"""A gang's atomic updates give what its lanes would get one after another."""

import operator

import numpy as np
import pytest
from ir_support import DTYPES, Vectorised

from numba_rt.backends.host.vectorise.atomic_updates import MERGERS

PYTHON = {"add": operator.add, "sub": operator.sub, "min": min, "max": max}
PYTHON |= {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
PYTHON |= {"xchg": lambda old, new: new, "minimum": min, "maximum": max}
VALUES = [3, 14, 7, 5, 9, 6, 11, 3, 15, 2, 8]
PLACES = {"0": lambda i: 0, "%i": lambda i: i, "%colliding": lambda i: i % 4}
LOCKED = "atomicrmw {operation} ptr %cell, {type} %x monotonic"
UNLOCKED = "call {type} @numba_rt.unlocked_update.{operation}.{type}(ptr %cell, {type} %x)"


def gangs(update, operation, place, *, uses_old=True):
    type_ = "float" if operation[0] == "f" else "i32"
    body = f"""
        %colliding = and i64 %i, 3
        %p = getelementptr {type_}, ptr %a, i64 %i
        %x = load {type_}, ptr %p
        %cell = getelementptr {type_}, ptr %cells, i64 {place}
        %old = {update.format(operation=operation, type=type_)}
        {f"store {type_} %old, ptr %p" if uses_old else ""}
    """
    return Vectorised("ptr %a, ptr %cells", body), DTYPES[type_]


def check(update, operation, place, *, uses_old=True):
    kernel, dtype = gangs(update, operation, place, uses_old=uses_old)
    a, cells = np.array(VALUES, dtype), np.full(len(VALUES), 7, dtype)
    kernel.launch(len(a), a, cells)
    olds, expected = [], [7] * len(VALUES)
    for i, x in enumerate(VALUES):
        olds.append(old := expected[PLACES[place](i)])
        expected[PLACES[place](i)] = PYTHON[operation.lstrip("fu")](old, x)
    assert cells.tolist() == expected
    assert a.tolist() == (olds if uses_old else VALUES)


@pytest.mark.parametrize("operation", [*MERGERS, "xchg"])
def test_updates_of_one_cell(operation):
    check(LOCKED, operation, "0", uses_old=operation[0] != "f")


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("update", [LOCKED, UNLOCKED], ids=["locked", "unlocked"])
def test_no_update_is_lost(update, place):
    check(update, "sub", place)


@pytest.mark.parametrize(
    ("operation", "place", "uses_old", "takes_turns"),
    [
        ("add", "0", True, False),
        ("fadd", "0", False, False),
        ("fadd", "0", True, True),  # the old values would show how the sum was grouped
        ("xchg", "0", False, True),
        ("add", "%i", False, True),
    ],
)
def test_which_updates_become_one(operation, place, uses_old, takes_turns):
    text = gangs(LOCKED, operation, place, uses_old=uses_old)[0].text()
    assert text.count("atomicrmw") == 1 and ("br i1" in text) == takes_turns


def test_one_lane_wins_an_exchange():
    body = """
        %pair = cmpxchg ptr %cell, i64 -1, i64 %i monotonic monotonic
        %old = extractvalue { i64, i1 } %pair, 0
        %p = getelementptr i64, ptr %out, i64 %i
        store i64 %old, ptr %p
    """
    cell, out = np.array([-1]), np.zeros(8, np.int64)
    Vectorised("ptr %cell, ptr %out", body).run(0, cell, out, lanes=0b11001000)
    assert cell[0] == 3 and out.tolist() == [0, 0, 0, -1, 0, 0, 3, 3]
