import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

# Two groups of each, with whole sub-groups, partial ones, and several rows.
SPACES = [rt.NdRange(128, 64), rt.NdRange(42, 21), rt.NdRange((6, 19), (3, 19)), rt.NdRange(2, 1)]
TEAMS = {
    "group": rt.device_func(lambda item: item.get_group()),
    "sub-group": rt.device_func(lambda item: item.get_sub_group()),
}


@rt.kernel
def describe_sub_group(item, out):
    sub = item.get_sub_group()
    row = out[item.get_global_linear_id()]
    row[0], row[1], row[2] = sub.get_local_id(), sub.get_local_range(), sub.get_group_id()
    row[3], row[4], row[5] = sub.get_group_range(), sub.get_max_local_range(), sub.leader


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_sub_groups_divide_a_group_in_order(anywhere, space):
    out = anywhere(describe_sub_group, space, np.zeros((space.global_range.size(), 6), int))
    for lane, size, number, count, limit, leads in (group.T for group in np.split(out, 2)):
        sizes = size[lane == 0]
        assert_array_equal(lane, np.concatenate([np.arange(n) for n in sizes]))
        assert_array_equal(number, np.repeat(np.arange(len(sizes)), sizes))
        assert (
            (count == len(sizes)).all() and (size <= limit).all() and (leads == (lane == 0)).all()
        )


def run_in_teams(anywhere, space, team_name, compute, x, columns):
    """The values and the results of each team. Its size is queried, as it depends on the device."""
    team_of, helper = TEAMS[team_name], rt.device_func(compute)

    @rt.kernel
    def k(item, x, leaders, out):
        i, team = item.get_global_linear_id(), team_of(item)
        leaders[i] = team.leader
        for column, value in enumerate(helper(team, x[i])):
            out[i, column] = value

    x = x[: space.global_range.size()]
    leaders = np.zeros(x.size, bool)
    out = anywhere(k, space, x, leaders, np.zeros((x.size, columns), x.dtype))
    starts = np.flatnonzero(leaders)[1:]
    return zip(np.split(x, starts), np.split(out, starts), strict=True)


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize(
    ("op", "ufunc", "dtype", "identity"),
    [
        (rt.plus, np.add, "f4", 0),
        (operator.add, np.add, "i1", 0),
        (np.add, np.add, "u8", 0),
        (rt.multiplies, np.multiply, "i8", 1),
        (rt.multiplies, np.multiply, "f8", 1),
        (rt.minimum, np.minimum, "i2", 32767),
        (min, np.minimum, "f8", np.inf),
        (rt.maximum, np.maximum, "u4", 0),
        (max, np.maximum, "f4", -np.inf),
        (rt.bit_and, np.bitwise_and, "u1", 255),
        (rt.bit_or, np.bitwise_or, "i4", 0),
        (rt.bit_xor, np.bitwise_xor, "?", False),
    ],
    ids=lambda value: value if isinstance(value, str) else getattr(value, "__name__", ""),
)
def test_reduce_and_scan(anywhere, team, op, ufunc, dtype, identity):
    def compute(group, value):
        return (
            rt.reduce_over_group(group, value, op),
            rt.inclusive_scan_over_group(group, value, op),
            rt.exclusive_scan_over_group(group, value, op=op),
        )

    choices = (
        [-2, -1, 1, 2] if ufunc is np.multiply else np.arange(-3, 100) if dtype != "?" else [0, 1]
    )
    x = np.random.default_rng(0).choice(choices, 128).astype(dtype)
    for values, out in run_in_teams(anywhere, SPACES[2], team, compute, x, 3):
        scan = ufunc.accumulate(values, dtype=dtype)
        assert (out[:, 0] == scan[-1]).all()
        assert_array_equal(out[:, 1], scan)
        assert_array_equal(out[:, 2], np.insert(scan[:-1], 0, identity))


@pytest.mark.parametrize("team", TEAMS)
@pytest.mark.parametrize("space", SPACES, ids=repr)
@pytest.mark.slow
def test_broadcasts_votes_and_shuffles(anywhere, team, space):
    def compute(group, value):
        return (
            rt.group_broadcast(group, value),
            rt.group_broadcast(group, value, group.get_local_linear_range() - 1),
            np.int64(rt.any_of_group(group, value > 15)),
            np.int64(rt.all_of_group(group, value)),
            np.int64(rt.none_of_group(group, value == 3)),
            rt.select_from_group(group, value, value - 2),
            rt.shift_group_left(group, value),
            rt.shift_group_right(group, value, 3),
            rt.permute_group_by_xor(group, value, 5),
            rt.reduce_over_group(group, value),
        )

    x = np.random.default_rng(1).integers(0, 17, 128)
    for values, out in run_in_teams(anywhere, space, team, compute, x, 10):
        me = np.arange(len(values))
        sources = [
            np.where((s >= 0) & (s < len(me)), s, me) for s in (values - 2, me + 1, me - 3, me ^ 5)
        ]
        expected = [values[0], values[-1], (values > 15).any(), values.all(), 3 not in values]
        expected += [*(values[source] for source in sources), values.sum()]
        assert_array_equal(out.T, np.broadcast_arrays(*expected))


@pytest.mark.parametrize("team", TEAMS)
def test_plus_counts_booleans(anywhere, team):
    def compute(group, value):
        return rt.reduce_over_group(group, value > 5), rt.exclusive_scan_over_group(
            group, value > 5
        )

    x = np.random.default_rng(2).integers(0, 10, 128)
    for values, out in run_in_teams(anywhere, SPACES[0], team, compute, x, 2):
        counts = np.cumsum(values > 5)
        assert_array_equal(out.T, np.broadcast_arrays(counts[-1], counts - (values > 5)))


@pytest.mark.parametrize("team", TEAMS)
def test_a_broadcast_from_nobody(anywhere, team):
    with pytest.raises(IndexError, match="no such work-item"):
        run_in_teams(
            anywhere, SPACES[0], team, lambda g, x: (rt.group_broadcast(g, x, 64),), np.ones(128), 1
        )


def test_a_loop_until_the_group_agrees(anywhere):
    @rt.kernel
    def k(item, x):
        value, rounds = x[item.get_global_id(0)], 0
        while rt.any_of_group(item.get_group(), value > 0):
            value, rounds = value // 2, rounds + 1
        x[item.get_global_id(0)] = rounds

    assert_array_equal(anywhere(k, rt.NdRange(60, 20), np.arange(60)), np.repeat([5, 6, 6], 20))


def test_only_some_sub_groups_take_part(anywhere):
    @rt.kernel
    def k(item, local, out):
        sub, me = item.get_sub_group(), item.get_local_id(0)
        if sub.get_group_id() % 2 == 0:
            local[me] = me
            rt.group_barrier(sub)
            last = local[me - sub.get_local_id() + sub.get_local_range() - 1]
            out[me] = 1 + (rt.reduce_over_group(sub, me, max) == last)

    out = anywhere(k, rt.NdRange(256, 256), rt.LocalAccessor(256, int), np.zeros(256, int))
    assert out[0] == 2 and sorted(out) == [0] * 128 + [2] * 128


def test_an_accumulator_stays_float32(device):
    @rt.kernel
    def k(item, x):
        total = 0.0
        for value in x:
            total += value
        x[0] = rt.reduce_over_group(item.get_group(), total)

    compiled = k.compile_for(rt.NdRange(4, 4), rt.ones(4, "f4", device=device))
    assert "double" not in compiled.stages["optimised_llvm"]


@pytest.mark.parametrize(
    ("collective", "words"),
    [
        (lambda g, x: rt.reduce_over_group(g, x, operator.sub), "must be plus, multiplies"),
        (lambda g, x: rt.reduce_over_group(g, x, rt.bit_or), "needs integers"),
        (lambda g, x: rt.group_broadcast(g, x, (0, 1)), "one integer, its linear id"),
        (lambda g, x: rt.group_barrier(g, rt.MemoryOrder.ACQ_REL), "expected a MemoryScope"),
        (lambda g, x: rt.group_broadcast(g, x * 1j), "a boolean, an integer or a float"),
    ],
)
def test_mistakes(collective, words):
    helper = rt.device_func(collective)
    with pytest.raises(rt.CompileError, match=words):
        rt.kernel(lambda item, x: print(helper(item.get_group(), x[0])))[1, 1](np.ones(1))
