"""Every ufunc that numba has for a dtype, on scalars at the edges, against NumPy."""

import itertools

import numpy as np
import pytest
from numba.np import ufunc_db

import numba_rt as rt

FLOATS = [-np.inf, -7.5, -1, -0.0, 0, 0.1, 0.5, 1, 2, 2.5, 9, np.inf, np.nan]
COMPLEXES = [0, 1, -1, 1j, -2.5j, 0.5 + 0.25j, -3 + 2j, -0.75 - 1.5j, 4 - 0.1j]


def edges(dtype):
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        values = {info.min, info.min + 1, -7, -1, 0, 1, 2, 3, 12, 64, info.max - 1, info.max}
        return sorted(value for value in values if value >= info.min)
    return {"b": [False, True], "f": FLOATS, "c": COMPLEXES}[dtype.kind]


def ufuncs_of(dtype):
    for ufunc in ufunc_db.get_ufuncs():
        inputs = dtype.char * ufunc.nin + "->"
        has_loop = any(loop.startswith(inputs) for loop in ufunc_db.get_ufunc_info(ufunc))
        if has_loop and any(loop.startswith(inputs) for loop in ufunc.types):
            yield ufunc


def operands(ufunc, dtype, x, y):
    """As source. Integers have no negative powers, and no reciprocal of zero."""
    if dtype.kind in "iu" and ufunc is np.power:
        return f"{x}, np.{dtype}({y} & 63)"
    if dtype.kind in "iu" and ufunc is np.reciprocal:
        return f"np.{dtype}({x} | 1)"
    return ", ".join([x, y][: ufunc.nin])


@pytest.mark.parametrize(
    "dtype",
    [
        "i1",
        "f4",
        *(pytest.param(d, marks=pytest.mark.slow) for d in "? u1 i4 i8 u8 f8 c8 c16".split()),
    ],
)
@pytest.mark.slow
def test_ufuncs_on_scalars(launch, dtype):
    dtype = np.dtype(dtype)
    x, y = np.array(list(itertools.product(edges(dtype), repeat=2)), dtype).T.copy()
    calls = [
        f"np.{ufunc.__name__}({operands(ufunc, dtype, 'a', 'b')})" + f"[{k}]" * (ufunc.nout > 1)
        for ufunc in ufuncs_of(dtype)
        for k in range(ufunc.nout)
    ]
    lines = [f"    out[{row}, i] = {call}" for row, call in enumerate(calls)]
    names = {"np": np}
    head = "def k(item, x, y, out):\n    i = item.get_id(0)\n    a, b = x[i], y[i]\n"
    exec(head + "\n".join(lines), names)
    out = np.zeros((len(calls), x.size), dtype)
    launch(rt.kernel(names["k"]), x.size, x, y, out)

    wrong = []
    for call, got in zip(calls, out, strict=True):
        with np.errstate(all="ignore"):
            expected = eval(call, {"np": np, "a": x, "b": y}).astype(dtype)
        if dtype.kind in "fc":
            tolerance = 32 * np.finfo(dtype).eps
            agrees = np.isclose(got, expected, tolerance, tolerance * (dtype.kind == "c"), True)
        else:
            agrees = got == expected
        wrong += [
            f"{call}, {x[i]}, {y[i]}: {got[i]} for {expected[i]}" for i in np.where(~agrees)[0][:2]
        ]
    assert not wrong, "\n".join(wrong)
