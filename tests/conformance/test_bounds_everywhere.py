"""The ways to an array's memory other than a plain index, on arrays between guard zones."""

import linecache
import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import numba_rt as rt

GUARD, LEAST, MOST = -77, -(2**63), 2**63 - 1
RECORD = np.dtype([("pos", "i8", (2,)), ("cell", "i8", (2, 2))], align=True)
TABLE, LARGE_TABLE = np.arange(3), np.arange(10_000)


@rt.device_func
def pick(values, j):
    return values[j]


def compiled(statements, parameters):
    """A function whose argument `case` chooses the statement, each on a line of its own."""
    lines = [f"    if case == {n}: {statement}\n" for n, statement in enumerate(statements)]
    lines.insert(0, f"def chosen(item, case, k, {parameters}):\n")
    filename, names = f"<cases {hash(tuple(statements))}>", dict(globals())
    linecache.cache[filename] = (0, None, lines, filename)
    exec(compile("".join(lines), filename, "exec"), names)
    return names["chosen"]


def views(memory):
    return memory[20:28], memory[50:58].reshape(2, 4), memory[80:81]


def fresh_memory():
    memory = np.full(100, GUARD)
    x, m, out = views(memory)
    x[:], m[:], out[:] = np.arange(8), np.arange(10, 18).reshape(2, 4), 0
    return memory


def error_of(function, *args):
    try:
        function(*args)
    except (IndexError, ValueError) as error:
        return error
    return None


def check_like_numpy(device, cases):
    """A case is a statement, values of `k`, and the name that an IndexError must give."""
    function = compiled([statement for statement, *_ in cases], "x, m, out")
    kernel = rt.kernel(function)
    for case, (statement, values, *name) in enumerate(cases):
        for k in values:
            expected, memory = fresh_memory(), rt.to_device(fresh_memory(), device=device)
            theirs = error_of(function, None, case, k, *views(expected))
            ours = error_of(kernel[1], case, k, *views(memory))
            assert type(ours) is type(theirs), (statement, k, ours, theirs)
            assert (memory.to_numpy() == expected).all(), (statement, k)
            if ours:
                assert "work-item 0" in str(ours) and statement in str(ours), (k, ours)
            if name and isinstance(ours, IndexError):
                numbers = re.findall(r"(?:index|size) -?\d+", str(theirs))
                for part in (*numbers, f"of '{name[0]}' in kernel"):
                    assert part in str(ours), (k, ours, theirs)


def test_elements_by_other_ways_than_an_integer(device):
    cases = [
        ("out[0] = m.flat[k]", [7, 8, -9], "m.flat"),
        ("m[:, ::2].flat[k] = 5", [-1, 4], "m[...].flat"),
        ("out[0] = x.take(k)", [-8, 8, -9], "x"),
        ("out[0] = np.take(m.T, k)", [1, 6, 8], "m.T"),
        ("out[0] = m[1][k]", [3, 4], "m[1]"),
        ("out[0] = k; out[0] = m[out.reshape(()), 0]", [1, 2, -3], "m"),
        ("out[0] = k; x[out.reshape(())] = 3", [-1, 8], "x"),
        ("out[0] = k; x[out] = 3", [-1, 8, -9], "x"),
        ("out[0] = k; m[out] = 3", [1, 2], "m"),
        ("out[0] = m[None, k, ..., 0][0]", [1, 2], "m"),
        ("out[0] = TABLE[k]", [2, 3], "TABLE"),
        ("out[0] = LARGE_TABLE[k]", [9_999, 10_000], "LARGE_TABLE"),
        ("out[0] = x[k:].item()", [7, 8]),
        ("out[0] = b'abc'[k]", [-1, 3, -4]),
        ("out[0] = ord('abc'[k])", [2, 3]),
        ("out[0] = m.shape[k]", [-1, 2, -3]),
    ]
    check_like_numpy(device, cases)


def test_views_stay_inside_their_arrays(device):
    huge = [LEAST, MOST, 2**61, -3]
    cases = [
        ("out[0] = x.reshape(k, 8)[-1, 2]", [1, -1, 2, 2**61 + 1]),
        ("out[0] = x[:1].reshape(k, k).size", [1, -1]),
        ("out[0] = x[:0].reshape(k, k).size", [0, 2**32]),
        ("out[0] = x[:0].reshape(k, 0).size", [3, -1]),
        ("out[0] = x[k:].view(np.complex128).size", [0, 1]),
        ("out[0] = np.broadcast_to(x[k:], (2, 8))[1, 7]", [0, 1, 7, 8]),
        ("out[0] = np.frombuffer(x, np.int64, 1, k)[0]", [56, 64, -8]),
        ("out[0] = np.frombuffer(x, np.int64, k)[1]", [8, 9, 2**61 + 1]),
        ("x[::k] = 7", [*huge, 0]),
        ("x[k::-1] = 7", huge),
        ("x[:k] = 7", huge),
        ("x[np.uint64(k) + np.uint64(2**63 - 1) :] = 7", [0, MOST]),
        ("x[: np.uint64(k) + np.uint64(k)] = 7", [1, MOST]),
    ]
    check_like_numpy(device, cases)


def test_whole_views_that_are_empty_or_do_not_fit(device):
    cases = [
        ("out[0] = x[k:].min()", [7, 8]),
        ("out[0] = max(x[k:])", [7, 8]),
        ("out[0] = m[:, k:].argmax()", [3, 4]),
        ("out[0] = np.searchsorted(x[k:], 100)", [0, 8]),
        ("m[k] = x[:4]", [1, 2], "m"),
        ("m[0] = x[k:]", [3, 4, 7, 8]),
        ("m[k] += 1", [1, 2], "m"),
    ]
    check_like_numpy(device, cases)


def test_as_strided_keeps_within_the_bytes_of_its_array(device):
    @rt.kernel
    def last(item, x, n, step, out):
        out[0] = as_strided(x, (n,), (step,))[-1]

    x, _, out = views(rt.to_device(fresh_memory(), device=device))
    for given, n, step, expected in [(x, 4, 16, 6), (x[::-1], 8, -8, 0), (x, MOST, 0, 0)]:
        last[1](given, n, step, out)
        assert int(out[0]) == expected
    for n, step, byte in [(9, 8, "71"), (2, -8, "-8"), (2**61 + 1, 8, r"\d+")]:
        with pytest.raises(IndexError, match=f"index {byte} .* size 64 of 'x.view"):
            last[1](x, n, step, out)
    with pytest.raises(ValueError, match="negative dimensions"):
        last[1](x, -1, 8, out)


def test_arrays_in_records(device):
    cases = [
        ("p[0].pos[k] = 1", [1, 2, -3]),
        ("p[0]['cell'][1, k] = 1", [1, 2]),
        ("p[1].pos = x[k:]", [0, 6, 7, 8]),
        ("p[1]['pos'] = x[k:]", [0, 6, 7, 8]),
        ("p[1].pos = k", [5]),
        ("p[1].cell = p[0].pos", [0]),
    ]
    function = compiled([statement for statement, _ in cases], "p, x")
    kernel, x = rt.kernel(function), np.arange(8)
    for case, (statement, values) in enumerate(cases):
        for k in values:
            expected = np.arange(24).view(RECORD).view(np.recarray)
            memory = rt.to_device(np.asarray(expected).view(RECORD), device=device)
            theirs = error_of(function, None, case, k, expected[1:3], x)
            ours = error_of(kernel[1], case, k, memory[1:3], rt.to_device(x, device=device))
            assert type(ours) is type(theirs), (statement, k, ours, theirs)
            assert memory.to_numpy().tobytes() == expected.tobytes(), (statement, k)
    with pytest.raises(IndexError, match=r"index 2 .* size 2 of 'p\[0\].pos'"):
        kernel[1](0, 2, memory, rt.to_device(x, device=device))


def test_what_only_kernels_have(device):
    cases = {
        "tile[k] = 1": "axis 0 with size 4 of 'tile'",
        "own = rt.PrivateArray(9, np.int64); rest = own[1:]; rest[k] = 1": "size 8 of 'rest'",
        "rt.AtomicRef(m, (0, k)).fetch_add(1)": "axis 1 with size 4 of 'm'",
        "rt.AtomicRef(index=k, ref=tile).store(1)": "size 4 of 'tile'",
        "ref = rt.AtomicRef(x, 0); ref.compare_exchange(out, 1, k)": "size 1 of 'out'",
        "rt.group_copy(item.get_group(), m[k], tile).wait()": "size 2 of 'm'",
        "out[0] = item.get_global_id(k)": "no such dimension",
        "out[0] = rt.group_broadcast(item.get_group(), 1, k)": "no such work-item",
        "out[0] = pick(x, k)": r"(?s)size 8 of 'values'.*return values\[j\]",
    }
    kernel, memory = rt.kernel(compiled(list(cases), "tile, x, m, out")), fresh_memory()
    moved = rt.to_device(memory, device=device)
    for case, (statement, message) in enumerate(cases.items()):
        with pytest.raises(IndexError, match=message) as caught:
            kernel[4, 4](case, 8, rt.LocalAccessor(4, np.int64), *views(moved))
        assert statement in str(caught.value) or "pick" in statement
        assert (moved.to_numpy() == memory).all(), statement
