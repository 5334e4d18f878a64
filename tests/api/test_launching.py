"""Launches from Python: forms, queues, events, lifetimes and threads."""

import enum
import gc
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


@rt.kernel
def step(item, x, factor=3, term=1):
    x[item.get_id(0)] = x[item.get_id(0)] * factor + term


@rt.kernel
def slow_copy(item, x, out):
    value = x[0]
    for _ in range(10_000_000):
        value = value * 6364136223846793005 + 1
    out[0] = x[0] + (value == 12345)


def test_forms_of_a_launch(device):
    class Term(enum.IntEnum):
        FIVE = 5

    x = rt.zeros(4, int, device=device)
    rt.call_kernel(step, rt.Range(4), x, 1, 1)
    rt.call_kernel(step, np.int32(4), x)
    rt.call_kernel(step, [4], x, term=2)
    step[4](x, factor=np.uint8(2))
    step[x.shape](x=x, term=Term.FIVE)
    step[rt.Range(np.int64(4))](x, True, False)
    assert x.to_numpy().tolist() == [92] * 4


def test_numpy_arrays_and_their_subclasses_run_in_place(tmp_path):
    plain, mapped = np.zeros(4, int), np.memmap(tmp_path / "a file", int, "w+", shape=4)
    step[4](plain)
    step[4](mapped)
    assert plain.tolist() == mapped.tolist() == [1] * 4


def test_a_repeated_launch_runs_no_python(device):
    # On a queue that has been shared with dpnp, Python tells dpctl of each asynchronous launch.
    x, space, called = rt.zeros(4, queue=rt.Queue(device)), rt.Range(4), []
    rt.call_kernel(step, space, x, 1.0, 1)
    sys.setprofile(lambda frame, event, arg: event == "call" and called.append(frame.f_code))
    rt.call_kernel(step, space, x, 1.0, 1)
    step[4](x, 1.0, 1)
    _, first = rt.call_kernel_async(step, space, [], x, 1.0, 1)
    rt.call_kernel_async(step, space, (first,), x, 1.0, 1)
    sys.setprofile(None)
    # dpctl's compiled Cython reports its calls to the profiler too.
    assert [code for code in called if not code.co_filename.endswith(".pyx")] == []
    assert x.to_numpy().tolist() == [5] * 4


def test_specialised_by_type_and_never_by_queue(device):
    k = rt.kernel(step.py_func)
    for queue in (rt.Queue(device), rt.Queue(device), rt.Queue("host")):
        k[2](rt.zeros(4, queue=queue), 1, 2)
    assert len(k.signatures) == 1
    k[2](rt.zeros(4, device=device)[::2], 1, 2)
    k[2](rt.zeros(4, "f4", device=device), 1, 2)
    assert len(k.signatures) == 3


def test_commands_of_a_queue_run_in_order(device):
    x, expected = rt.zeros(1000, int, device=device), np.zeros(1000, int)
    for term in range(5000):
        rt.call_kernel_async(step, 1000, [], x, 3, term)
        expected = expected * 3 + term
    assert_array_equal(x.to_numpy(), expected)
    assert x.queue.is_idle()


def test_events_order_work_on_different_queues(device):
    values = rt.full(1, 7, usm_type="shared", queue=rt.Queue(device))
    out = rt.zeros(1, int, usm_type="shared", queue=values.queue)
    seen_from_the_host = np.asarray(out)  # NumPy's queue knows nothing of the other
    released, done = rt.call_kernel_async(slow_copy, 1, [], values, out)
    rt.call_kernel_async(step, 1, [done], seen_from_the_host)[1].wait()
    assert done.is_done() and released.is_done()
    assert seen_from_the_host[0] == 22


def test_a_launch_is_ordered_on_the_queues_of_all_its_arrays(device):
    a, b, c = (rt.full(1, value, queue=rt.Queue(device)) for value in (7, 0, 0))
    rt.call_kernel_async(slow_copy, 1, [], a, b)
    rt.call_kernel_async(step, 1, [], b)
    rt.call_kernel_async(slow_copy, 1, [], b, c)
    assert int(c[0]) == 22


def test_threads_that_share_an_array_across_queues_lose_no_update(device):
    @rt.kernel
    def add(item, x, total):
        total[item.get_id(0)] += x[item.get_id(0)]

    total = rt.zeros(4096, int, queue=rt.Queue(device))

    def work(queue):
        x = rt.ones(4096, int, queue=queue)
        for _ in range(1000):
            add[4096](x, total)
            rt.call_kernel_async(add, 4096, [], x, total)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [total.queue, rt.Queue(device)]))
    assert (total.to_numpy() == 4000).all()


def test_a_blocking_command_leaves_all_its_queues_idle(device):
    x, numpys = rt.zeros(4, queue=rt.Queue(device)), rt.asarray(np.zeros(1)).queue
    numpys.wait()
    for _ in range(200):
        x.to_numpy()
        assert numpys.is_idle() and x.queue.is_idle()


def test_a_synchronous_queue_finishes_each_command(device):
    x = rt.ones(1, int, queue=rt.Queue(device, synchronous=True))
    assert rt.call_kernel_async(slow_copy, 1, [], x, x)[1].is_done()


def test_profiling(device):
    x = rt.ones(1, int, queue=rt.Queue(device, profiling=True))
    _, done = rt.call_kernel_async(slow_copy, 1, [], x, x)
    assert 0 < done.profiling_info_submit <= done.profiling_info_start < done.profiling_info_end
    with pytest.raises(rt.LaunchError, match="profiling=True"):
        rt.copy(rt.empty(1, device=device), np.ones(1)).profiling_info_end  # noqa: B018


@rt.kernel
def wait_for_flag(item, flag, alias):
    while flag[0] == 0:
        alias[1] += 1  # it might change the flag, so the flag is read again


def test_a_launch_holds_its_arguments_until_it_has_finished():
    flag, argument = np.zeros(2, int), np.zeros(4, int)
    watch = weakref.ref(argument)
    rt.call_kernel_async(wait_for_flag, 1, [], flag, flag)
    released, _ = rt.call_kernel_async(step, 4, [], argument)
    del argument
    gc.collect()
    was_held, flag[0] = watch() is not None, 1
    released.wait()
    assert was_held and watch() is None


def test_dropped_device_arrays_outlive_their_launches(device):
    results = [rt.zeros(1, int, device=device) for _ in range(8)]
    for value, out in enumerate(results):
        rt.call_kernel_async(slow_copy, 1, [], rt.full(1 << 16, value, queue=rt.Queue(device)), out)
    assert [int(out[0]) for out in results] == list(range(8))


def test_launches_leak_no_references(device):
    x = np.zeros(4) if device.name == "host" else rt.zeros(4, device=device)
    factor, space = np.float32(1), rt.Range(4)
    step[space](x, factor)  # a new specialisation holds its kernel
    before = [sys.getrefcount(value) for value in (x, factor, space, step)]
    for _ in range(50):
        step[space](x, factor)
        rt.call_kernel_async(step, space, [], x, factor, 1)[0].wait()
    assert [sys.getrefcount(value) for value in (x, factor, space, step)] == before


@pytest.mark.parametrize(
    "wait",
    [
        lambda flag: wait_for_flag[1](flag, flag),
        lambda flag: rt.call_kernel_async(wait_for_flag, 1, [], flag, flag)[1].wait(),
        lambda flag: rt.call_kernel_async(wait_for_flag, 1, [], flag, flag) and flag.queue.wait(),
    ],
    ids=["launch", "event", "queue"],
)
def test_waits_release_the_gil(device, wait):
    flag = rt.zeros(2, int, usm_type="shared", device=device)
    view = np.asarray(flag)

    def raise_flag():
        while not view[1]:
            pass
        view[0] = 1

    thread = threading.Thread(target=raise_flag)
    thread.start()
    wait(flag)
    thread.join()
    assert view[0] == 1


def test_threads_compile_and_launch_at_once(device):
    shared, start = rt.kernel(step.py_func), threading.Barrier(4)

    def work(number):
        own = rt.kernel(step.py_func)
        x = rt.zeros(70_000, int, queue=rt.Queue(device) if number % 2 else device)
        start.wait()
        for _ in range(100):
            shared[x.size](x, 1, number)
            rt.call_kernel_async(own, x.size, [], x, 1, 1)
        return set(x.to_numpy().tolist())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{100}, {200}, {300}, {400}]


def test_devices_and_queues(device):
    assert rt.Device("host") in rt.devices() and device in rt.devices()
    assert rt.Device(device.name) is rt.Device(device) is rt.Queue(device).device is device
    assert rt.empty(1, device=device).queue is rt.empty(1, device=device.name).queue
    assert (rt.Queue(device).sycl_queue is None) == (device.name == "host")
