import math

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


def test_a_helpers_line_names_its_callers():
    found = report(troubled, *TROUBLED)
    assert sources(found.gathers[0].callers) == ["total += looked_up(x, where[i])"]
    assert found.gathers[1].callers == ()
    assert "return table[index]\n    called by line" in str(found)


def test_scalar_math_and_why_a_kernel_is_not_vectorised():
    def gammas(item, x):
        value = math.exp(x[item.get_id(0)])
        x[item.get_id(0)] = math.gamma(value)

    def by_group(item, x):
        x[item.get_group().get_group_id(0)] = 1

    found = report(gammas, 64, np.ones(64))
    assert sources(found.scalar_math) == ["x[item.get_id(0)] = math.gamma(value)"]
    found = report(by_group, rt.NdRange(8, 1), np.ones(8))
    assert "Not vectorised across work-items, because it tells only groups apart" in str(found)


def test_atomics_are_contended_where_many_meet_on_few_elements(device):
    @rt.kernel
    def count(item, x, counts, cursor, out):
        i = item.get_id(0)
        counts[x[i]] += 1
        out[i] = rt.AtomicRef(cursor, 0).fetch_add(1)

    def contended(size):
        x, counts, cursor, out = (rt.zeros(n, int, device=device) for n in (4096, size, size, 4096))
        return sources(
            count.compile_for(4096, x, counts, cursor, out).speed_report.contended_atomics
        )

    shared_copy = ["counts[x[i]] += 1"] * (device.name != "host")
    assert contended(4) == [*shared_copy, "out[i] = rt.AtomicRef(cursor, 0).fetch_add(1)"]
    assert contended(4096) == []


def test_sizes_that_waste_lanes_or_cores_or_miss_most_elements():
    @rt.kernel
    def double(item, x):
        x[item.get_global_id(0)] *= 2

    @rt.kernel
    def halve(item, x):
        while x[item.get_id(0)] > 1:
            x[item.get_id(0)] /= 2

    def advice(kernel, space, size):
        return " ".join(kernel.compile_for(space, np.ones(size, "f4")).speed_report.launch)

    assert advice(double, rt.NdRange(4096, 64), 4096) == advice(halve, 2**20, 2**20) == ""
    assert advice(double, rt.NdRange(4096, 1), 4096).startswith("A group of (1,) fills 1 of ")
    sparse = advice(double, rt.NdRange(256, 256), 65536)
    assert "at most 256 of the 65,536 elements of 'x'. CUDA's kernel[blocks, threads]" in sparse
    few = advice(halve, 2, 2)
    assert few.startswith("Dimension 0 of the range (2,) fills 2 of ")
    assert ("Only 1 of the device's" in few) == (rt.Device("host")._driver.info.compute_units > 1)
    with pytest.raises(rt.LaunchError, match=r"is kernel\[blocks \* threads, threads\] here"):
        double[4, 256]


def test_a_dpjit_function_has_a_report_for_each_kernel(device):
    @rt.dpjit
    def mixed(x, where, out, scale=2.0):
        total = 0.0
        for i in rt.prange(len(out)):
            total += x[where[i]]
        out[:] = scale * x
        return total

    x = rt.ones(64, device=device)
    reports = mixed.speed_report(x, rt.zeros(64, int, device=device), x)
    (loop, of_loop), (statement, of_statement) = reports.items()
    assert sources([loop, statement]) == ["for i in rt.prange(len(out)):", "out[:] = scale * x"]
    assert "total += x[where[i]]" in sources(of_loop.gathers)
    assert of_statement.vectorised and not of_statement.bounds_checks
    assert f"Line {statement.line}: out[:] = scale * x\nVectorised" in str(reports)
    assert not mixed.signatures
