"""One memory that dpnp and we both use: all work on it is in order, and no queue is kept."""

import functools
import gc
from types import SimpleNamespace

import numba
import numpy as np
import pytest

import numba_rt as rt
from numba_rt import _core

SIZE, STEPS = 1 << 21, 5


@rt.kernel
def double(item, x):
    x[item.get_id(0)] *= 2


def by_dlpack(array, **fixed):
    def export(**options):
        return array.__dlpack__(**options | fixed)

    return SimpleNamespace(__dlpack__=export, __dlpack_device__=array.__dlpack_device__)


def by_interface(array, **fixed):
    interface = array.__sycl_usm_array_interface__ | fixed
    return SimpleNamespace(__sycl_usm_array_interface__=interface, owner=array)


def assert_in_order(dpnp, ours, theirs):
    """Both start as zeros. The two kinds of step do not commute."""
    expected = 0
    for read in (ours.to_numpy, functools.partial(dpnp.asnumpy, theirs)) * 2:
        for _ in range(STEPS):
            theirs += 1
            rt.call_kernel_async(double, SIZE, [], ours)
            theirs += 1
            expected = 2 * (expected + 1) + 1
        assert (read() == expected).all()


@pytest.fixture
def dpctl(sycl):
    import dpctl

    return dpctl


@pytest.fixture(params=["default", "ours", "dpctl's", "dpnp's"])
def queue(request, sycl, dpctl, dpnp):
    return {
        "default": lambda: sycl,
        "ours": lambda: rt.Queue(sycl),
        "dpctl's": lambda: dpctl.SyclQueue(sycl.name),
        "dpnp's": lambda: dpnp.empty(1).sycl_queue,
    }[request.param]()


def test_dpnps_view_of_our_array(dpnp, queue):
    ours = rt.zeros(SIZE, int, device=queue)
    assert_in_order(dpnp, ours, dpnp.from_dlpack(ours[::-1]))


def test_our_view_of_our_array(dpnp, sycl):
    first = rt.zeros(SIZE, int, device=sycl)
    theirs = dpnp.tensor.asarray(first)
    assert_in_order(dpnp, rt.asarray(by_dlpack(first)), theirs)


def test_our_view_of_our_array_is_on_its_queue(device):
    first = rt.zeros(4, queue=rt.Queue(device))
    assert rt.asarray(by_dlpack(first[::-1])).queue is first.queue


def test_a_consumer_that_names_its_queue(dpnp, dpctl, sycl):
    ours, stream = rt.zeros(SIZE, int, device=sycl), dpctl.SyclQueue(sycl.name)
    theirs = dpnp.from_dlpack(by_dlpack(ours, stream=stream)).to_device(stream)
    assert_in_order(dpnp, ours, theirs)


@pytest.mark.parametrize("protocol", [by_dlpack, by_interface])
@pytest.mark.parametrize("is_own", [False, True], ids=["default queue", "own queue"])
def test_our_view_of_dpnps_array(dpnp, dpctl, sycl, protocol, is_own):
    theirs = dpnp.zeros(SIZE, dtype=int, sycl_queue=dpctl.SyclQueue(sycl.name) if is_own else None)
    assert_in_order(dpnp, rt.asarray(protocol(theirs)), theirs)


def test_an_interface_that_names_no_queue(dpnp, sycl):
    theirs = dpnp.zeros(SIZE, dtype=int)
    for owner in (sycl.name, theirs.sycl_context, theirs.sycl_context._get_capsule()):
        ours = rt.asarray(by_interface(theirs, syclobj=owner))
        assert ours.queue.sycl_queue == theirs.sycl_queue
    assert_in_order(dpnp, ours, theirs)


def blocking_launch(ours):
    double[SIZE](ours)
    return int(ours[-1]) // 2


def replay(ours):
    double.bind(SIZE, ours).run(times=2)
    return int(ours[-1]) // 4


def copy_on_another_queue(ours):
    rt.copy(result := rt.empty_like(ours, queue=rt.Queue(ours.device)), ours)
    return int(result[-1])


def host_view(ours):
    return np.asarray(ours)[-1]


element = numba.njit(lambda ours: ours[-1])


@pytest.mark.parametrize(
    "read", [blocking_launch, replay, copy_on_another_queue, host_view, element]
)
def test_every_way_of_reading_follows_dpnps_work(dpnp, sycl, read):
    for _ in range(3):
        ours = rt.zeros(SIZE, int, queue=rt.Queue(sycl), usm_type="shared")
        theirs = dpnp.from_dlpack(ours)
        for _ in range(4 * STEPS):
            theirs += 1
        del theirs
        assert read(ours) == 4 * STEPS


def test_dpnps_wait_covers_our_work_on_its_view(dpnp, sycl):
    ours = rt.ones(SIZE, int, device=sycl, usm_type="shared")
    seen, theirs = np.asarray(ours), dpnp.from_dlpack(ours)
    for _ in range(20):
        rt.call_kernel_async(double, SIZE, [], ours)
    dpnp.synchronize_array_data(theirs)
    assert seen[0] == seen[-1] == 2**20
    for _ in range(20):
        rt.call_kernel_async(double, SIZE, [], ours)
    assert (dpnp.asnumpy(theirs) == 2**40).all()


def test_compiled_code_launches_on_an_array_and_on_its_view(dpnp, sycl):
    @rt.kernel
    def add(item, x):
        x[item.get_id(0)] += 1

    @numba.njit
    def alternate(ours, theirs):
        for _ in range(STEPS):
            rt.call_kernel_async(add, SIZE, [], theirs)
            rt.call_kernel_async(double, SIZE, [], ours)

    ours = rt.zeros(SIZE, int, device=sycl)
    alternate(ours, dpnp.from_dlpack(ours))
    assert (ours.to_numpy() == 2 ** (STEPS + 1) - 2).all()


def test_threads_that_each_have_a_view(python, sycl):
    """With barriers on dpnp's queue, they hang in SYCL's scheduler."""
    script = """
        import faulthandler
        from concurrent.futures import ThreadPoolExecutor
        import numba_rt as rt, dpnp

        @rt.kernel
        def double(item, x):
            x[item.get_id(0)] *= 2

        def work(number):
            ours = rt.zeros(2000, int, queue=rt.Queue() if number % 2 else None)
            theirs = dpnp.from_dlpack(ours)
            theirs += 1
            rt.call_kernel_async(double, ours.size, [], ours)
            theirs += 1
            assert ((ours.to_numpy() if number % 3 else dpnp.asnumpy(theirs)) == 3).all()

        faulthandler.dump_traceback_later(120, exit=True)
        work(0)
        list(ThreadPoolExecutor(4).map(work, range(100)))
    """
    python(script, NUMBA_RT_DEVICE=sycl.name)


def live():
    gc.collect()
    rt.Device("host").memory_pool.statistics()  # which retires finished commands
    return _core.live_handles()["queues"]


def test_the_tie_between_two_queues_ends_with_the_last_view(dpnp, sycl):
    dpnp.from_dlpack(rt.zeros(1, device=sycl))
    before = live()
    ours = rt.zeros(4, queue=rt.Queue(sycl))
    views = [dpnp.from_dlpack(ours) for _ in range(3)]
    assert len(ours.queue._details.consumers) == 1
    del views
    assert not ours.queue._details.consumers
    assert not ours.to_numpy().any()
    del ours
    assert live() == before


def test_a_queue_of_dpctl_goes_with_its_last_array(dpctl, dpnp, sycl):
    gone = []

    class Watched(dpctl.SyclQueue):
        def __del__(self):
            gone.append(True)

    allocate = numba.njit(lambda queue: rt.ones(4, queue=queue))
    for make in (lambda queue: rt.ones(4, queue=queue), allocate):
        x = make(Watched(sycl.name))
        rt.call_kernel_async(double, 4, [], x)
        assert x.to_numpy().tolist() == [2] * 4 and not gone
        del x
        live()
        assert gone.pop()


def test_without_dpnp_only_the_latest_queues_of_foreign_arrays_are_kept(python, sycl):
    script = """
        import gc, numba_rt as rt, dpctl.memory

        for _ in range(200):
            memory = dpctl.memory.MemoryUSMShared(4, queue=dpctl.SyclQueue("opencl:cpu"))
            rt.copy(memory, rt.ones(4, "u1")).wait()
        print(sum(isinstance(each, dpctl.SyclQueue) for each in gc.get_objects()))
    """
    assert 0 < int(python(script).stdout) < 100
