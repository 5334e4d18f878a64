"""`group_copy`: tiles between global and local memory."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import workarounds
from numba_rt.ir import builtins
from numba_rt.ir.analysis.cfg import ControlFlow
from numba_rt.ir.reading import as_model

simulate = rt.kernel_api.call_kernel


def random_array(rng, shape, dtype):
    """Any bits at all, so signalling NaNs too."""
    size = np.prod(shape, dtype=int) * np.dtype(dtype).itemsize
    return rng.integers(0, 2 if dtype == "?" else 256, size, np.uint8).view(dtype).reshape(shape)


def random_cut(rng, shape, extents):
    """For each axis the start, step and extent of a view."""
    cut = []
    for size, extent in zip(shape, extents, strict=True):
        steps = [step for step in (1, 1, 1, 2, 3, -1, -2) if (extent - 1) * abs(step) < size]
        step = rng.choice(steps)
        reach = max(extent - 1, 0) * abs(step)
        cut.append((rng.integers(size - reach) + reach * (step < 0), step, extent))
    return cut


@rt.device_func
def axis(cut):
    start, step, extent = cut[0], cut[1], cut[2]
    stop = start + step * extent
    return slice(start, stop if stop >= 0 else -(2**40), step)


VIEWS = {
    0: lambda a, cut: a[cut[0, 0] : cut[0, 0] + 1].reshape(()),
    1: lambda a, cut: a[axis(cut[0])],
    2: lambda a, cut: a[axis(cut[0]), axis(cut[1])],
    3: lambda a, cut: a[axis(cut[0]), axis(cut[1]), axis(cut[2])],
    5: lambda a, cut: a[axis(cut[0]), axis(cut[1]), axis(cut[2]), axis(cut[3]), axis(cut[4])],
}


def check_random_tiles(run, rank, dtype, shape, groups):
    """Each group takes its own tile through local memory, and shows all of that memory."""
    view, rng, count = rt.device_func(VIEWS[rank]), np.random.default_rng(rank), 12

    @rt.kernel
    def k(item, tile, cuts, source, target, local):
        group = item.get_group()
        n, last = group.get_group_linear_id(), group.get_local_linear_range() - 1
        if item.get_local_linear_id() == last:
            for i in range(tile.size):
                tile.flat[i] = local[n].flat[i]
        rt.group_copy(group, view(tile, cuts[n, 1]), view(source, cuts[n, 0])).wait()
        if item.get_local_linear_id() == last:
            for i in range(tile.size):
                local[n].flat[i] = tile.flat[i]
        rt.group_copy(group, view(target[n], cuts[n, 2]), view(tile, cuts[n, 1])).wait()

    for group in groups:
        extents = rng.integers(1, np.add(shape, 1) if rank else 2, (count, len(shape)))
        extents[0, rng.integers(len(shape))] = 0 if rank else 1
        cuts = np.array([[random_cut(rng, shape, own) for _ in range(3)] for own in extents])
        source = random_array(rng, shape, dtype)
        target, local = random_array(rng, (2, count, *shape), dtype)
        expected_target, expected_local = target.copy(), local.copy()
        for n, (from_, within, to) in enumerate(cuts):
            view(expected_local[n], within)[...] = view(source, from_)
            view(expected_target[n], to)[...] = view(source, from_)
        space = rt.NdRange((count * group[0], *group[1:]), group)
        run(k, space, rt.LocalAccessor(shape, dtype), cuts, source, target, local)
        assert_array_equal(local.view("u1"), expected_local.view("u1"))
        assert_array_equal(target.view("u1"), expected_target.view("u1"))


@pytest.mark.parametrize(
    ("rank", "dtype", "shape", "groups"),
    [
        (0, "c16", (5,), [(1,), (20,)]),
        (1, "?", (150,), [(1,), (7,), (32,)]),
        (1, "c8", (70,), [(2, 2, 5)]),
        (2, "f4", (7, 40), [(2, 16), (5, 3), (18, 1)]),
        (3, "i2", (4, 5, 20), [(19,)]),
        (5, "f8", (3, 2, 3, 4, 5), [(4,)]),
    ],
    ids=str,
)
@pytest.mark.slow
def test_random_tiles_match_numpy(anywhere, rank, dtype, shape, groups):
    check_random_tiles(anywhere, rank, dtype, shape, groups)


@pytest.mark.parametrize("device", ["opencl:cpu"], indirect=True)
def test_the_loop_for_gpus(launch):
    with workarounds.without("group_copies"):
        check_random_tiles(launch, 2, "f4", (7, 90), [(3, 16), (5, 3)])


CAPTURED = np.arange(100, 130, dtype="i4").reshape(5, 6)


def test_contiguous_transposed_and_captured_arrays(anywhere):
    @rt.kernel
    def k(item, tile, x, out, flipped):
        group = item.get_group()
        rt.group_copy(group, tile, x).wait()
        rt.group_copy(group, flipped, tile.T).wait()
        rt.group_copy(group, tile[1:], CAPTURED[:2, 1:5]).wait()
        rt.group_copy(group, out.T, tile.T).wait()

    x = np.arange(12, dtype="i4").reshape(3, 4)
    out, flipped = np.zeros((3, 4), "i4"), np.zeros((4, 3), "i4")
    anywhere(k, rt.NdRange(5, 5), rt.LocalAccessor((3, 4), "i4"), x, out, flipped)
    assert_array_equal(flipped, x.T)
    assert_array_equal(out, np.vstack([x[:1], CAPTURED[:2, 1:5]]))


@rt.kernel
def through(item, tile, src, dst):
    rt.group_copy(item.get_group(), tile, src).wait()
    rt.group_copy(item.get_group(), dst, tile).wait()


@pytest.mark.parametrize("run", [rt.call_kernel, simulate])
def test_unaligned_and_broadcast_arrays(run):
    records = np.zeros((3, 9), [("tag", "u1"), ("value", "f8")])
    records["tag"] = 7
    rows = np.broadcast_to(np.arange(9.0), (3, 9))
    run(through, rt.NdRange(4, 4), rt.LocalAccessor((3, 9), "f8"), rows, records["value"])
    assert_array_equal(records["value"], rows)
    assert (records["tag"] == 7).all()


TILE = 4


@rt.device_func
def fetch(group, tiles, a, b, step):
    i, j, k = group.get_group_id(0) * TILE, group.get_group_id(1) * TILE, step * TILE
    a_tile, b_tile = tiles[step % 2]
    return (
        rt.group_copy(group, a_tile, a[i : i + TILE, k : k + TILE]),
        rt.group_copy(group, b_tile, b[k : k + TILE, j : j + TILE]),
    )


@rt.device_func
def wait_for(handles):
    for handle in handles:
        handle.wait()


@rt.kernel
def double_buffered_product(item, tiles, a, b, c):
    group, steps, total = item.get_group(), a.shape[1] // TILE, 0.0
    handles = fetch(group, tiles, a, b, 0)
    for step in range(steps):
        wait_for(handles)
        if step + 1 < steps:
            handles = fetch(group, tiles, a, b, step + 1)
        a_tile, b_tile = tiles[step % 2]
        for k in range(TILE):
            total += a_tile[item.get_local_id(0), k] * b_tile[k, item.get_local_id(1)]
    c[item.get_global_id(0), item.get_global_id(1)] = total


def product_arguments():
    rng, tile = np.random.default_rng(0), rt.LocalAccessor((TILE, TILE), "f8")
    space, tiles = rt.NdRange((8, 12), (TILE, TILE)), ((tile, tile), (tile, tile))
    return space, tiles, rng.random((8, 20)), rng.random((20, 12)), np.zeros((8, 12))


def test_handles_pass_through_loops_helpers_and_tuples(anywhere):
    space, tiles, a, b, c = product_arguments()
    assert_allclose(anywhere(double_buffered_product, space, tiles, a, b, c), a @ b)


def test_views_made_from_group_ids_need_no_checks_at_run_time():
    stages = double_buffered_product.compile_for(*product_arguments()).stages
    assert builtins.SCRATCH not in stages["optimised_llvm"]


def test_a_handle_may_start_as_none_and_be_waited_for_twice(anywhere):
    @rt.kernel
    def k(item, tile, out):
        handle = None
        for row in range(len(out)):
            if handle is not None:
                handle.wait()
            tile[item.get_local_id(0)] = 100 * row + item.get_local_id(0)
            handle = rt.group_copy(group=item.get_group(), src=tile[::-1], dst=out[row])
        handle.wait()
        handle.wait()

    out = anywhere(k, rt.NdRange(40, 40), rt.LocalAccessor(40, int), np.zeros((3, 40), int))
    assert_array_equal(out, np.add.outer([0, 100, 200], np.arange(40)[::-1]))


def test_the_ir_shows_a_loop_nest_around_a_builtin_of_rank_one():
    x = np.zeros((4, 4, 4), "f4")[:2, :2, :2]
    tile = rt.LocalAccessor(x.shape, x.dtype)
    text = through.compile_for(rt.NdRange(4, 4), tile, x, x).stages["neutral_llvm"]
    kernel = as_model(text, "").kernel
    loops = ControlFlow(kernel).loops.values()
    depths = [
        sum(label in loop.body for loop in loops)
        for label, block in kernel.blocks.items()
        if any(call.calls("numba_rt.copy.row.") for call in block.instructions)
    ]
    assert depths == [2, 2]


def test_different_shapes_raise_before_anything_is_written(anywhere):
    src, dst = np.ones((2, 3)), np.zeros((3, 2))
    with pytest.raises(ValueError, match=r"different shapes[\s\S]*in kernel through"):
        anywhere(through, rt.NdRange(8, 4), rt.LocalAccessor((2, 3), "f8"), src, dst)
    assert not dst.any()


def test_the_work_items_must_pass_the_same_views(anywhere):
    @rt.kernel
    def k(item, tile, starts, stops, x, out):
        i = item.get_global_id(0)
        part = x[starts[i] : stops[i]]
        rt.group_copy(item.get_group(), tile[: len(part)], part).wait()
        out[i] = tile[item.get_local_id(0)]

    def run(starts, stops):
        tile = rt.LocalAccessor(20, "f8")
        return anywhere(k, rt.NdRange(40, 20), tile, starts, stops, x, np.zeros(40))

    x, starts, odd_one = np.arange(50.0), np.repeat([7, 25], 20), np.arange(40) == 37
    assert_array_equal(run(starts, starts + 20), np.r_[7:27, 25:45])
    for wrong in (starts + odd_one, starts + odd_one + 20), (starts, starts + 20 - odd_one):
        with pytest.raises(ValueError, match="pass different views"):
            run(*wrong)


def only_some_copy(item, tile, x):
    if item.get_local_id(0) < 20:
        rt.group_copy(item.get_group(), tile, x)


def only_some_wait(item, tile, x):
    handle = rt.group_copy(item.get_group(), tile, x)
    if item.get_local_id(0):
        handle.wait()


@pytest.mark.parametrize(("function", "offset"), [(only_some_copy, 2), (only_some_wait, 3)])
def test_a_copy_or_wait_that_only_some_reach_is_reported(anywhere, function, offset):
    line = function.__code__.co_firstlineno + offset
    with pytest.raises(rt.BarrierError, match=rf'test_group_copies\.py(:|", line ){line}\b'):
        anywhere(rt.kernel(function), rt.NdRange(64, 32), rt.LocalAccessor(4, "f8"), np.zeros(4))


FROZEN = np.broadcast_to(0.0, (2, 2))
BOTH_MEMORIES = "one of dst and src must be in local memory, and the other in global"
MISTAKES = [
    (lambda i, tile, x: rt.group_copy(i.get_group(), tile, x.view(np.int64)), "src holds int64"),
    (lambda i, tile, x: rt.group_copy(i.get_group(), tile, x[0]), "dst is 2-D, but src is 1-D"),
    (lambda i, tile, x: rt.group_copy(i.get_group(), tile[0], x[0, 0]), "must be arrays"),
    (lambda i, tile, x: rt.group_copy(i.get_group(), FROZEN, tile), "dst is read-only"),
    (lambda i, tile, x: rt.group_copy(i.get_sub_group(), tile, x), r"item\.get_group\(\)"),
    (lambda i, tile, x: rt.group_copy(i.get_group(), x[0], x[1]), BOTH_MEMORIES),
    (lambda i, tile, x: rt.group_copy(i.get_group(), tile[0], tile[1]), BOTH_MEMORIES),
    (
        lambda i, tile, x: rt.group_copy(i.get_group(), rt.PrivateArray(2, x.dtype), x[0]),
        BOTH_MEMORIES,
    ),
    (lambda i, tile, x: rt.group_copy(i.get_group(), tile, x if x[0, 0] else tile), BOTH_MEMORIES),
]


@pytest.mark.parametrize(("mistake", "message"), MISTAKES)
def test_mistakes_are_compile_errors_at_their_line(mistake, message):
    helper = rt.device_func(mistake)

    @rt.kernel
    def k(item, tile, x):
        helper(item, tile, x).wait()

    arguments = rt.NdRange(2, 2), rt.LocalAccessor((2, 2), "f8"), np.zeros((2, 2))
    with pytest.raises(rt.CompileError, match=message) as caught:
        rt.call_kernel(k, *arguments)
    assert f"line {mistake.__code__.co_firstlineno}," in str(caught.value)
    with pytest.raises(TypeError, match=message):
        simulate(k, *arguments)


def test_the_simulator_shows_a_tile_as_unset_until_its_wait():
    def k(item, tile, x, out):
        me = item.get_local_id(0)
        tile[me] = 5
        handle = rt.group_copy(item.get_group(), tile[:3], x)
        out[0, me] = tile[me]
        handle.wait()
        out[1, me] = tile[me]

    out = np.zeros((2, 4))
    simulate(k, rt.NdRange(4, 4), rt.LocalAccessor(4, "f8"), np.arange(3.0), out)
    assert_array_equal(out, [[np.nan, np.nan, np.nan, 5], [0, 1, 2, 5]])


def never_waits(item, tile, x):
    rt.group_copy(item.get_group(), tile, x)


def writes_dst(item, tile, x):
    handle = rt.group_copy(item.get_group(), tile, x)
    tile[0] = 1
    handle.wait()


def writes_src(item, tile, x):
    handle = rt.group_copy(item.get_group(), tile, x)
    x[0] = 1
    handle.wait()


def waits_for_either(item, tile, x):
    handles = [rt.group_copy(item.get_group(), tile[i : i + 1], x[:1]) for i in range(2)]
    handles[item.get_local_id(0)].wait()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (never_waits, "group_copy at {} is never waited for"),
        (writes_dst, "dst of the group_copy at {} was written"),
        (writes_src, "src of the group_copy at {} was written"),
        (waits_for_either, "wait for different copies"),
    ],
)
def test_the_simulator_reports_a_misused_copy(function, message):
    place = re.escape(f"{__file__}:{function.__code__.co_firstlineno + 1}")
    with pytest.raises(RuntimeError, match=message.format(place)):
        simulate(function, rt.NdRange(2, 2), rt.LocalAccessor(2, "f8"), np.zeros(2))
