"""Branches, loops and helpers, against the same functions run as plain Python."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import numba_rt as rt


def collatz_steps(i, x):
    n, steps = x[i] + 1, 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        steps += 1
    return steps


def first_divisor(i, x):
    for d in range(2, x[i]):
        if d * d > x[i]:
            break
        if x[i] % d == 0:
            return d
    return -i


def nested_exits(i, x):
    total = 0
    for a in range(i % 5):
        for b in range(7):
            if (a + b + i) % 4 == 0:
                continue
            if x[(i + b) % len(x)] % 11 == 0:
                break
            if total > 150:
                return -a
            total += a * b + x[b]
        else:
            total -= 3
    return total


def uniform_loop_under_a_divergent_branch(i, x):
    total, last = 0, -1
    if x[i] % 2:
        for j in range(len(x)):
            if x[j] > 95:
                last = j
                break
            total += x[j] * i
    return total + last


def uniform_value_leaves_a_divergent_loop(i, x):
    j = 0
    while x[j] < x[i]:
        j += 1
    return j


def swapping_variables(i, x):
    a, b, c = i, 1, x[i]
    for _ in range(x[i] % 7):
        a, b, c = b, c, a + b
    return a + 100 * b + 10000 * c


def guarded_division(i, x):
    divisor = x[i] % 3
    return 100 // divisor if divisor else x[0] // (i + 1)


def many_cases(i, x):
    case = x[i] & 7
    if case == 0:
        return x[1]
    if case == 1:
        return i * 3
    if case in (2, 5):
        return -i
    return x[case] if case == 7 else 11


def sum_with_a_closed_form(i, x):
    total = 0
    for j in range(x[i]):
        total += j * j
    return total


def tuples(i, x):
    best = (0, 0.5)
    for position, (a, b) in enumerate(zip(x[:5], x[i % 9 :])):  # noqa: B905
        if a + b > best[1]:
            best = (position, float(a + b))
    return best[0] + int(best[1]) + (3, 1, 4)[i % 3]


def steps_backwards(i, x):
    total = 0
    for j in range(x[i], i - 40, -(1 + i % 3)):
        total += j
    return total


@pytest.mark.parametrize(
    "function",
    [
        collatz_steps,
        first_divisor,
        nested_exits,
        uniform_loop_under_a_divergent_branch,
        uniform_value_leaves_a_divergent_loop,
        swapping_variables,
        guarded_division,
        many_cases,
        sum_with_a_closed_form,
        tuples,
        steps_backwards,
    ],
)
def test_against_python(launch, function):
    helper = rt.device_func(function)

    @rt.kernel
    def k(item, x, out):
        out[item.get_id(0)] = helper(item.get_id(0), x)

    x = np.random.default_rng(5).integers(0, 100, 203)
    x[32:64] = 42  # whole gangs that agree
    expected = [function(i, x.tolist()) for i in range(x.size)]
    assert_array_equal(launch(k, x.size, x, np.zeros_like(x)), expected)


@pytest.mark.parametrize("bound", [-5, 0, 15, 16, 17, 40, 2**63 - 1, -(2**63)])
def test_guards_on_ids(launch, bound):
    @rt.kernel
    def k(item, bound, offset, out):
        i = item.get_id(0)
        if i < bound:
            out[0, i] = 1
        if i != bound and not i == 0:  # noqa: SIM201
            out[1, i] = 1
        if bound <= 30 - 2 * i or i > 70:
            out[2, i] = 1
        if i + offset > bound:
            out[3, i] = 1
        if np.uint64(i - 20) < np.uint64(bound):
            out[4, i] = 1

    i, offset = np.arange(80), 2**63 - 40
    expected = [i < bound, (i != bound) & (i != 0), (bound <= 30 - 2 * i) | (i > 70)]
    expected += [i + offset > bound, (i - 20).astype("u8") < bound % 2**64]
    assert_array_equal(launch(k, 80, bound, offset, np.zeros((5, 80), bool)), expected)


def test_helpers_of_one_name_stay_apart(launch):
    def scaler(factor):
        return rt.device_func(lambda value: value * factor)

    by_three, by_five = scaler(3), scaler(5)

    @rt.kernel
    def k(item, out):
        out[0], out[1] = by_three(7), by_five(7)

    assert launch(k, 1, np.zeros(2, "i8")).tolist() == [21, 35]


def test_a_helper_takes_the_item_keywords_and_defaults(launch):
    @rt.device_func
    def position(item, scale=2, shift=0):
        return item.get_id(0) * scale + shift

    @rt.kernel
    def k(item, out):
        out[item.get_id(0)] = position(item, shift=1)

    assert_array_equal(launch(k, 20, np.zeros(20, "i8")), np.arange(1, 41, 2))


def test_a_launch_sees_the_present_closure_variable(launch):
    factor = 2

    @rt.kernel
    def k(item, out):
        out[0] = factor

    launch(k, 1, np.zeros(1))
    factor = 3
    assert launch(k, 1, np.zeros(1))[0] == 3


def test_names_that_are_not_identifiers(launch):
    def température(élément, données):
        données[élément.get_id(0)] = 1

    température.__name__ = 'a "name" with %s and \\'
    assert launch(rt.kernel(température), 3, np.zeros(3)).all()
