"""numba drops the keywords of calls in a `try` statement; functions with our values keep them."""

import sys

import numba
import numpy as np
import pytest

import numba_rt as rt


@numba.njit
def digits(a=1, b=2, c=3):
    if a < 0:
        raise ValueError
    return a * 100 + b * 10 + c


def everywhere(x, a):
    results = np.zeros(5, np.int64)
    try:
        results[0] = digits(c=digits(b=0) - 100, b=x.size)
        results[1] = digits(
            a,
            c=7,
        )
    except Exception:
        results[2] = digits(b=9)
    else:
        results[3] = digits(c=5, a=4)
    finally:
        results[4] = digits(c=8)
    return results


@pytest.mark.parametrize("jit", [numba.njit, rt.dpjit])
def test_keywords_go_to_their_parameters(jit):
    x, compiled = rt.zeros(4, device="host"), jit(everywhere)
    for a in (6, -1):
        assert compiled(x, a).tolist() == everywhere(x, a).tolist()


def test_in_dpjit_with_only_numpy_arrays():
    x = np.zeros(4)
    assert rt.dpjit(everywhere)(x, 6).tolist() == everywhere(x, 6).tolist()


def test_our_own_functions_and_inlined_callees():
    @numba.njit(inline="always")
    def inlined(n):
        try:
            n = digits(c=n)
        except Exception:
            n = 0
        return n

    @numba.njit
    def make(n):
        try:
            return rt.zeros(inlined(n), usm_type="shared", device="host").usm_type, inlined(n)
        except Exception:
            return "", 0

    assert make(7) == ("shared", 127)


made = numba.njit(lambda: rt.zeros(4, device="host"))


def test_with_an_array_that_only_a_callee_names():
    size = numba.njit(lambda: made().size)

    def through_callees():
        x = made()
        try:
            return digits(c=size()), np.zeros(len(x), dtype=np.float32).itemsize
        except Exception:
            return 0, 0

    assert numba.njit(through_callees)() == through_callees() == (124, 4)


def test_keywords_that_are_in_the_order_of_their_parameters():
    def in_order(make):
        x = make()
        try:
            return digits(7, b=x.size), np.zeros(8, dtype=np.float32).itemsize
        except Exception:
            return 0, 0

    assert numba.njit(in_order)(made) == in_order(made) == (743, 4)


def to_an_inner_function(x):
    def difference(a, b):
        return a - b

    try:
        return difference(b=x.size, a=1)
    except Exception:
        return 0


def in_an_inner_function(x):
    def inner(n):
        try:
            n = digits(c=n)
        except Exception:
            n = 0
        return n

    return inner(x.size)


apply = numba.njit(lambda function, n: function(n))


def in_a_function_that_is_passed_on(x):
    def inner(n):
        try:
            n = digits(c=n)
        except Exception:
            n = 0
        return n

    return apply(inner, x.size)


@pytest.mark.parametrize(
    "function", [to_an_inner_function, in_an_inner_function, in_a_function_that_is_passed_on]
)
def test_inner_functions_in_dpjit(function):
    x = np.zeros(4)
    assert rt.dpjit(function)(x) == (-3 if function is to_an_inner_function else 124)


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="its calls carry their keywords")
def test_what_cannot_be_restored_is_refused():
    def through_an_argument(make):
        try:
            return digits(c=make().size)
        except Exception:
            return 0

    with pytest.raises(rt.CompileError, match=r"(?s)by position.*return digits\(c=make"):
        numba.njit(through_an_argument)(made)
    with pytest.raises(rt.CompileError, match=r"(?s)by position.*return difference\(b="):
        numba.njit(to_an_inner_function)(made())
