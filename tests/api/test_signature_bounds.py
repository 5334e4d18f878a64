"""A Python integer must fit the type that a kernel's signature gives it."""

import numba
import pytest

import numba_rt as rt


@rt.kernel("void(i1, UniTuple(u4, 2), i8[:])")
def add(item, small, pair, out):
    out[item.get_id(0)] = small + pair[1]


@pytest.mark.parametrize("decorate", [lambda f: f, numba.njit], ids=["python", "njit"])
def test_an_integer_that_does_not_fit_is_an_error(device, decorate):
    launch, out = decorate(lambda *args: add[3](*args)), rt.zeros(3, "i8", device=device)
    for small, pair, words in [
        (128, (0, 0), "int8 in the argument 'small'"),
        (-129, (0, 0), "int8 in the argument 'small'"),
        (0, (0, -1), "uint32 in the argument 'pair'"),
    ]:
        with pytest.raises(OverflowError, match=f"out of bounds for {words}"):
            launch(small, pair, out)
    assert not out.to_numpy().any()
    launch(-128, (0, 2**32 - 1), out)
    assert out.to_numpy().tolist() == [2**32 - 129] * 3
