"""What docs/limits.md allows works, and one more is refused."""

import operator
import os

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


def test_rank(device):
    corner = (0,) * 63

    @rt.kernel
    def negate(item, x):
        x[corner][item.get_id(0)] *= -1

    values = np.arange(4).reshape((1,) * 63 + (4,))
    x = rt.to_device(values, device=device)
    negate[2](x[..., 1::2])
    x[..., ::2] = 9
    assert_array_equal(x.to_numpy(), np.reshape([9, -1, 9, -3], values.shape), strict=True)
    with pytest.raises(ValueError, match="at most 64 dimensions"):
        rt.empty((1,) * 65, device=device)


def test_rank_in_compiled_code():
    with pytest.raises(numba.TypingError, match="at most 64 dimensions"):
        numba.njit(lambda shape: rt.empty(shape))((1,) * 65)


def test_argument_slots(device):
    @rt.kernel
    def last(item, x, values):
        """It has all the implicit arguments that a kernel can have."""
        if x[0]:
            raise ValueError
        x[0] = rt.reduce_over_group(item.get_group(), values[-1], operator.add)

    x, space = rt.zeros(1, int, device=device), rt.NdRange((1, 1, 1), (1, 1, 1))
    for count in (246, 100_000):
        with pytest.raises(rt.ArgumentError, match="more than 247 parameter slots"):
            last[space](x, tuple(range(count)))
    assert not last.signatures  # so it was refused before it was compiled
    last[space](x, tuple(range(245)))
    assert int(x[0]) == 244


def test_argument_slots_in_compiled_code():
    @rt.kernel
    def last(item, x, values):
        x[0] = values[-1]

    launch, x = numba.njit(lambda x, values: rt.call_kernel(last, 1, x, values)), np.zeros(1)
    launch(x, tuple(range(245)))
    assert x[0] == 244
    with pytest.raises((rt.ArgumentError, numba.TypingError), match="more than 247 parameter"):
        launch(x, tuple(range(246)))


def test_local_memory(device):
    @rt.kernel
    def through_the_end(item, x, tile):
        tile[-1] = 7
        rt.group_barrier(item.get_group())
        x[0] = tile[-1]

    x, size = rt.zeros(1, "i1", device=device), device.local_memory_size
    through_the_end[1, 1](x, rt.LocalAccessor(size, "i1"))
    assert int(x[0]) == 7
    with pytest.raises(rt.LaunchError, match=f"local memory.* has {size}"):
        through_the_end[1, 1](x, rt.LocalAccessor(size + 1, "i1"))


def test_private_memory_and_group_size(device):
    def with_private(size):
        @rt.kernel
        def pick(item, x):
            own, i = rt.PrivateArray(size, np.int64), item.get_global_id(0)
            for j in range(size):
                own[j] = i + j
            rt.group_barrier(item.get_group())
            x[i] = own[x[i]]

        return pick

    group, pick = device.max_work_group_size, with_private(4096)
    x = rt.full(group + 1, 4095, device=device)
    pick[group, group](x)
    assert_array_equal(x[:-1].to_numpy(), np.arange(group) + 4095)
    with pytest.raises(rt.LaunchError, match=f"at most {group} work-items"):
        pick[group + 1, group + 1](x)
    with pytest.raises(rt.CompileError, match="32776 bytes, but a work-item has 32768"):
        with_private(4097)[1, 1](x)


def test_manifest_size(tmp_path):
    x = np.zeros(1)
    with rt.capture() as step:
        rt.copy(x, 1)
    step.save(tmp_path / "bundle")
    os.truncate(tmp_path / "bundle" / "manifest.json", (256 << 20) + 1)
    with pytest.raises(rt.BundleError, match="larger than 256 MiB"):
        rt.Executable.load(tmp_path / "bundle")
