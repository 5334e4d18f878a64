"""Virtual devices, their merge buffers, and `all_reduce`."""

import functools
import gc
import os

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt

both_modes = pytest.mark.parametrize("synchronous", [False, True])


@rt.kernel
def add(item, x, other):
    x[item.get_id(0)] += other[item.get_id(0)]


@rt.kernel
def fail(item, x):
    raise ValueError("broken")


def test_what_they_know(device):
    made = device.virtual_devices(np.int8(3))
    assert [(each.ordinal, each.label, each.device) for each in made] == [
        (i, f"{device}#{i}", device) for i in range(3)
    ]
    assert 1 <= len(device.virtual_devices()) <= 8
    kept = numba.njit(lambda queue: numba.typed.List([rt.ones(1, queue=queue)]))(made.pop())
    gc.collect()
    assert (type(kept[0].queue), kept[0].queue.ordinal) == (rt.VirtualDevice, 2)
    with pytest.raises(ValueError, match="at least 1"):
        device.virtual_devices(0)


def test_asynchronous_ones_run_side_by_side():
    """The first one's kernel ends only when the second one's has run."""

    @rt.kernel
    def await_flag(item, own, flag):
        while rt.AtomicRef(flag, 0).load() == 0:
            own[0] = 1

    first, second = rt.Device("host").virtual_devices(2)
    flag = rt.zeros(1, int, queue=first)
    # The same memory as an array of the other, so that neither launch is ordered on both.
    twin = rt.USMArray._borrowing(flag, flag._layout, second, "device")
    one = rt.ones(1, int, queue=second)
    add.compile_for(1, twin, one)
    rt.call_kernel_async(await_flag, 1, [], rt.zeros_like(flag), flag)
    assert not first.is_idle()
    add[1](twin, one)
    first.wait()
    assert first.is_idle()


def test_a_synchronous_one_raises_at_the_call_and_starts_no_thread(device):
    (only,) = device.virtual_devices(1, synchronous=True)
    x = rt.ones(1 << 20, queue=only)
    add.compile_for(1, x, x)
    threads = len(os.listdir("/proc/self/task"))
    assert (
        rt.call_kernel_async(add, x.size, [], x, x)[1].is_done()
        and rt.copy(x[1:], x[:-1]).is_done()
    )
    assert device.name != "host" or len(os.listdir("/proc/self/task")) <= threads
    only.label = "solver"
    with pytest.raises(ValueError, match="broken in kernel fail on solver, work-item 0"):
        rt.call_kernel_async(fail, 1, [], x)


def test_close_waits_and_frees_the_merge_buffer(device):
    (closing,) = device.virtual_devices(1)
    x, ones = rt.zeros(1 << 20, queue=closing), np.ones(1 << 20)
    gc.collect()
    used = device.memory_pool.statistics().used_bytes
    with closing:
        closing.merge_buffer.receive(ones)
        done = rt.call_kernel_async(add, x.size, [], x, closing.merge_buffer.expect(ones))[1]
    assert done.is_done() and device.memory_pool.statistics().used_bytes == used
    assert (x[::-1].to_numpy() == 1).all()
    for use in (lambda: add[1](x, x), lambda: rt.empty_like(x)):
        with pytest.raises(rt.LaunchError, match=f"{device}#0 is closed"):
            use()


def test_one_that_is_dropped_frees_its_merge_buffer(device):
    gc.collect()
    before = device.memory_pool.statistics().used_bytes
    device.virtual_devices(1)[0].merge_buffer.receive(np.ones(1000)).wait()
    gc.collect()
    assert device.memory_pool.statistics().used_bytes == before


@both_modes
@pytest.mark.parametrize("in_place", [False, True])
def test_a_kernel_reads_what_was_sent(device, synchronous, in_place):
    here, there = device.virtual_devices(2, synchronous=synchronous)
    buffer, total = here.merge_buffer, rt.zeros(1 << 18, queue=here)
    sizes, compiled = [], numba.njit(lambda x, other: add[len(other)](x, other))
    for size in (10, 1 << 18, 1000):
        source = rt.ones(size, queue=there)
        rt.call_kernel_async(add, size, [], source, source)
        buffer.receive(source[::-1], in_place=in_place)
        rt.call_kernel_async(add, size, [], total, buffer.expect(source[::-1]))
        compiled(total, buffer.expect(source[::-1]))
        rt.copy(source, -1)
        sizes.append(buffer.nbytes)
    assert total.to_numpy()[[0, 10, -1]].tolist() == [12, 8, 4]
    assert sizes == ([0, 0, 0] if in_place else [80, 8 << 18, 8 << 18])


def test_another_array_than_the_expected_one_is_an_error(device):
    here, there = device.virtual_devices(2)
    x, a, b = rt.zeros(4, queue=here), rt.ones(4, queue=there), rt.ones(4, queue=there)
    expected = here.merge_buffer.expect(a)
    with pytest.raises(rt.LaunchError, match=f"'other'.* of {device}#0 was .* holds nothing"):
        add[4](x, expected)
    here.merge_buffer.receive(a)
    add[4](x, expected)
    with pytest.raises(rt.CompileError, match="read-only"):
        add[4](expected, x)
    for other in (b, a[:3]):
        here.merge_buffer.receive(other)
        with pytest.raises(
            rt.LaunchError, match=r"expected to hold the float64 array of shape \(4,\)"
        ):
            add[4](x, expected)
    assert x.to_numpy().tolist() == [1] * 4


def test_a_capture_has_a_merge_buffer_of_its_own(device):
    here, there = device.virtual_devices(2)
    x, buffer = rt.zeros(4, queue=here), here.merge_buffer
    b, c = rt.full(4, 1.0, queue=there), rt.full(4, 100.0, queue=there)
    buffer.receive(b)
    with rt.capture() as step:
        with pytest.raises(rt.LaunchError, match="holds nothing"):
            add[4](x, buffer.expect(b))
        buffer.receive(c)
        add[4](x, buffer.expect(c))
    step.run()
    add[4](x, buffer.expect(b))
    assert x.to_numpy().tolist() == [101] * 4
    for use in (lambda a: add.bind(4, x, a), lambda a: add.bind(4, x, b).run(other=a)):
        with pytest.raises(rt.ArgumentError, match="parameter 'other' is a merge buffer's array"):
            use(buffer.expect(b))


def test_in_place_needs_shared_memory(sycl):
    with pytest.raises(rt.LaunchError, match="does not share the memory of host"):
        sycl.virtual_devices(1)[0].merge_buffer.receive(np.ones(1), in_place=True)


@both_modes
@pytest.mark.parametrize(
    ("op", "dtype"),
    [("sum", "f4"), ("prod", "f8"), ("min", "f4"), ("max", "i2"), ("sum", "?"), ("sum", "c8")],
)
def test_all_reduce_in_a_fixed_order(device, synchronous, op, dtype):
    parts = (np.random.default_rng(0).normal(size=(4, 30, 7)) * 100).astype(dtype)
    parts[2, 0, 0] = np.nan if dtype[0] == "f" else 0
    queues = device.virtual_devices(4, synchronous=synchronous)
    arrays = [rt.to_device(part, queue=queue) for part, queue in zip(parts, queues, strict=True)]
    rt.all_reduce(arrays, op=op)
    operation = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}[op]
    for array in arrays:
        assert_array_equal(array.to_numpy(), functools.reduce(operation, parts), strict=True)


def test_all_reduce_across_devices_and_layouts(sycl):
    parts = np.arange(36.0).reshape(3, 3, 4)
    wide = rt.zeros((3, 8), device=sycl)
    wide[:, ::2] = parts[0]
    arrays = [wide[:, ::2], parts[1].copy(), rt.to_device(parts[2].copy("F"), device="host")]
    rt.all_reduce(iter(arrays))
    for array in arrays:
        assert_array_equal(rt.asarray(array).to_numpy(), parts.sum(0))
    assert not wide[:, 1::2].to_numpy().any()


def test_all_reduce_is_captured(device):
    arrays = [rt.ones((), int, queue=queue) for queue in device.virtual_devices(3)]
    with rt.capture() as step:
        rt.all_reduce(arrays)
    step.run(times=2)
    assert list(map(int, arrays)) == [9] * 3


def test_all_reduce_refuses_before_it_writes():
    x = np.ones(4)
    for arrays, op, words in (
        ([], "sum", "at least one"),
        ([x], "mean", "op must be one of"),
        ([x, np.ones(4), np.ones(3)], "sum", r"array 0 is float64 of shape \(4,\), but array 2"),
        ([x, np.ones(4, "f4")], "sum", "array 1 is float32"),
        ([x, np.broadcast_to(1.0, 4)], "sum", "array 1 is read-only"),
        ([x, x[::-1]], "sum", "arrays 0 and 1 overlap"),
        ([x.astype(complex)], "max", "max of complex128"),
    ):
        with pytest.raises(ValueError, match=words):
            rt.all_reduce(arrays, op)
    assert x.tolist() == [1] * 4
