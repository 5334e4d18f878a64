"""Inner functions, star arguments and unset variables, against the same source in Python."""

import collections

import numpy as np
import pytest

import numba_rt as rt

Grid = collections.namedtuple("Grid", "n h")


def keywords_and_defaults(i):
    def mix(a, b=1, c=2, *, d=i):
        return 1000 * a + 100 * b + 10 * c + d

    i += 1  # after the default was taken
    return mix(i, c=7) + 10**4 * mix(i, 5) + 10**8 * mix(d=3, b=4, a=i)


def nonlocal_set_twice(i):
    level = 0

    def raise_level(by):
        nonlocal level
        level = 5
        level += by
        if by > 1:
            level *= 2
        return level

    return level + 100 * raise_level(i) + 10**4 * level


def nested_and_defined_later(i):
    def outer(x: int) -> int:
        def bump(by=2):
            nonlocal x
            x += by
            x += later(by=x)

        bump()
        bump(by=i)
        return x

    def later(by):
        return by * i

    return outer(1) + 1000 * outer(x=i)


def made_by_another(i):
    def adder(n):
        return lambda v, times=1: v + n * times

    one, some = adder(1), adder(i)
    return one(5, times=3) + 100 * some(2, times=4)


def stars(i):
    pair = (i, 3)
    return (lambda a, b, c: a - b * c)(7, *pair) + (lambda *rest: rest[-1] * len(rest))(1, i)


@rt.device_func
def flat(grid, x, y):
    return x * grid.n + y + grid.h


def star_after_a_named_tuple(i):
    at = (3, i)
    return flat(Grid(i + 2, 0.5 * i), *at)


def set_wherever_it_is_read(i):
    if i > 1:
        late = 2 * i
    return late if i > 2 else -1


FUNCTIONS = [
    *(keywords_and_defaults, nonlocal_set_twice, nested_and_defined_later, made_by_another),
    *(stars, star_after_a_named_tuple, set_wherever_it_is_read),
]


def calling(function):
    helper = rt.device_func(function)

    @rt.kernel
    def k(item, out):
        out[item.get_id(0)] = helper(item.get_id(0))

    return k


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_as_in_python(launch, function):
    assert launch(calling(function), 4, np.zeros(4)).tolist() == list(map(function, range(4)))


@pytest.mark.parametrize("function", FUNCTIONS[:5], ids=lambda function: function.__name__)
def test_as_in_python_in_the_host_code_of_dpjit(function):
    assert list(map(rt.dpjit(function), range(4))) == list(map(function, range(4)))


def test_comprehensions_that_call_an_inner_function():
    def table(n):
        def scaled(v, by=1):
            return v * by

        return np.array([[scaled(i, by=j) for j in range(3)] for i in range(n)])

    assert rt.dpjit(table)(4).tolist() == table(4).tolist()


def test_an_update_through_an_unused_view_is_kept(launch):
    row_of = rt.device_func(lambda a, i: a[i])

    @rt.kernel
    def k(item, a):
        def double(i):
            row = row_of(a, i)
            row *= 2

        double(item.get_id(0))

    assert (launch(k, 2, np.ones((2, 3))) == 2).all()


def unknown_keyword(i):
    return (lambda v: v)(i, by=2)


def recursive(i):
    def down(n):
        return 0 if n == 0 else down(n - 1)

    return down(i)


apply = rt.device_func(lambda function: function())


def nonlocal_passed_on(i):
    count = 0

    def bump():
        nonlocal count
        count = 1

    apply(bump)
    return count


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (unknown_keyword, "keyword argument 'by'"),
        (recursive, "recursion"),
        (nonlocal_passed_on, "not passed on"),
    ],
)
def test_refusals(function, reason):
    with pytest.raises(rt.CompileError, match=f"(?s){reason}.*{function.__name__}"):
        calling(function)[1](np.zeros(1))


def after_a_branch(i):
    if i > 0:
        x = 5
    return x


def after_an_empty_loop(i):
    for x in range(i):  # noqa: B007
        pass
    return x


def in_a_second_call(i):
    def positive(v):
        if v > 0:
            x = v
        return x

    total = 0
    for step in range(2):
        total += positive(i + 1 - step)
    return total


@pytest.mark.parametrize("function", [after_a_branch, after_an_empty_loop, in_a_second_call])
def test_reading_an_unset_variable_raises(launch, function):
    with pytest.raises(UnboundLocalError, match=r"(?s)'x' is read before.*work-item 0.*return x"):
        launch(calling(function), 4, np.zeros(4))
    with pytest.raises(UnboundLocalError, match="'x' is read before"):
        rt.dpjit(function)(0)
