import numpy as np
import pytest

import numba_rt as rt


def report(function, space, *args, device="host", **options):
    moved = [rt.to_device(a, device=device) if isinstance(a, np.ndarray) else a for a in args]
    return rt.kernel(function, **options).compile_for(space, *moved).speed_report


def sources(lines):
    return [line.source for line in lines]


@rt.device_func
def looked_up(table, index):
    return table[index]


def troubled(item, shift, where, x, out):
    i = item.get_id(0)
    total = x[i] * 0.5
    total += x[i + shift]
    total += looked_up(x, where[i])
    total += x[7 * i]
    if i >= shift:
        total += x[i - shift]
    total += np.float32(np.float64(x[i]) ** 0.3)
    out[i] = np.sin(np.cos(total))


TROUBLED = (64, -3, np.zeros(64, "u4"), np.ones(512, "f4"), np.ones(64, "f4"))


def test_each_cost_is_blamed_on_its_line(device):
    found = report(troubled, *TROUBLED, device=device)
    assert found.vectorised and found.width >= 4 and found.dimension == 0
    assert sources(found.gathers) == ["return table[index]", "total += x[7 * i]"]
    assert sources(found.wraparound_checks) == ["total += x[i + shift]"]
    assert sources(found.float64) == ["total += np.float32(np.float64(x[i]) ** 0.3)"]
    line = found.wraparound_checks[0]
    assert (line.filename, line.function) == (__file__, "troubled")
    assert line.line == troubled.__code__.co_firstlineno + 3
    assert f"{found.width} work-items" in str(found) and str(line) in str(found)


def test_options_and_float64_arrays_clear_their_lines():
    assert report(troubled, 64, 3, *TROUBLED[2:]).wraparound_checks == ()
    assert report(troubled, *TROUBLED, wraparound=False).wraparound_checks == ()
    assert report(troubled, *TROUBLED[:-1], np.ones(64)).float64 == ()


def test_a_clean_kernel_has_one_line(device):
    def clean(item, a, u, out):
        i, j = item.get_id(0), item.get_id(1)
        if 0 < j < u.shape[1]:
            out[i, j] = (a / 3) * u[i, j - 1] + u[i, 0]

    u = np.ones((4, 4), "f4")
    found = report(clean, (4, 4), 2.0, u, u, device=device)
    assert str(found) == f"Vectorised: {found.width} work-items along dimension 1."


def test_a_cached_kernel_reports_the_same():
    assert report(troubled, *TROUBLED) == report(troubled, *TROUBLED)


@pytest.mark.parametrize("order", "CF")
def test_host_lanes_follow_memory(order):
    def double(item, a):
        a[item.get_id(0), item.get_id(1)] *= 2

    found = report(double, (4, 4), np.ones((4, 4), order=order))
    assert (found.vectorised, found.dimension, found.gathers) == (True, "FC".index(order), ())


def test_the_host_vectorises_a_loop_along_memory_instead():
    def double_rows(item, a):
        for j in range(a.shape[1]):
            a[item.get_id(0), j] *= 2

    compiled = rt.kernel(double_rows).compile_for(4, np.ones((4, 4), "f4"))
    found = compiled.speed_report
    assert (found.vectorised, found.has_vector_loops) == (False, True)
    assert sources(found.gathers) == ["a[item.get_id(0), j] *= 2"]
    assert " x float>" in compiled.stages["device_llvm"]


def test_a_clamped_index_is_no_gather_on_the_host(device):
    def clamped(item, x, out):
        out[item.get_id(0)] = x[min(item.get_id(0) + 2, x.size - 1)]

    found = report(clamped, 4, np.ones(4), np.ones(4), device=device)
    assert len(found.gathers) == (device.name != "host")


def test_an_index_from_the_end_has_no_check():
    def ends(item, x, out):
        out[item.get_id(0)] = x[-1] + x[-1 - item.get_id(0)]

    assert report(ends, 4, np.ones(4), np.ones(4)).wraparound_checks == ()


def test_a_private_array_is_a_gather_only_where_its_index_is_unknown():
    def pair(item, n, x):
        fixed, indexed = rt.PrivateArray(2, np.float32), rt.PrivateArray(4, np.float32)
        fixed[0], fixed[1] = x[item.get_id(0)], 2
        indexed[n & 3] = fixed[0] * fixed[1]
        x[item.get_id(0)] = indexed[1]

    found = report(pair, 4, 1, np.ones(4, "f4"))
    assert sources(found.gathers) == ["indexed[n & 3] = fixed[0] * fixed[1]"]


def test_a_slice_is_vectorised_along_its_rows():
    def double(item, a):
        a[item.get_id(0), item.get_id(1)] *= 2

    found = rt.kernel(double).compile_for((4, 4), np.ones((6, 6))[1:-1, 1:-1]).speed_report
    assert (found.vectorised, found.dimension) == (True, 1)
