"""Large captured arrays, which reach a kernel as memory."""

import json

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from test_bundles import rewrite
from test_rtcontext import launch_by_hand

import numba_rt as rt

SQUARES = np.arange(1 << 20, dtype=float) ** 2
BYTES = (np.arange(100_001) % 251).astype("u1")
PLACES = np.array([0, 1, 77_777, -1])


@rt.device_func
def square(i):
    return SQUARES[i]


@rt.kernel
def look_up(item, places, out):
    i = item.get_id(0)
    if i > 99:
        raise ValueError("too many")
    out[i] = square(places[i]) + BYTES[places[i]] + SQUARES[2]


EXPECTED = SQUARES[PLACES] + BYTES[PLACES] + 4


@pytest.fixture
def arrays(device):
    return rt.to_device(PLACES, device=device), rt.zeros(4, device=device)


@pytest.mark.parametrize(
    "run",
    [
        lambda places, out: look_up[4](places, out),
        lambda places, out: rt.call_kernel_async(look_up, 4, [], places, out),
        numba.njit(lambda places, out: look_up[4](places, out), nogil=True),
        lambda *arrays: rt.kernel(look_up.py_func, cache=False).bind(4, *arrays).run(),
        lambda *arrays: (
            rt.compile_batch([(look_up, 0, *arrays), (look_up, 4, *arrays)]).link()[1].run()
        ),
    ],
    ids=["python", "async", "njit", "bind", "batch"],
)
def test_every_way_to_launch(arrays, run):
    run(*arrays)
    assert_array_equal(arrays[1].to_numpy(), EXPECTED)


def test_the_code_holds_only_small_tables(arrays):
    small = np.arange(8000.0) + 0.5

    @rt.kernel
    def mixed(item, places, out):
        out[0] = small[places[3]] + len(SQUARES)

    assert len(look_up.compile_for(4, *arrays).binary) < 20_000
    neutral = mixed.compile_for(1, *arrays).stages["neutral_llvm"]
    assert "constant [64000 x i8]" in neutral and "implicit.table" not in neutral
    assert "implicit.table" in look_up.compile_for(4, *arrays).stages["neutral_llvm"]
    mixed[1](*arrays)
    assert float(arrays[1][0]) == small[-1] + len(SQUARES)
    with pytest.raises(ValueError, match="too many"):
        look_up[101](*(rt.zeros(101, a.dtype, queue=a.queue) for a in arrays))


GRID = np.arange(60_000).reshape(200, 300)
RECORDS = np.array([(i, -i) for i in range(9000)], [("small", "i2"), ("wide", "f8")])


def test_layouts_records_and_groups(launch):
    tables = GRID, np.asfortranarray(GRID), GRID[::-1, ::2], GRID.astype("c8")

    @rt.kernel
    def k(item, tile, out):
        group, i = item.get_group(), item.get_global_id(0)
        rt.group_copy(group, tile, tables[0][7, :4]).wait()
        out[i, 0] = rt.reduce_over_group(group, tile[i])
        out[i, 1], out[i, 2] = tables[1][i, 5], tables[2][i, -1]
        out[i, 3], out[i, 4] = tables[3].T[9, i].real, RECORDS[8000 + i].wide

    out = launch(k, rt.NdRange(4, 4), rt.LocalAccessor(4, int), np.zeros((4, 5)))
    columns = [GRID[7, :4].sum()] * 4, GRID[:4, 5], tables[2][:4, -1], GRID[:4, 9]
    assert_array_equal(out.T, [*columns, RECORDS["wide"][8000:8004]])


def test_in_a_prange_loop(like_numpy):
    @rt.dpjit
    def f(places, out):
        total = 0.0
        for i in rt.prange(places.size):
            out[i] = SQUARES[places[i]]
            total += BYTES[i]
        return total

    like_numpy(f, PLACES, np.zeros(4))


def test_kernels_that_differ_only_in_their_tables(device):
    def reader(table):
        return rt.kernel(lambda item, out: out.fill(table[item.get_id(0) + 9]))

    out, queues = rt.zeros(1, device=device), device.virtual_devices(2)
    kernels = [reader(np.full(10_000, value)) for value in (1.0, 2.0)]
    with rt.capture() as step:  # whose recording the table's upload stays out of
        kernels[0][1](out)
    step.run()
    assert float(out[0]) == 1 and list(step.arrays) == ["out"]
    for queue in queues:
        kernels[1][1](out := rt.zeros(1, queue=queue))
        queue.close()
        assert float(out[0]) == 2


def test_in_a_context_of_the_users(sycl):
    import dpctl

    native = rt.Queue(sycl).sycl_queue.sycl_device
    queue = dpctl.SyclQueue(dpctl.SyclContext(native), native)
    look_up[4](rt.to_device(PLACES, queue=queue), out := rt.zeros(4, queue=queue))
    assert_array_equal(out.to_numpy(), EXPECTED)


def test_a_binary_that_is_built_by_hand(device):
    @rt.kernel
    def total(item, x, out):
        out[0] = SQUARES[int(x[0])]

    x = rt.zeros(1, "f4", device=device)
    assert launch_by_hand(device, total.compile_for(1, x, x))[0] == 9
    with pytest.raises(rt.LaunchError, match="takes 4 arguments, but got 3"):
        launch_by_hand(device, total.compile_for(1, x, x), missing=1)


def test_a_bundle_has_the_table_in_a_file(arrays, tmp_path):
    look_up.bind(4, *arrays).save(tmp_path)
    assert (tmp_path / "manifest.json").stat().st_size < 20_000
    again = rt.Executable.load(tmp_path, device="host")
    assert again.replay().ok
    assert_array_equal(again.arrays["out"].to_numpy(), EXPECTED)
    name = json.loads((tmp_path / "manifest.json").read_text())["kernels"][0]["table"]
    (tmp_path / name).write_bytes(b"too short")
    rewrite(tmp_path, lambda data: None)
    with pytest.raises(rt.BundleError, match="the table is not that of"):
        rt.Executable.load(tmp_path)


@pytest.mark.slow
def test_later_processes_find_it_in_caches_and_bundles(device, python, tmp_path):
    source = f"""
        import os, sys
        import numpy as np, numba_rt as rt

        TABLE = np.arange(20_000.0) * int(os.environ["SCALE"])

        @rt.kernel
        def k(item, x):
            x[0] = TABLE[-1]

        @rt.dpjit(cache=True)
        def f(x):
            for i in rt.prange(x.size):
                x[i] = CONSTANT[i + 5]

        CONSTANT, x = np.arange(30_000.0), rt.zeros(1, device="{device}")
        if os.path.exists(folder := {str(tmp_path / "bundle")!r}):
            assert rt.Executable.load(folder).replay().ok
        k[1](x)
        print(float(x[0]), len(k._specialiser.function.overloads), end=" ")
        k.bind(1, x).save(folder)
        f(x)
        print(float(x[0]), len(f.stats.cache_hits))
    """
    cache = str(tmp_path / "cache")  # the shared one may have it from another device
    outputs = [python(source, SCALE=s, NUMBA_RT_CACHE_DIR=cache).stdout for s in "112"]
    assert outputs == ["19999.0 1 5.0 0\n", "19999.0 0 5.0 1\n", "39998.0 1 5.0 1\n"]
