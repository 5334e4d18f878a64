"""A launch that is sure to race is refused, and one that only looks like it is not."""

import numba
import numpy as np
import pytest
from numba import prange
from numpy.testing import assert_array_equal

import numba_rt as rt

GROUPS = rt.NdRange((128,), (64,))


def running_sum(item, x):
    i = item.get_id(0)
    if i > 0:
        x[i] += x[i - 1]  # writes, reads


def far_shift(item, x):
    i = item.get_id(0)
    if i >= 17:
        behind = x[i - 17]  # reads
        x[i] = behind / x[i]  # writes


def normalised(item, x):
    first = x[0]  # reads
    x[item.get_id(0)] /= first  # writes


def moving_average(item, x):
    x[0] = 0.5 * x[0] + item.get_id(0)  # writes, reads


def reset_and_summed(item, x):
    if item.get_id(0) == 0:
        x[0] = 0  # writes
    x[0] += 1  # writes


def summed_and_doubled(item, x):
    x[0] += 1  # writes
    x[0] *= 2  # writes


def maximum_used_at_once(item, x):
    i = item.get_id(0)
    x[0] = max(x[0], x[i + 1])  # writes
    x[i + 1] /= x[0]  # reads


def counted_out(item, x):
    place = x[0]  # reads
    x[0] += 1  # writes
    x[int(place) + 1] = 1


def last_wins(item, x):
    x[3] = item.get_id(0)  # writes


def smoothed_in_place(item, x):
    i, j = item.get_id(0), item.get_id(1)
    grid = x.reshape(16, 16)
    if 0 < i < 15 and 0 < j < 15:
        above = grid[i - 1, j]  # reads
        grid[i, j] = (above + grid[i, j]) / 2  # writes


def reversed_tile(item, tile, x):
    own = item.get_local_id(0)
    tile[own] = x[item.get_global_id(0)]  # writes
    x[item.get_global_id(0)] = tile[63 - own]  # reads


def tree_sum(item, tile, x):
    own = item.get_local_id(0)
    tile[own] = x[item.get_global_id(0)]
    rt.group_barrier(item.get_group())
    step = 32
    while step:
        if own < step:
            other = tile[own + step]  # reads
            tile[own] += other  # writes
        step //= 2
    if own == 0:
        x[item.get_global_id(0)] = tile[0]


def tile_refilled_too_soon(item, tile, x):
    own, total = item.get_local_id(0), 0.0
    for start in range(0, 128, 64):
        tile[own] = x[start + own]  # writes
        rt.group_barrier(item.get_group())
        for k in range(8):
            total += tile[k]  # reads
    x[128 + item.get_global_id(0)] = total


def barrier_between_groups(item, tile, x):
    i = item.get_global_id(0)
    x[i] = tile.size + i  # writes
    rt.group_barrier(item.get_group())
    x[128 + i] = x[127 - i]  # reads


def lines_of(function, words):
    start, lines = function.__code__.co_firstlineno, open(__file__).read().splitlines()  # noqa: SIM115
    end = next(n for n in range(start, len(lines)) if not lines[n])
    marked = [(n + 1, lines[n].partition("#")[2]) for n in range(start, end)]
    return {number for number, comment in marked if any(word in comment for word in words)}


@pytest.mark.parametrize(
    ("function", "space", "advice"),
    [
        (running_sum, 200, "another array"),
        (reversed_tile, GROUPS, "group_barrier"),
        (far_shift, 200, "another array"),
        (normalised, 200, "another array"),
        (moving_average, 2, "one update that commutes"),
        (reset_and_summed, 200, "a launch of its own"),
        (summed_and_doubled, 200, "a launch of its own"),
        (maximum_used_at_once, 200, "later launch"),
        (counted_out, 200, "fetch_add"),
        (last_wins, 200, "Let one work-item write it"),
        (smoothed_in_place, (16, 16), "another array"),
        (tree_sum, GROUPS, "group_barrier"),
        (tile_refilled_too_soon, GROUPS, "group_barrier"),
        (barrier_between_groups, GROUPS, "later launch"),
    ],
)
def test_a_certain_race_is_refused_with_both_lines(function, space, advice):
    kernel, x = rt.kernel(function), np.ones(256)
    tile = [rt.LocalAccessor(64, "f8")] * (space is GROUPS)
    for _ in range(2):
        with pytest.raises(rt.CompileError, match=advice) as caught:
            rt.call_kernel(kernel, space, *tile, x)
    assert (x == 1).all()
    lines = lines_of(function, ["writes", "reads"])
    assert lines
    assert all(f"line {line}, in {function.__name__}" in str(caught.value) for line in lines)


def test_the_message_names_the_element_and_the_work_items(launch):
    text = r"work-item 1 updates x\[1\] on line \d+ while work-item 2 reads it on line \d+"
    with pytest.raises(rt.CompileError, match=text):
        launch(rt.kernel(running_sum), 9, np.ones(9))


def test_the_launch_decides():
    @rt.kernel
    def fold(item, x, distance):
        x[item.get_id(0)] += x[item.get_id(0) + distance]

    x = np.ones(16)
    rt.call_kernel(fold, 1, x, 1)
    with pytest.raises(rt.CompileError, match="a race"):
        rt.call_kernel(fold, 8, x, 3)
    rt.call_kernel(fold, 8, x, 8)
    assert x.tolist() == [3] + [2] * 7 + [1] * 8


def test_every_way_to_launch_refuses_it():
    kernel, x = rt.kernel(running_sum), rt.to_device(np.ones(9), device="host")

    @rt.dpjit
    def loop(x):
        for i in prange(1, x.size):
            x[i] += x[i - 1]

    def captured():
        with rt.capture() as executable:
            rt.call_kernel(kernel, rt.Range(9), x)
        executable()

    from_disk = rt.kernel(running_sum)
    compiled = numba.njit(lambda x: rt.call_kernel(kernel, rt.Range(9), x))
    for run in (captured, lambda: compiled(x), lambda: loop(x), lambda: from_disk[9](x)):
        with pytest.raises(rt.CompileError, match=r"a race(.*\n)*.*x\[i\] \+= x\[i - 1\]"):
            run()
    assert (x.to_numpy() == 1).all()


def test_a_value_that_nothing_can_see_is_no_concern():
    @rt.kernel
    def k(item, unread, x):
        unread[item.get_local_id(0)] = x[0]
        x[item.get_global_id(0)] = 2

    rt.call_kernel(k, GROUPS, rt.LocalAccessor(64, "f8"), x := np.ones(128))
    assert (x == 2).all()


def test_the_checker_speaks_first_while_it_is_on():
    kernel = rt.kernel(running_sum)
    with pytest.raises(rt.RaceError), rt.check_races():
        rt.call_kernel(kernel, 9, np.ones(9))
    with pytest.raises(rt.CompileError, match="a race"):
        rt.call_kernel(kernel, 9, np.ones(9))


def test_the_option_lets_it_run():
    rt.call_kernel(rt.kernel(last_wins, assume_no_races=True), 2, x := np.full(4, 7.0))
    assert x[3] in (0, 1)


def shortest_paths(item, d):
    i, j = item.get_id(0), item.get_id(1)
    d[i, j] = min(d[i, j], d[i, 1] + d[1, j])


def eliminated_by_a_mask(item, d):
    i, j = item.get_id(0), item.get_id(1)
    d[i, j] -= (0.0 if i == 1 else 0.5) * d[1, j]


def first_row_everywhere(item, d):
    d[item.get_id(0), item.get_id(1)] = d[0, item.get_id(1)]


def one_value_from_all(item, d):
    d[0, 0] = 5
    if item.get_linear_id():
        d[item.get_id(0), item.get_id(1)] = d[0, 0] + 1


def red_cells_only(item, d):
    i, j = item.get_id(0), item.get_id(1)
    left = d[i, j - 1]
    if (i + j) % 2:
        d[i, j] = left + 1


def mirrored(item, d):
    i, j = item.get_id(0), item.get_id(1)
    if i < j:
        d[i, j], d[j, i] = d[j, i], d[i, j]


def chosen_by_data(item, d):
    if d[item.get_id(0), item.get_id(1)] < 0:
        d[0, 0] = d[0, 0] * 2 + 1


@pytest.mark.parametrize(
    "function",
    [
        shortest_paths,
        red_cells_only,
        eliminated_by_a_mask,
        first_row_everywhere,
        one_value_from_all,
        mirrored,
        chosen_by_data,
    ],
)
def test_a_correct_kernel_runs(function):
    d = np.random.default_rng(0).integers(1, 99, (8, 8)) * (1.0 - np.eye(8))
    rt.kernel_api.call_kernel(function, rt.Range(8, 8), expected := d.copy())
    rt.call_kernel(rt.kernel(function), rt.Range(8, 8), d)
    assert_array_equal(d, expected)


def test_a_transitive_closure_in_place():
    @rt.kernel
    def through(item, reach, k):
        i, j = item.get_id(0), item.get_id(1)
        reach[i, j] |= reach[i, k] & reach[k, j]

    reach = np.eye(8, k=1, dtype=bool)
    for k in range(8):
        rt.call_kernel(through, rt.Range(8, 8), reach, k)
    assert_array_equal(reach, np.triu(np.ones((8, 8), bool), 1))


def test_work_items_set_and_clear_bits_of_their_own():
    @rt.kernel
    def k(item, words):
        i = item.get_id(0)
        if i % 3:
            words[i // 8] |= 1 << i % 8
        else:
            words[i // 8] &= ~(1 << i % 8)

    k[64](words := np.full(8, 0x55))
    assert_array_equal(words, np.packbits(np.arange(64) % 3, bitorder="little"))


def test_a_lock_that_orders_nothing_is_told_how_to():
    @rt.kernel
    def k(item, lock, x):
        while rt.AtomicRef(lock, 0).exchange(1):
            pass
        x[0] = 0.5 * x[0] + 1
        rt.AtomicRef(lock, 0).store(0)

    with pytest.raises(rt.CompileError, match=r"a race.*MemoryOrder\.RELEASE"):
        k[4](np.zeros(1, np.int32), np.zeros(1))
