"""What `check_races` reports, and what it lets pass.

Each kernel takes a switch, so one compilation serves its correct form and its broken ones.
"""

import inspect
import pickle
import threading

import numba
import numpy as np
import pytest

import numba_rt as rt
from numba_rt import MemoryOrder, MemoryScope
from numba_rt.program.races import checking


@pytest.fixture(autouse=True)
def checked():
    with rt.check_races():
        yield


@pytest.fixture
def screened(monkeypatch):
    """Small launches go through the quick check too."""
    monkeypatch.setattr(checking, "SCREENED_FROM", 0)


def race(launch, *args):
    with pytest.raises(rt.RaceError) as caught:
        launch(*args)
    return caught.value


def marks(error):
    """The comments that end the error's lines."""
    lines = inspect.getsource(inspect.getmodule(marks)).splitlines()
    return [lines[line - 1].partition("# ")[2] for line in error.lines]


@rt.kernel
def scatter(item, where, values, out):
    i = item.get_id(0)
    out[where[i, 0], where[i, 1]] = values[i]  # scatter


def test_a_report_names_the_element_the_lines_and_the_work_items(screened):
    where, out = np.array([[0, 0], [2, 1], [1, 1], [2, 1]]), np.zeros((3, 4))
    error = race(scatter[4], where, np.arange(4.0), out)
    assert (error.kernel, error.array, error.index) == ("scatter", "out", (2, 1))
    assert (error.memory, error.work_items) == ("global", ((1,), (3,)))
    assert marks(error) == ["scatter"] * 2 and error.filenames == (__file__,) * 2
    for part in (
        "work-item 1 writes out[2, 1]",
        "work-item 3 writes",
        "second launch",
        "AtomicRef",
    ):
        assert part in str(error)
    assert vars(pickle.loads(pickle.dumps(error))) == vars(error)

    scatter[4](where, np.array([1.0, 7, 2, 7]), out)  # two writes of one value
    assert out[2, 1] == 7 and out.sum() == 10
    backwards = np.zeros((8, 6))[::-2, ::-2].T
    assert race(scatter[4], where, np.arange(4.0), backwards).index == (2, 1)


@rt.kernel
def script(item, steps, x, seen):
    """A step is 0 to read x[0], -1 for nothing, -2 for an atomic update, or a value to write."""
    i = item.get_global_id(0)
    for phase in range(steps.shape[1]):
        for step in steps[i, phase]:
            if step == 0:
                seen[i] += x[0]  # read
            elif step > 0:
                x[0] = step  # write
            elif step == -2:
                rt.AtomicRef(x, 0).fetch_add(10)  # update
        rt.group_barrier(item.get_group())


def has_race(steps, size):
    events = [(i, p, steps[i, p, k]) for i, p, k in np.argwhere(steps != -1)]
    return any(
        i != j and (i // size != j // size or p == q) and a != b
        for i, p, a in events
        for j, q, b in events
    )


def test_no_order_of_accesses_hides_a_race(screened):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(1500):
        size, groups = rng.choice([1, 2, 20, 40]), rng.integers(1, 3)
        steps = np.full((size * groups, 3, 2), -1)
        kinds = rng.choice([0, 1, 2, -2], 2)
        for kind in [kinds[0]] * rng.integers(1, 5) + [kinds[1]]:
            steps[tuple(rng.integers(steps.shape))] = kind
        try:
            script[len(steps), size](steps, np.zeros(1, int), np.zeros(len(steps), int))
            verdicts.append(False)
        except rt.RaceError:
            verdicts.append(True)
        assert verdicts[-1] == has_race(steps, size), np.argwhere(steps != -1)
    assert 300 < sum(verdicts) < 1200


@rt.kernel
def tree_sum(item, partial, x, sums, skipped, filled):
    me, group, stride = item.get_local_id(0), item.get_group(), 32
    if me < filled:
        partial[me] = x[item.get_global_id(0)]  # fill
    while stride:
        if stride != skipped:
            rt.group_barrier(group)
        if me < stride:
            partial[me] = partial[me] + partial[me + stride]  # add
        stride //= 2
    if me == 0:
        sums[group.get_group_id(0)] = partial[0]


def test_local_memory(device, screened):
    x, sums = rt.to_device(np.arange(256), device=device), rt.zeros(4, int, device=device)
    launch, partial = tree_sum[256, 64], rt.LocalAccessor(64, int)
    launch(partial, x, sums, 0, 64)
    assert sums.to_numpy().tolist() == np.arange(256).reshape(4, 64).sum(1).tolist()

    error = race(launch, partial, x, sums, 32, 64)
    assert (error.array, error.index, error.memory) == ("partial", (32,), "local")
    assert marks(error) == ["add", "fill"] and "group_barrier" in str(error)
    assert race(launch, partial, x, sums, 1, 64).work_items == ((0,), (1,))  # within one vector

    error = race(launch, partial, x, sums, 0, 63)
    assert (error.index, error.work_items, marks(error)) == ((63,), ((31,),), ["add"])
    assert "nothing has written" in str(error)


def test_unset_private_memory(screened):
    @rt.kernel
    def gather(item, rows, out):
        own = rt.PrivateArray((3, 4), np.float32)
        own[: rows[item.get_id(0)]] = 1
        out[item.get_id(0)] = own[2, 1]  # private

    gather[3](np.array([3, 3, 3]), out := np.zeros(3))
    assert out.tolist() == [1, 1, 1]
    error = race(gather[3], np.array([3, 2, 3]), out)
    assert (error.memory, error.array, error.index) == ("private", "own", (2, 1))
    assert (error.work_items, marks(error)) == (((1,),), ["private"])


def test_a_loop_on_an_unset_value_is_reported_and_does_not_hang():
    @rt.kernel
    def triple(item, tile, x):
        value = tile[x[0]]
        while value != 1:
            value *= 3
        x[1] = value

    assert race(triple[4, 4], rt.LocalAccessor(4, int), np.zeros(2, int)).work_items == ((0,),)


def test_a_launch_that_the_quick_check_gives_up_runs_once(screened):
    @rt.kernel
    def mark(item, x, found):
        x[item.get_id(0)] += 1
        found[0] = 1

    mark[100](x := np.zeros(100), np.zeros(1))
    assert (x == 1).all()


def test_overlapping_arguments():
    @rt.kernel
    def widen(item, narrow, wide):
        wide[item.get_id(0)] = narrow[4 * item.get_id(0) + 1]

    whole = np.arange(40, dtype=np.uint8)
    words = whole.view(np.int32)
    widen[8](whole, words)  # each reads a byte of its own element
    assert words[:8].tolist() == list(range(1, 32, 4))
    error = race(widen[8], whole[4:], words)
    assert "work-item 0 reads narrow[1]" in str(error) and "writes wide[1]" in str(error)
    assert "overlap" in str(error)


def test_a_devices_arrays_keep_their_overlap(device, screened):
    @rt.kernel
    def double(item, x, out):
        out[item.get_id(0)] = 2 * x[item.get_id(0)]

    whole = rt.to_device(np.arange(8), device=device)
    double[4](whole[1::2], whole[::2])
    double[8](whole, whole)
    assert whole.to_numpy().tolist() == [4, 2, 12, 6, 20, 10, 28, 14]
    assert race(double[8], whole[::-1], whole).work_items == ((3,), (4,))


def passing(release, acquire, scope, *, fenced=False):
    stored, loaded = (MemoryOrder.RELAXED,) * 2 if fenced else (release, acquire)
    reach = MemoryScope.DEVICE if fenced else scope

    @rt.kernel
    def send(item, data, flag, sender):
        i = item.get_global_id(0)
        if i == sender:
            data[0] = 42  # send
            if fenced:
                rt.atomic_fence(release, scope)
            rt.AtomicRef(flag, 0, stored, reach).store(1)
        elif i == 1:
            while rt.AtomicRef(flag, 0, loaded, reach).load() == 0:
                pass
            if fenced:
                rt.atomic_fence(acquire, scope)
            data[1] = data[0]  # receive

    def outcome(sender):
        data = np.zeros(2, int)
        try:
            send[64, 32](data, np.zeros(1, np.int32), sender)
        except rt.RaceError as error:
            return error.array
        return data[1]

    return [outcome(sender) for sender in (0, 20, 40)]


@pytest.mark.parametrize(
    ("release", "acquire", "scope", "fenced", "outcomes"),
    [
        ("RELEASE", "ACQUIRE", "DEVICE", False, [42, 42, 42]),
        ("RELAXED", "ACQUIRE", "DEVICE", False, ["data"] * 3),
        ("RELEASE", "RELAXED", "DEVICE", False, ["data"] * 3),
        ("SEQ_CST", "SEQ_CST", "WORK_GROUP", False, [42, 42, "flag"]),
        ("RELEASE", "ACQUIRE", "SUB_GROUP", False, [42, "flag", "flag"]),
        ("RELEASE", "ACQUIRE", "DEVICE", True, [42, 42, 42]),
        ("RELEASE", "ACQUIRE", "WORK_GROUP", True, [42, 42, "data"]),
    ],
)
def test_passing_a_message(release, acquire, scope, fenced, outcomes):
    orders = MemoryOrder[release], MemoryOrder[acquire]
    assert passing(*orders, MemoryScope[scope], fenced=fenced) == outcomes


def test_a_lock_orders_only_those_that_take_it():
    @rt.kernel
    def count(item, lock, total, cheat):
        if item.get_id(0) == cheat:
            total[1] = total[0]  # cheat
            return
        while rt.AtomicRef(lock, 0, MemoryOrder.ACQUIRE).exchange(1):
            pass
        total[0] = total[0] // 1 + 1  # locked
        rt.AtomicRef(lock, 0, MemoryOrder.RELEASE).store(0)

    lock, total = np.zeros(1, np.int32), np.zeros(2, int)
    count[50_000](lock, total, -1)
    assert total[0] == 50_000
    error = race(count[100], lock, total, 50)
    assert marks(error) == ["locked", "cheat"] and "MemoryOrder.ACQUIRE" in str(error)


def test_the_last_group_may_read_what_all_have_fenced():
    @rt.kernel
    def finish(item, data, done, total, is_fenced):
        group = item.get_group()
        data[item.get_global_id(0)] = 1
        if is_fenced:
            rt.atomic_fence(MemoryOrder.RELEASE, MemoryScope.DEVICE)
        rt.group_barrier(group)
        earlier = rt.AtomicRef(done, 0).fetch_add(1) if group.leader else 0
        if rt.group_broadcast(group, earlier) == group.get_group_range(0) - 1:
            rt.atomic_fence(MemoryOrder.ACQUIRE, MemoryScope.DEVICE)
            share = data[item.get_local_id(0) :: 40].sum()
            total[0] = rt.reduce_over_group(group, share)

    data, total = np.zeros(4000, int), np.zeros(1, int)
    finish[4000, 40](data, np.zeros(1, int), total, True)
    assert total[0] == 4000
    assert race(finish[4000, 40], data, np.zeros(1, int), total, False).array == "data"


def test_a_sub_groups_barrier_orders_only_its_lanes():
    @rt.kernel
    def swap(item, tile, out, mask):
        me = item.get_local_id(0)
        tile[me] = me
        rt.group_barrier(item.get_sub_group())
        out[me] = tile[me ^ mask]

    tile, out = rt.LocalAccessor(64, int), np.zeros(64, int)
    swap[64, 64](tile, out, 1)
    assert (out == np.arange(64) ^ 1).all()
    assert race(swap[64, 64], tile, out, 32).array == "tile"


def test_a_group_copy_is_over_at_its_wait(screened):
    @rt.kernel
    def reverse(item, tile, x, out, is_early):
        me, group = item.get_local_id(0), item.get_group()
        start = 20 * group.get_group_id(0)
        copy = rt.group_copy(group, tile, x[start : start + 20])  # copy
        if is_early and me == 0:
            out[start] = tile[0]  # early
        copy.wait()
        out[start + me] = tile[19 - me]

    tile, x, out = rt.LocalAccessor(20, int), np.arange(40), np.zeros(40, int)
    reverse[40, 20](tile, x, out, False)
    assert (out == x.reshape(2, 20)[:, ::-1].ravel()).all()
    error = race(reverse[40, 20], tile, x, out, True)
    assert marks(error) == ["copy", "early"] and "wait()" in str(error)


def test_exceptions_and_prints_still_come(capsys, screened):
    @rt.kernel
    def talk(item, x, last):
        i = item.get_id(0)
        if x[i] < 0:
            raise ValueError("negative")
        if i == last:
            print("at", i)

    talk[3](np.zeros(3), 1)
    assert capsys.readouterr().out == "at 1\n"
    _, event = rt.call_kernel_async(talk, 3, (), np.array([0.0, 0, -1]), -1)
    with pytest.raises(ValueError, match="negative in kernel talk, work-item 2"):
        event.wait()
    with pytest.raises(
        IndexError, match="index 3 is out of bounds for axis 0 with size 3 of 'out'"
    ):
        scatter[1](np.array([[3, 0]]), np.ones(1), np.zeros((3, 4)))


@rt.kernel
def place(item, where, out):
    out[where[item.get_id(0)]] = item.get_id(0)


@numba.njit
def place_in_njit(where, out):
    place[len(where)](where, out)


@rt.dpjit
def place_in_a_loop(where, out):
    for i in rt.prange(len(where)):
        out[where[i]] = i  # loop


def replayed(where, out):
    place.bind(len(where), where, out).run()


def launched_async(where, out):
    rt.call_kernel_async(place, len(where), (), where, out)[1].wait()


def in_a_thread(where, out):
    errors = []

    def run():
        try:
            place[len(where)](where, out)
        except rt.RaceError as error:
            errors.append(error)

    (thread := threading.Thread(target=run)).start()
    thread.join()
    if errors:
        raise errors[0]


@pytest.mark.parametrize(
    "run", [place_in_njit, place_in_a_loop, replayed, launched_async, in_a_thread]
)
def test_every_way_of_launching(device, run):
    out = rt.zeros(4, int, device=device)
    assert race(run, rt.to_device(np.array([3, 1, 3]), device=device), out).index == (3,)
    run(rt.to_device(np.array([3, 1, 2, 0]), device=device), out)  # the queue lives on
    assert out.to_numpy().tolist() == [3, 1, 2, 0]


def test_a_bundle_keeps_its_lines(tmp_path):
    place.bind(3, np.array([0, 1, 2]), np.zeros(4, int)).save(tmp_path / "bundle")
    restored = rt.Executable.load(tmp_path / "bundle", device="host")
    with pytest.raises(rt.RaceError, match=r"out\[where\[item"):
        restored.run(where=np.array([0, 1, 1]))


def test_blocks_nest_and_end(python):
    python(
        """
        import numpy as np, pytest, numba_rt as rt

        @rt.kernel
        def place(item, where, out):
            out[where[item.get_id(0)]] = item.get_id(0)

        launch = lambda: place[2](np.zeros(2, int), np.zeros(1))
        with pytest.raises(rt.RaceError), rt.check_races():
            with rt.check_races():
                pass
            launch()
        launch()
        """
    )


@pytest.mark.parametrize("size", [8, 1 << 17])
def test_updates_of_two_kinds_race_where_they_meet(size):
    @rt.kernel
    def k(item, sums, maxima, x):
        i = item.get_id(0)
        x[sums[i]] += 1
        x[maxima[i]] = max(x[maxima[i]], -1)

    sums, maxima, x = np.arange(size) % 2, np.full(size, 2), np.zeros(3)
    with rt.check_races():
        k[size](sums, maxima, x)
        assert x.tolist() == [size / 2, size / 2, 0]
        maxima[5] = 0
        with pytest.raises(rt.RaceError, match="updates are of two kinds") as caught:
            k[size](sums, maxima, x)
    assert caught.value.index == (0,) and (5,) in caught.value.work_items
