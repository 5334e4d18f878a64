"""What kernels raise and print. pytest must leave their asserts alone: PYTEST_DONT_REWRITE"""

import inspect
import operator

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


class Unphysical(Exception):
    def __init__(self, quantity, limit):
        super().__init__(f"{quantity} is above {limit}")


@rt.device_func
def checked_root(value):
    if value < 0:
        raise ValueError("100% negative: %s {0}")
    return value**0.5


@rt.kernel
def roots(item, x):
    x[item.get_id(0)] = checked_root(x[item.get_id(0)])


def line_of(function, words):
    lines, first = inspect.getsourcelines(getattr(function, "py_func", function))
    return first + next(i for i, line in enumerate(lines) if words in line)


@pytest.fixture
def x(device):
    """Only element 1234 is negative."""
    return rt.to_device(np.where(np.arange(5000) == 1234, -1.0, 4.0), device=device)


def test_an_exception_has_its_class_message_line_and_item(x):
    with pytest.raises(
        ValueError, match=r"^100% negative: %s \{0\} in kernel roots, work-item 1234"
    ) as caught:
        roots[x.size](x)
    assert f'"{__file__}", line {line_of(checked_root, "raise")}' in str(caught.value)
    assert_array_equal(np.delete(x.to_numpy(), 1234), 2)
    roots[1234](x)


def test_assertions_and_the_users_own_classes(launch):
    @rt.kernel
    def k(item, mode):
        assert mode[0] or item.get_linear_id() != 7, "seven"
        if mode[0] == 1 and item.get_id(1) == 2:
            raise Unphysical("speed", 3e8)
        if mode[0] == 2:
            raise IndexError

    with pytest.raises(AssertionError, match=r"seven in kernel k, work-item \(1, 2\)"):
        launch(k, rt.Range(3, 5), np.array([0]))
    with pytest.raises(
        Unphysical, match=r"speed is above 300000000.0\nin kernel k, work-item \(0, 2\)"
    ):
        launch(k, rt.Range(1, 5), np.array([1]))
    with pytest.raises(IndexError, match="in kernel k"):
        launch(k, rt.Range(100, 1000), np.array([2]))


def test_what_numbas_own_code_raises_names_the_users_line(launch):
    @rt.kernel
    def k(item, x):
        for i in range(0, 2, x[0]):
            a, b = x[i:]
            x[0] = a + b

    with pytest.raises(ValueError, match=r"must not be zero[\s\S]*range\(0, 2, x\[0\]\)"):
        launch(k, 1, np.zeros(2, int))
    with pytest.raises(ValueError, match=r"values to unpack[\s\S]*a, b = x"):
        launch(k, 1, np.ones(3, int))


@pytest.mark.parametrize(
    "wait",
    [lambda x, done: done.wait(), lambda x, done: x.queue.wait(), lambda x, done: x.to_numpy()],
    ids=["event", "queue", "read"],
)
def test_an_asynchronous_fault_is_raised_once_where_the_host_waits(x, wait):
    _, done = rt.call_kernel_async(roots, x.size, [], x)
    with pytest.raises(ValueError, match="work-item 1234"):
        wait(x, done)
    wait(x, done)


def test_after_a_wait_elsewhere_the_next_command_raises(sycl):
    x = rt.full(4, -1.0, queue=rt.Queue(sycl))
    rt.call_kernel_async(roots, 4, [], x)
    x.queue.sycl_queue.wait()
    with pytest.raises(ValueError, match="negative"):
        rt.call_kernel_async(roots, 0, [], x)


@pytest.mark.slow
def test_a_fault_that_nobody_waits_for_is_printed_at_exit(python, device):
    done = python(f"""
        import numba_rt as rt

        @rt.kernel
        def k(item, x):
            print("last words")
            raise KeyError("unseen")

        rt.call_kernel_async(k, 1, [], rt.ones(1, device="{device}"))
    """)
    assert "KeyError" in done.stderr and "unseen" in done.stderr and done.stdout == "last words\n"


def test_a_fault_reaches_compiled_callers(x):
    with pytest.raises(ValueError, match="work-item 1234"):
        numba.njit(lambda x: rt.call_kernel(roots, x.size, x))(x)


@pytest.mark.parametrize("when", range(4))
@pytest.mark.slow
def test_a_raise_ahead_of_a_barrier_stops_only_its_group(anywhere, when):
    @rt.kernel
    def k(item, when, out):
        i, total = item.get_global_id(0), 0
        for step in range(4):
            if i == 70 and step == when:
                raise OverflowError("late")
            if step < 3:
                total += rt.reduce_over_group(item.get_group(), 1)
        out[i] = total

    with pytest.raises(OverflowError, match=r"late[\s\S]*work-item 70"):
        anywhere(k, rt.NdRange(120, 40), when, np.zeros(120, int))
    assert (anywhere(k, rt.NdRange(120, 40), -1, np.zeros(120, int)) == 120).all()


def test_a_raise_ahead_of_a_sub_groups_collective_stops_it(anywhere):
    @rt.kernel
    def k(item, x, counter, out):
        sub_group = item.get_sub_group()
        while True:
            task = rt.AtomicRef(counter, 0).fetch_add(1) if sub_group.leader else 0
            task = rt.group_broadcast(sub_group, task)
            if task >= len(x):
                break
            assert x[task] >= 0 or not sub_group.leader, "a bad task"
            out[task] = rt.reduce_over_group(sub_group, x[task], max)

    x, space = np.arange(50), rt.NdRange(64, 32)
    assert_array_equal(anywhere(k, space, x, np.zeros(1, int), np.zeros(50, int)), x)
    x[3] = -1
    with pytest.raises(AssertionError, match="a bad task"):
        anywhere(k, space, x, np.zeros(1, int), np.zeros(50, int))


def leaves_its_sub_group(item, x):
    if item.get_local_id(0) % 4 != 1:
        x[0] = rt.shift_group_left(item.get_sub_group(), 1)


def returns_early(item, x):
    if item.get_global_id(0) >= 50:
        return
    rt.group_barrier(item.get_group())
    x[0] = 1


def first_returns_early(item, x):
    if item.get_global_id(0) > 0:
        rt.group_barrier(item.get_group())


def waits_in_two_places(item, x):
    if item.get_local_id(0) % 2:
        rt.group_barrier(item.get_group())
        x[0] = 1
    else:
        x[0] = 2
        rt.group_barrier(item.get_group())


def loops_unevenly(item, x):
    for _ in range(item.get_local_id(0) // 20):
        x[0] = rt.reduce_over_group(item.get_group(), 1)


@pytest.mark.parametrize(
    "function",
    [returns_early, first_returns_early, waits_in_two_places, loops_unevenly],
)
def test_a_barrier_that_only_some_reach_is_reported(anywhere, function):
    with pytest.raises(rt.BarrierError, match=r"test_faults\.py"):
        anywhere(rt.kernel(function), rt.NdRange(64, 32), np.zeros(1))


def test_a_collective_that_part_of_a_sub_group_misses_is_reported(anywhere):
    @rt.kernel
    def width(item, out):
        out[item.get_global_id(0)] = item.get_sub_group().get_local_range()

    if anywhere(width, rt.NdRange(64, 32), np.zeros(64)).max() == 1:
        pytest.skip("this device's sub-groups are single work-items")
    with pytest.raises(rt.BarrierError, match=r"test_faults\.py"):
        anywhere(rt.kernel(leaves_its_sub_group), rt.NdRange(64, 32), np.zeros(1))


@rt.device_func
def element(table, i, j):
    return table[i][j]


@pytest.mark.parametrize(
    "access",
    [
        lambda x, i, j: x[i, j],
        lambda x, i, j: element(x, i, j),
        lambda x, i, j: x[:, j][np.int8(i)],
        lambda x, i, j: rt.AtomicRef(x, (i, j)).load(),
        lambda x, i, j: x[i, j] + rt.PrivateArray((2, 3), np.int64, True)[i, j],
    ],
)
def test_bounds_checks(launch, access):
    helper = rt.device_func(access)

    @rt.kernel
    def k(item, x, i, j, out):
        out[0] = helper(x, i, j)

    x = np.arange(6).reshape(2, 3)
    for i, j in ((1, 2), (-2, -3)):
        assert launch(k, 1, x, i, j, np.zeros(1)) == x[i, j]
    for i, j in ((2, 0), (0, 3), (-3, 0), (0, -4), (0, 2**40)):
        with pytest.raises(IndexError, match=r"out of bounds[\s\S]*test_faults.py"):
            launch(k, 1, x, i, j, np.zeros(1))


@pytest.mark.parametrize(
    "access",
    [
        lambda x, i: x.flat[i[0]],
        lambda x, i: operator.setitem(x.flat, i[0], 1),
        lambda x, i: operator.setitem(x, i, 1),
    ],
)
def test_bounds_checks_of_flat_and_of_index_arrays(launch, access):
    helper = rt.device_func(access)

    @rt.kernel
    def k(item, i, x):
        helper(x, i)

    launch(k, 1, np.array([-4]), np.zeros(4))
    with pytest.raises(IndexError, match="out of bounds"):
        launch(k, 1, np.array([4]), np.zeros(4))


def test_a_callee_keeps_its_own_bounds_check(launch):
    checked = numba.njit(boundscheck=True)(lambda x, i: x[i])
    with pytest.raises(IndexError, match="out of bounds"):
        launch(rt.kernel(lambda item, x: print(checked(x, 4))), 1, np.zeros(4))


def test_a_failed_check_writes_nothing(device, monkeypatch):
    monkeypatch.setenv("NUMBA_RT_BOUNDSCHECK", "1")

    @rt.kernel
    def k(item, local, x):
        local[item.get_local_id(0)] = 1
        rt.group_barrier(item.get_group())
        x[item.get_global_id(0)] = local[0]

    x = rt.zeros(64, device=device)
    with pytest.raises(IndexError, match=r"work-item (5\d|6\d)[\s\S]*x\[item"):
        k[64, 32](rt.LocalAccessor(32, "f8"), x[:50])
    assert_array_equal(x.to_numpy(), np.arange(64) < 50)
    with pytest.raises(IndexError, match=r"local\[item"):
        k[64, 32](rt.LocalAccessor(31, "f8"), x)


def test_print_gives_pythons_text(anywhere, capsys):
    @rt.kernel
    def k(item, x, big):
        print('100% of %d {0} \\ "é"', -3, big, np.int8(-1), x[0], x[1] > 0, 0.1, 1e300, 1 - 2j)
        print()
        print((1, 2.5), "", None, x[1], np.float64(x[0]))

    anywhere(k, 1, np.float32([0.1, np.nan]), np.uint64(2**64 - 1))
    assert capsys.readouterr().out == (
        f'100% of %d {{0}} \\ "é" -3 {2**64 - 1} -1 0.1 False 0.1 1e+300 (1-2j)\n\n'
        "(1, 2.5)  None nan 0.10000000149011612\n"
    )


@rt.kernel
def count_aloud(item, x, label):
    if item.get_id(0) % 3:
        print(label, item.get_id(0))


def test_every_item_prints_whole_lines_and_launches_keep_their_order(device, capsys):
    x = rt.zeros(1, device=device)
    for label in range(3):
        rt.call_kernel_async(count_aloud, 3000, [], x, label)
    x.queue.wait()
    lines = [tuple(map(int, line.split())) for line in capsys.readouterr().out.splitlines()]
    assert [label for label, _ in lines] == np.repeat(range(3), 2000).tolist()
    assert sorted(lines) == [(label, i) for label in range(3) for i in range(3000) if i % 3]


def test_too_much_printing_is_cut_with_a_notice(launch, capsys):
    launch(count_aloud, 1_000_000, np.zeros(1), 7)
    *lines, notice = capsys.readouterr().out.splitlines()
    assert len(set(lines)) == len(lines) > 40_000 and all(line.startswith("7 ") for line in lines)
    assert "the rest is lost" in notice
