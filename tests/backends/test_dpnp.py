"""dpctl's objects and dpnp's arrays."""

import os
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.kernel
def add(item, x, y):
    i, j = item.get_id(0), item.get_id(1)
    y[i, j] += x[i, j]


@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
@pytest.mark.parametrize("key", [np.s_[:4, :3], np.s_[7:3:-1, 1::3], np.s_[::2, -3:]], ids=str)
def test_views_are_arguments_with_no_copy(dpnp, key, usm_type):
    values = np.arange(80.0).reshape(8, 10)
    x, y = dpnp.asarray(values, usm_type=usm_type), dpnp.ones((10, 8))
    add[rt.Range(4, 3)](x[key].get_array(), y.T[key])
    expected = np.ones((8, 10))
    expected[key] += values[key]
    assert_array_equal(dpnp.asnumpy(y).T, expected)
    assert rt.asarray(x[key]).usm_type == usm_type


def test_a_launch_waits_for_dpnps_pending_work(dpnp):
    for _ in range(5):
        x, y = dpnp.zeros((1000, 1000)), rt.zeros((1000, 1000))
        for _ in range(20):
            x += 1
        add[rt.Range(1000, 1000)](x, y)
        assert (y.to_numpy() == 20).all()


def test_dpnp_sees_an_asynchronous_launch(dpnp):
    x, y = dpnp.ones((1000, 1000)), dpnp.zeros((1000, 1000))
    for round_ in range(1, 6):
        for _ in range(10):
            rt.call_kernel_async(add, rt.Range(1000, 1000), [], x, y)
        assert float(y.min()) == 10 * round_


def test_dpnp_views_our_arrays(dpnp, sycl):
    ours = rt.to_device(np.arange(12).reshape(3, 4), device=sycl)
    theirs = dpnp.tensor.asarray(ours[:, 1::2])
    theirs *= -1
    theirs.sycl_queue.wait()
    assert_array_equal(ours.to_numpy(), np.arange(12).reshape(3, 4) * [1, -1, 1, -1])


def test_every_form_of_the_interface(dpnp, sycl):
    x = dpnp.arange(6).reshape(2, 3)
    interface = x.__sycl_usm_array_interface__
    queue = x.sycl_queue
    for owner in (queue, queue.sycl_context, sycl.name, queue._get_capsule()):
        other = SimpleNamespace(__sycl_usm_array_interface__={**interface, "syclobj": owner})
        assert_array_equal(rt.asarray(other).to_numpy(), np.arange(6).reshape(2, 3))
    assert rt.asarray(dpnp.empty((0, 3))).shape == (0, 3)
    assert rt.asarray(x.get_array().usm_data)._layout.flags.writeable


def test_a_read_only_array_stays_so(dpnp):
    x = dpnp.ones((2, 2))
    x.flags.writable = False
    with pytest.raises(rt.CompileError, match="read-only"):
        add[rt.Range(2, 2)](x, x)


def test_dpctls_queues_devices_and_events(sycl, dpnp):
    import dpctl

    native = dpctl.SyclQueue(sycl.name)
    assert rt.ones(1, device=dpnp.ones(1).device).device is sycl
    assert rt.Device(native.sycl_device) is sycl
    x = rt.ones((100, 100), queue=native)
    assert x.queue.sycl_queue == native and rt.ones(1, device=native).queue is x.queue
    for _ in range(30):  # dpctl's queue is out of order, but our commands are not
        rt.call_kernel_async(add, rt.Range(100, 100), [native.submit_barrier()], x, x)
    assert (x.to_numpy() == 2**30).all()


def test_arrays_of_another_context(sycl):
    import dpctl

    device = dpctl.SyclDevice(sycl.name)
    apart = rt.ones((2, 2), queue=dpctl.SyclQueue(dpctl.SyclContext([device]), device))
    usual = rt.ones((2, 2), device=sycl)
    with pytest.raises(rt.LaunchError, match="another context"):
        add[rt.Range(2, 2)](usual, apart)
    add[rt.Range(2, 2)](rt.to_device(usual, queue=apart.queue), apart)
    assert (apart.to_numpy() == 2).all()


@rt.kernel
def mix(item, x, y, term):
    i = item.get_id(0)
    y[i] = (3 * y[i] + x[i] + term) % 1009


@numba.njit(nogil=True)
def start_mixing(x, y, term):
    rt.call_kernel_async(mix, x.size, [], x, y, term)


@pytest.mark.slow
def test_dpnp_and_launches_interleave_with_no_wait(dpnp):
    """Each step reads what the one before wrote, and all of them are in flight at once."""
    size, random = 1 << 20, np.random.default_rng(0)
    for _ in range(int(os.environ.get("INTERLEAVINGS", 50))):
        # Every element goes the same way, so one stands for all of them in the oracle.
        arrays, expected = [dpnp.full(size, 1), dpnp.full(size, 2)], np.array([1, 2])
        for step, to, term in random.integers([5, 2, 100], size=(8, 3)).tolist():
            x, y = arrays[1 - to], arrays[to]
            if step == 0:
                y += x
                expected[to] += expected[1 - to]
            elif step == 1:
                arrays[to] = dpnp.cumsum(x)[::-1] // dpnp.arange(size, 0, -1) + term
                expected[to] = expected[1 - to] + term
            elif step == 2:
                rt.copy(y, x[::-1])
                expected[to] = expected[1 - to]
            else:
                if step == 3:
                    rt.call_kernel_async(mix, size, [], x, y, term)
                else:
                    start_mixing(x, y, term)
                expected[to] = (3 * expected[to] + expected[1 - to] + term) % 1009
        for array, value in zip(arrays, expected, strict=True):
            assert (dpnp.asnumpy(array) == value).all()


@pytest.mark.parametrize("start", [start_mixing, start_mixing.py_func], ids=["njit", "python"])
def test_dpnps_own_wait_covers_our_launches(dpnp, start):
    x, y = dpnp.zeros(1 << 22, dtype=int), dpnp.zeros(1 << 22, dtype=int, usm_type="shared")
    seen = np.asarray(rt.asarray(y))
    for _ in range(4):
        start(x, y, 1)
    dpnp.synchronize_array_data(y)
    assert seen[0] == seen[-1] == 40


def test_mkl_follows_our_launches(dpnp):
    x, y = dpnp.ones((300, 300)), dpnp.zeros((300, 300))
    for round_ in range(1, 4):
        for _ in range(10):
            rt.call_kernel_async(add, rt.Range(300, 300), [], x, y)
        product = y @ x
        rt.call_kernel_async(add, rt.Range(300, 300), [], x, product)
        assert (dpnp.asnumpy(product) == 3000 * round_ + 1).all()


def test_compiled_code_reads_an_element_after_dpnps_work(dpnp):
    last = numba.njit(lambda x: x[-1])
    for usm_type in ("device", "shared"):
        x = dpnp.zeros(1 << 22, usm_type=usm_type)
        for count in range(1, 4):
            x += 1
            assert last(x) == count


def test_an_array_in_a_container_is_in_order_too(dpnp):
    x = dpnp.zeros(1 << 22, dtype=int, usm_type="shared")
    kept, seen = numba.typed.List([x]), np.asarray(rt.asarray(x))
    last, start = (
        numba.njit(lambda kept: kept[0][-1]),
        numba.njit(lambda kept: start_mixing(kept[0], kept[0], 1)),
    )
    expected = 0
    for _ in range(4):
        for _ in range(5):
            x += 1
        assert last(kept) == (expected := expected + 5)
        start(kept)
        dpnp.synchronize_array_data(x)
        assert seen[-1] == (expected := (4 * expected + 1) % 1009)


def test_our_events_are_dpctls(sycl):
    import dpctl

    x = rt.zeros((1000, 1000), queue=rt.Queue(sycl, profiling=True), usm_type="shared")
    ones, seen = rt.ones((1000, 1000), queue=x.queue), np.asarray(x)

    def start():
        return [rt.call_kernel_async(add, rt.Range(x.shape), [], ones, x)[1] for _ in range(10)][-1]

    other, byte = dpctl.SyclQueue(sycl.name), dpctl.memory.MemoryUSMShared(1)
    other.memcpy_async(byte, b"x", 1, [start()]).wait()
    assert seen[-1, -1] == 10
    other.submit_barrier([start().sycl_event]).wait()
    assert seen[-1, -1] == 20
    dpctl.SyclEvent.wait_for([event := start()])
    assert seen[-1, -1] == 30 and event.execution_status == dpctl.event_status_type.complete
    assert isinstance(event, rt.Event) and event.profiling_info_end > event.profiling_info_start


def test_a_fault_reaches_the_next_command_after_a_wait_in_dpnp(dpnp):
    @rt.kernel
    def fail(item, x):
        raise ValueError("lost?")

    x = dpnp.ones((2, 2))
    rt.call_kernel_async(fail, 1, [], x)
    x.sycl_queue.wait()
    with pytest.raises(ValueError, match="lost"):
        add[rt.Range(2, 2)](x, x)


def test_a_subclass_of_dpctls_memory_is_writable(sycl):
    import dpctl.memory

    class Buffer(dpctl.memory.MemoryUSMShared):
        pass

    memory = Buffer(4, queue=dpctl.SyclQueue(sycl.name))
    rt.asarray(memory)[...] = 7
    assert memory.tobytes() == bytes([7] * 4)
