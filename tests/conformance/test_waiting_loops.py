"""A loop that waits for another work-item runs to its end, or is refused. It never hangs."""

import numpy as np
import pytest

import numba_rt as rt
from numba_rt import MemoryOrder

ACQUIRE, RELEASE, ACQ_REL = MemoryOrder.ACQUIRE, MemoryOrder.RELEASE, MemoryOrder.ACQ_REL
N = 2048


def exchange_lock(item, flags, out):
    while rt.AtomicRef(flags, 0, ACQUIRE).exchange(1) == 1:
        pass
    out[0] = out[0] // 1 + 1
    rt.AtomicRef(flags, 0, RELEASE).store(0)


def lock_with_its_work_inside(item, flags, out):
    expected, is_done = rt.PrivateArray(1, np.int64), False
    while not is_done:
        expected[0] = 0
        if rt.AtomicRef(flags, 0, ACQUIRE).compare_exchange(expected, 1):
            out[0] = out[0] // 1 + 1
            rt.AtomicRef(flags, 0, RELEASE).store(0)
            is_done = True


def ticket_lock_with_backoff(item, flags, out):
    ticket, delay = rt.AtomicRef(flags, 0).fetch_add(1), 1
    while rt.AtomicRef(flags, 1, ACQUIRE).load() != ticket:
        for _ in range(delay):
            rt.atomic_fence(ACQUIRE, rt.MemoryScope.DEVICE)
        delay = min(2 * delay, 8)
    out[0] = out[0] // 1 + 1
    rt.AtomicRef(flags, 1, RELEASE).store(ticket + 1)


def semaphore(item, flags, out):
    while rt.AtomicRef(flags, 0, ACQ_REL).fetch_add(1) > 0:
        rt.AtomicRef(flags, 0, ACQ_REL).fetch_sub(1)
    out[0] = out[0] // 1 + 1
    rt.AtomicRef(flags, 0, ACQ_REL).fetch_sub(1)


def wait_under_a_lock(item, flags, out):
    last, seen = item.get_global_id(0) == N - 1, 0
    while seen < N:
        while rt.AtomicRef(flags, 0, ACQUIRE).exchange(1):
            pass
        if last:
            out[0] = N
        seen = out[0]
        rt.AtomicRef(flags, 0, RELEASE).store(0)


def chain_from_the_last(item, flags, out):
    i = item.get_global_id(0)
    while i + 1 < N and not rt.AtomicRef(flags, i + 1, ACQUIRE).load():
        pass
    out[i] = 1 + (out[i + 1] if i + 1 < N else 0)
    rt.AtomicRef(flags, i, RELEASE).store(1)


def look_ahead(item, flags, out):
    """A flag is 1 for a work-item's own share, and 1 more than the total from there on."""
    i, total = item.get_global_id(0), 1
    rt.AtomicRef(flags, i).store(1)
    j = i + 1
    while j < N:
        flag = rt.AtomicRef(flags, j).load()
        if flag > 1:
            total += flag - 1
            break
        if flag == 1:
            total, j = total + 1, j + 1
    rt.AtomicRef(flags, i).store(total + 1)
    out[i] = total


def grid_barrier(item, flags, out):
    group, i = item.get_group(), item.get_global_id(0)
    flags[1 + i] = 1
    rt.group_barrier(group)
    if group.leader:
        rt.AtomicRef(flags, 0, ACQ_REL).fetch_add(1)
        while rt.AtomicRef(flags, 0, ACQUIRE).load() < group.get_group_range(0):
            pass
    rt.group_barrier(group)
    if i == 0:
        out[0] = flags[1:].sum()


def whole_group_waits(item, flags, out):
    group = item.get_group()
    rt.AtomicRef(flags, 0).fetch_add(1)
    arrived = 0
    while arrived < N:
        arrived = rt.group_broadcast(group, rt.AtomicRef(flags, 0).load() if group.leader else 0)
    out[item.get_global_id(0)] = arrived


def plain_flag(item, flags, out):
    if item.get_global_id(0) == N - 1:
        flags[0] = N
    while flags[0] == 0:
        pass
    out[item.get_global_id(0)] = flags[0]


@pytest.mark.parametrize(
    "function",
    [
        exchange_lock,
        chain_from_the_last,
        lock_with_its_work_inside,
        ticket_lock_with_backoff,
        semaphore,
        wait_under_a_lock,
        look_ahead,
        grid_barrier,
        whole_group_waits,
        plain_flag,
    ],
)
def test_it_ends_or_is_refused(device, function):
    launch = rt.kernel(function)[N, 64]
    flags, out = rt.zeros(N + 1, int, device=device), rt.zeros(N, int, device=device)
    is_lock = function in (exchange_lock, lock_with_its_work_inside)
    if out.device.name != "host" and not (is_lock and out.device.name.startswith("opencl:cpu")):
        with pytest.raises(rt.CompileError, match=r'(?s)waits for another.*"host".*line \d+'):
            launch(flags, out)
        return
    launch(flags, out)
    assert int(out[0]) == N
    flags[:], out[:] = 0, 0
    with rt.check_races():
        if function is plain_flag:
            with pytest.raises(rt.RaceError, match=r"flags\[0\]"):
                launch(flags, out)
        else:
            launch(flags, out)
            assert int(out[0]) == N


def test_an_exception_ends_those_that_wait_for_its_work_item():
    @rt.kernel
    def relay(item, flags):
        i = item.get_id(0)
        while i and not rt.AtomicRef(flags, i - 1).load():
            pass
        if i == 5:
            raise ValueError("dropped")
        rt.AtomicRef(flags, i).store(1)

    with pytest.raises(ValueError, match="dropped in kernel relay, work-item 5"):
        relay[100](np.zeros(100, np.int32))


def test_loops_that_always_progress_run_anywhere(device):
    @rt.device_func
    def root(parents, node):
        parent = rt.AtomicRef(parents, node).load()
        while parent != node:
            node, parent = parent, rt.AtomicRef(parents, parent).load()
        return node

    @rt.kernel
    def lock_free(item, cells, sums, table, parents, kept):
        i, expected = item.get_id(0), rt.PrivateArray(1, np.int64)
        expected[0] = 0
        while not rt.AtomicRef(cells, 0).compare_exchange(expected, expected[0] + 1):
            pass
        while True:  # a maximum, which looks afresh each time
            expected[0] = rt.AtomicRef(cells, 1).load()
            if expected[0] >= i or rt.AtomicRef(cells, 1).compare_exchange(expected, i):
                break
        while not rt.AtomicRef(sums, 0).compare_exchange(kept, kept[i] + 1, i):
            pass
        while rt.AtomicRef(cells, 2).fetch_add(1) < 1000:  # a queue of work
            rt.AtomicRef(cells, 3).fetch_add(1)
        for _ in range(10):  # a wait that gives up
            if rt.AtomicRef(cells, 0).load() < 0:
                break
        while rt.AtomicRef(cells, 4).load() < 50:
            rt.AtomicRef(cells, 4).fetch_add(1)
        while rt.AtomicRef(cells, 5).load() == 0:  # the first to come wins
            expected[0] = 0
            rt.AtomicRef(cells, 5).compare_exchange(expected, i + 1)
        slot = i // 4
        while True:  # a hash table
            expected[0] = 0
            if rt.AtomicRef(table, slot).compare_exchange(expected, i + 1):
                break
            slot = (slot + 1) % len(table)
        a, b = i, i // 2
        while True:  # joining two trees
            a, b = root(parents, a), root(parents, b)
            expected[0] = max(a, b)
            if a == b or rt.AtomicRef(parents, max(a, b)).compare_exchange(expected, min(a, b)):
                break

    cells, table = rt.zeros(6, int, device=device), rt.zeros(128, int, device=device)
    sums, kept = rt.zeros(1, np.float32, device=device), rt.zeros(100, np.float32, device=device)
    parents = rt.to_device(np.arange(100), device=device)
    lock_free[100](cells, sums, table, parents, kept)
    assert cells.to_numpy()[:4].tolist() == [100, 99, 1100, 1000] and float(sums[0]) == 100
    assert set(table.to_numpy()) == set(range(101))
    assert (parents.to_numpy()[1:] < np.arange(1, 100)).all()


def test_a_group_may_loop_until_nothing_changes(device):
    @rt.kernel
    def spread(item, changed, x):
        me, group = item.get_local_id(0), item.get_group()
        while True:
            if me == 0:
                rt.AtomicRef(changed, 0).store(0)
            before = x[max(me - 1, 0)]
            rt.group_barrier(group)
            if before > x[me]:
                x[me] = before
                rt.AtomicRef(changed, 0).store(1)
            rt.group_barrier(group)
            again = rt.AtomicRef(changed, 0).load()
            rt.group_barrier(group)
            if not again:
                break

    values = np.random.default_rng(0).integers(0, 99, 32)
    spread[32, 32](rt.LocalAccessor(1, np.int32), x := rt.to_device(values, device=device))
    assert (x.to_numpy() == np.maximum.accumulate(values)).all()
