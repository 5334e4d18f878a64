"""Local memory that a kernel declares itself."""

import numba
import numpy as np
import pytest

import numba_rt as rt


@rt.device_func
def reversed_in_group(item, value):
    tile = rt.LocalArray((2, 2), np.int64)
    me = item.get_local_id(0)
    tile[me // 2, me % 2] = value
    rt.group_barrier(item.get_group())
    return tile


@rt.kernel
def mirror(item, passed, x):
    i, other = item.get_global_id(0), 3 - item.get_local_id(0)
    own = rt.LocalArray(4, x.dtype)
    own[3 - other], passed[3 - other] = x[i], 1000 * x[i]
    tens, hundreds = reversed_in_group(item, 10 * x[i]), reversed_in_group(item, 100 * x[i])
    x[i] = own[other] + tens.flat[other] + hundreds.flat[other] + passed[other]


SPACE, PASSED = rt.NdRange(8, 4), rt.LocalAccessor(4, np.int32)
MIRRORED = 1111 * np.array([3, 2, 1, 0, 7, 6, 5, 4])


def test_each_call_has_an_array_of_its_own(anywhere):
    np.testing.assert_array_equal(anywhere(mirror, SPACE, PASSED, np.arange(8)), MIRRORED)


@numba.njit
def launch_compiled(x):
    rt.call_kernel(mirror, SPACE, PASSED, x)


def test_every_way_to_launch_passes_them(device, tmp_path):
    x = rt.to_device(np.arange(8), device=device)
    with rt.capture(x.queue) as captured:
        mirror[SPACE](PASSED, x)
    bound = mirror.bind(SPACE, PASSED, x)
    for run in lambda: launch_compiled(x), captured.run, bound.run:
        x[:] = np.arange(8)
        run()
        np.testing.assert_array_equal(x.to_numpy(), MIRRORED)
    bound.save(tmp_path / "bundle")
    x[:] = np.arange(8)
    rt.Executable.load(tmp_path / "bundle", device=device).run(x=x)
    np.testing.assert_array_equal(x.to_numpy(), MIRRORED)


def test_the_checker_names_the_array(launch):
    @rt.kernel
    def unset(item, x):
        cells = rt.LocalArray((2, 3), np.float32)
        x[item.get_global_id(0)] = cells[1, 2]

    with rt.check_races(), pytest.raises(rt.RaceError, match=r"cells\[1, 2\] in local memory"):
        launch(unset, rt.NdRange(2, 2), np.zeros(2))


def test_what_is_refused(launch):
    @rt.kernel
    def sized(item, n: rt.Const, m, x):
        x[0] = rt.LocalArray(n or m, np.int8)[0]

    x = np.zeros(1)
    with pytest.raises(rt.CompileError, match="needs work-groups"):
        launch(sized, 1, 4, 4, x)
    with pytest.raises(rt.CompileError, match="must be a constant"):
        launch(sized, rt.NdRange(1, 1), 0, 4, x)
    with pytest.raises(rt.CompileError, match="positive extents"):
        launch(sized, rt.NdRange(1, 1), -1, 4, x)
    with pytest.raises(rt.LaunchError, match="bytes of local memory"):
        launch(sized, rt.NdRange(1, 1), 2**30, 4, x)
