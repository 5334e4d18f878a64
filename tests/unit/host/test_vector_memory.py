"""Loads and stores in a gang of lanes."""

import ctypes
import mmap

import numpy as np
import pytest
from ir_support import Vectorised

from numba_rt.backends.host.vectorise.memory import MAX_SKIP

SIZE, N = 45, 19
TABLE = np.random.default_rng(0).permutation(SIZE)
# How `%j` follows from `%i`, in IR and in NumPy.
INDICES = {
    "uniform": ("%j = add i64 %n, 0", lambda i: 0 * i + N),
    "consecutive": ("%j = add i64 %i, 3", lambda i: i + 3),
    "backwards": ("%j = sub i64 50, %i", lambda i: 50 - i),
    "skipping": (f"%j = mul i64 %i, {MAX_SKIP}", lambda i: i * MAX_SKIP),
    "far apart": (f"%j = mul i64 %i, {MAX_SKIP + 1}", lambda i: i * (MAX_SKIP + 1)),
    "by a parameter": ("%j = mul i64 %i, %n", lambda i: i * N),
    "by a parameter of one": ("%s = sub i64 %n, 18 \n %j = mul i64 %i, %s", lambda i: i),
    "rotated": ("%k = add i64 %i, %n \n %j = urem i64 %k, 45", lambda i: (i + N) % 45),
    "irregular": ("%b = lshr i64 %i, 4 \n %j = xor i64 %i, %b", lambda i: i ^ (i >> 4)),
    "looked up": (
        "%t = getelementptr i64, ptr %table, i64 %i \n %j = load i64, ptr %t",
        lambda i: TABLE[i],
    ),
}


def copying(name, source, target):
    body = f"""
        {INDICES[name][0]}
        %p = getelementptr i32, ptr %a, i64 {source}
        %x = load i32, ptr %p
        %q = getelementptr i32, ptr %out, i64 {target}
        store i32 %x, ptr %q
    """
    return Vectorised("i64 %n, ptr %table, ptr %a, ptr %out", body)


def at_page_end(values):
    """A copy after whose end every access crashes."""
    memory = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
    second_page = ctypes.c_void_p(memory.ctypes.data + mmap.PAGESIZE)
    assert ctypes.CDLL(None).mprotect(second_page, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[mmap.PAGESIZE - values.nbytes : mmap.PAGESIZE].view(values.dtype)
    copy[:] = values
    return copy


@pytest.mark.parametrize("name", INDICES)
def test_a_load_reads_its_elements_and_nothing_past_the_last(name):
    kernel = copying(name, "%j", "%i")
    for size in (40, SIZE):
        indices = INDICES[name][1](np.arange(size))
        a = at_page_end(np.arange(indices.max() + 1, dtype=np.int32) * 7)
        kernel.launch(size, N, at_page_end(TABLE[:size]), a, out := np.zeros(size, np.int32))
        assert out.tolist() == a[indices].tolist()


@pytest.mark.parametrize("name", [name for name in INDICES if name != "uniform"])
def test_a_store_writes_its_elements_and_no_others(name):
    a = np.arange(1, SIZE + 1, dtype=np.int32)
    out, expected = np.zeros((2, 1000), np.int32)
    copying(name, "%i", "%j").launch(SIZE, N, TABLE, a, out)
    expected[INDICES[name][1](np.arange(SIZE))] = a
    assert out.tolist() == expected.tolist()


def test_idle_lanes_store_nothing_in_a_gang_that_straddles_an_edge():
    a, out = np.arange(SIZE, dtype=np.int32), np.zeros(SIZE, np.int32)
    copying("rotated", "%i", "%j").run(24, N, TABLE, a, out, lanes=0b01010110)
    assert {j: x for j, x in enumerate(out.tolist()) if x} == {44: 25, 0: 26, 2: 28, 4: 30}


def test_a_running_lane_wins_a_race_for_one_address():
    a, out = np.arange(8, dtype=np.int32), np.zeros(1, np.int32)
    copying("uniform", "%i", "%j").run(0, 0, TABLE, a, out, lanes=0b0110000)
    assert out[0] in (4, 5)


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("uniform", "load i32"),
        ("consecutive", "load <8 x i32>"),
        ("backwards", "load <8 x i32>"),
        ("skipping", f"load <{7 * MAX_SKIP + 1} x i32>"),
        ("far apart", "load i32"),
        ("rotated", "load <8 x i32>"),
        ("looked up", "llvm.masked.gather"),
    ],
)
def test_only_scattered_addresses_need_a_gather(name, load):
    text = copying(name, "%j", "%i").text()
    assert load in text and ("gather" in text) == (name == "looked up")


def test_each_lane_has_its_own_private_array():
    body = """
        %array = alloca [2 x i64]
        %second = getelementptr i64, ptr %array, i64 1
        store i64 -1, ptr %array
        store i64 %i, ptr %second
        %parity = and i64 %i, 1
        %p = getelementptr i64, ptr %array, i64 %parity
        %x = load i64, ptr %p
        %q = getelementptr i64, ptr %out, i64 %i
        store i64 %x, ptr %q
    """
    Vectorised("ptr %out", body).launch(11, out := np.zeros(11, np.int64))
    assert out.tolist() == [i if i % 2 else -1 for i in range(11)]
