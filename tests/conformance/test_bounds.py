"""An index out of bounds raises IndexError by default, and most cost nothing as the kernel runs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

N = 48


def copy_next(item, x, out):
    i = item.get_id(0)
    out[i] = x[i + 1]


def gather(item, x, where, out):
    i = item.get_id(0)
    out[i] = x[where[i]]


def test_the_message_names_everything_and_the_queue_stays_usable(launch):
    kernel, x = rt.kernel(copy_next), np.arange(N)
    with pytest.raises(IndexError) as caught:
        launch(kernel, N, x, np.zeros(N, int))
    first, place, source = str(caught.value).splitlines()
    assert first == (
        f"index {N} is out of bounds for axis 0 with size {N} of 'x' "
        f"in kernel copy_next, work-item {N - 1}"
    )
    assert f"line {copy_next.__code__.co_firstlineno + 2}" in place
    assert source.strip() == "out[i] = x[i + 1]"
    assert_array_equal(launch(kernel, N - 1, x, np.zeros(N - 1, int)), x[1:])


@pytest.mark.parametrize(("dtype", "bad"), [("i4", -N - 1), ("u8", 2**64 - 1), ("i8", 2**62)])
def test_an_index_from_memory(device, dtype, bad):
    where = np.arange(N).astype(dtype)
    where[29] = bad
    x, out = rt.ones(N, device=device), rt.zeros(N, device=device)
    with pytest.raises(IndexError, match=f"index {bad} is .* work-item 29"):
        rt.kernel(gather)[N](x, rt.to_device(where, device=device), out)
    assert out.to_numpy()[29] == 0


def test_an_access_that_does_not_run_is_no_error(launch):
    @rt.kernel
    def k(item, wanted, x, empty, out):
        i = item.get_id(0)
        if wanted[i]:
            out[i] = x[i + 1] + (empty[0] if wanted[i] > 1 else 0)

    wanted, x = (np.arange(N) < N - 1).astype(int), np.arange(N)
    assert_array_equal(launch(k, N, wanted, x, np.zeros(0), np.zeros(N)), np.roll(x, -1))


def test_each_launch_gets_code_that_suits_it(launch):
    """More kinds of launch than there are guesses."""

    @rt.kernel
    def k(item, a, b, c, d, x, out):
        i = item.get_id(0)
        out[i] = x[i + a] + 10 * x[i + b] + 100 * x[i + c] + 1000 * x[i + d]

    x = np.arange(N) % 10
    for shifts in [*(-3 * np.eye(4, dtype=int)), (0, 0, 0, 0), (-1, -2, -3, -N)]:
        expected = sum(10**n * np.roll(x, -shift) for n, shift in enumerate(shifts))
        assert_array_equal(launch(k, N, *shifts, x, np.zeros(N, int)), expected)
    with pytest.raises(IndexError, match=f"index {-N - 1} "):
        launch(k, N, 0, 0, 0, -N - 1, x, np.zeros(N, int))


def test_a_failed_work_item_neither_loops_for_ever_nor_holds_up_its_group(launch):
    @rt.kernel
    def k(item, tile, links, out):
        me, group = item.get_local_id(0), item.get_group()
        tile[me] = 1
        rt.group_barrier(group)
        at = item.get_global_id(0)
        while tile[0]:  # only the first work-item ends this
            rt.group_barrier(group)
            while at != 0:
                at = links[at]
            if me == 0:
                tile[0] = 0
            rt.group_barrier(group)
        out[item.get_global_id(0)] = 1

    arguments = rt.NdRange(N, 16), rt.LocalAccessor(16, int)
    links = np.zeros(N, int)
    assert launch(k, *arguments, links, np.zeros(N)).all()
    links[16] = N
    with pytest.raises(IndexError, match=f"index {N} .*'links'.* work-item 16"):
        launch(k, *arguments, links, np.zeros(N))


def test_a_group_does_not_go_past_the_barrier_behind_a_failure(device):
    @rt.kernel
    def k(item, tile, x, where, out):
        me, i = item.get_local_id(0), item.get_global_id(0)
        tile[me] = x[where[i]]
        rt.group_barrier(item.get_group())
        out[i] = rt.reduce_over_group(item.get_group(), tile[15 - me])

    x, where, out = (rt.ones(N, int, device=device) for _ in range(3))
    arguments = rt.NdRange(N, 16), rt.LocalAccessor(16, int), x, where, out
    where[20] = N
    with pytest.raises(IndexError, match="work-item 20"):
        rt.call_kernel(k, *arguments)
    assert (out.to_numpy()[16:32] == 1).all()
    unchecked = rt.kernel(k, boundscheck=False)
    modules = (each.compile_for(*arguments).neutral_module for each in (k, unchecked))
    assert len({module.optimised.count("@numba_rt.barrier(") for module in modules}) == 1


@pytest.mark.parametrize(
    ("option", "setting", "is_checked"),
    [(False, "", False), (None, "0", False), (True, "0", True), (False, "1", True)],
)
def test_turning_the_checks_off(device, monkeypatch, option, setting, is_checked):
    monkeypatch.setenv("NUMBA_RT_BOUNDSCHECK", setting)
    kernel = rt.kernel(copy_next, boundscheck=option)
    whole, out = rt.to_device(np.arange(9), device=device), rt.zeros(8, int, device=device)
    if is_checked:
        with pytest.raises(IndexError):
            kernel[8](whole[:8], out)
    else:
        kernel[8](whole[:8], out)
        assert out.to_numpy()[-1] == 8


def test_a_helper_may_turn_its_own_checks_off(device):
    peek = rt.device_func(boundscheck=False)(lambda x, i: x[i])

    @rt.kernel
    def k(item, x, out):
        out[item.get_id(0)] = peek(x, 8)

    whole, out = rt.to_device(np.arange(9), device=device), rt.zeros(2, int, device=device)
    k[1](whole[:8], out)
    assert out.to_numpy().tolist() == [8, 0]
    with pytest.raises(IndexError, match="'out'"):
        k[3](whole[:8], out)


def edges(item, x, m, out):
    i, n = item.get_id(0), len(x)
    out[i] = x[(i - 1) % n] + x[i - 1] + x[max(i - 2, 0)] + x[i + 1 if i < n - 1 else 0]
    if not (i == 0 or i == n - 1):
        out[i] += x[i + 1]


def loops(item, x, m, out):
    i = item.get_id(0)
    for j in range(i):
        out[i] += m[i, j] * x[i - j]
    for j in range(len(x) - 1, i, -2):
        out[i] += m[divmod(i * N + j, N)]
    j = i
    while j < len(x):
        out[i] += x[j]
        j += item.get_range(0)


def search(item, x, m, out):
    low, high = 0, len(x) - 1
    while low <= high:
        middle = low + (high - low) // 2
        low, high = (middle + 1, high) if x[middle] < item.get_id(0) else (low, middle - 1)
    out[item.get_id(0)] = low


def views(item, x, m, out):
    i = item.get_id(0)
    part, row = x[i // 4 * 4 : i // 4 * 4 + 4], m[i, 1:-1]
    for j in range(len(row)):
        out[i] += row[j] + part[j & 3]


@pytest.mark.parametrize("function", [edges, loops, search, views])
def test_ordinary_indices_are_settled_once_for_the_launch(launch, function):
    kernel, x, m = rt.kernel(function), np.arange(N), np.arange(N * N).reshape(N, N)
    expected = np.zeros(N, int)
    rt.kernel_api.call_kernel(function, rt.Range(N), x, m, expected)
    assert_array_equal(launch(kernel, N, x, m, np.zeros(N, int)), expected)
    compiled = kernel.compile_for(N, x, m, expected)
    assert compiled.neutral_module.fault_buffer_size == 0
    assert compiled.speed_report.bounds_checks == ()


def test_the_report_lists_the_checks_that_remain_for_those_arguments():
    x, where = np.zeros(N), np.zeros(N, int)
    report = rt.kernel(gather).compile_for(N, x, where, x).speed_report
    assert [line.source for line in report.bounds_checks] == ["out[i] = x[where[i]]"]
    assert "Bounds checks" in str(report)
    kernel = rt.kernel(copy_next)
    lines = (kernel.compile_for(n, x, x).speed_report.bounds_checks for n in (N - 1, N))
    assert list(map(len, lines)) == [0, 1]
