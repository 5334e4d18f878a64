"""`Const` parameters, None, functions and records as arguments, and tuples stored in records."""

import math
import re

import numba
import numpy as np
import pytest

import numba_rt as rt

equal = np.testing.assert_array_equal
PARTICLE = np.dtype([("id", "i2"), ("pos", "f8", 2), ("tag", [("on", "?"), ("z", "c8")])])


@rt.kernel
def window(item, x, radius: rt.Const[int], how: "rt.Const", dtype: rt.Const, out):
    (i,) = item.get_id()
    values = rt.PrivateArray(2 * radius + 1, dtype)
    for k in range(-radius, radius + 1):
        values[k + radius] = x[(i + k) % len(x)]
    if how == "sum":
        out[i] = values.sum()
    elif how == "ends":
        out[i] = (values[0], 1)[radius - radius] - values[-1]
    else:
        out[i] = x.no_such_attribute


def test_constants_size_arrays_and_choose_branches(anywhere):
    x = np.arange(9.0) ** 2 + 0.5
    sums = sum(np.roll(x, k) for k in range(-2, 3))
    equal(anywhere(window, 9, x, np.int32(2), "sum", np.float32, np.zeros(9)), sums)
    ends = np.roll(x.astype(int), 1) - np.roll(x.astype(int), -1)
    equal(anywhere(window, 9, x, 1, "ends", np.dtype("i4"), np.zeros(9)), ends)


def test_each_value_has_one_compilation():
    @rt.kernel
    def show(item, out, value: rt.Const = (1, 2.5)):
        if isinstance(value, tuple):
            first, second = value
            out[0] = first - second
        else:
            out[0] = math.atan2(value, -1)

    out = np.zeros(1)
    for value in (0.0, -0.0, 0, np.int8(0), np.float64(0), 0.0):
        show[1](out, value)
        assert out[0] == math.atan2(value, -1)
    assert len(show.signatures) == 3
    for arguments, expected in (((), -1.5), (([1, 2.5],), -1.5), (((4, 1),), 3)):
        show[1](out, *arguments)
        assert out[0] == expected
    assert len(show.signatures) == 5
    with pytest.raises(rt.ArgumentError, match="'value' is a ndarray, but a Const is a number"):
        show[1](out, value=out)
    with pytest.raises(rt.ArgumentError, match=r"'radius' is a float, but is annotated Const\[int"):
        window[1](out, 1.0, "sum", float, out)


def test_a_short_loop_over_a_constant_unrolls():
    def powers(item, x, n):
        i = item.get_id(0)
        for _ in range(n):
            x[i] = x[i] * x[i] + 0.25

    def has_loop():
        text = rt.kernel(powers).compile_for(8, np.ones(8), 5).stages["optimised_llvm"]
        return bool(re.search(r"\bphi\b", text)), text.count("fmul")

    assert has_loop()[0]
    powers.__annotations__["n"] = rt.Const
    assert has_loop() == (False, 5)


@rt.device_func
def scaled(value, i, weights=None):
    return value if weights is None else value * weights[i]


@rt.kernel
def apply(item, function, x, out, bias=None, weights=None):
    i = item.get_id(0)
    if bias is None:
        bias = 0.5
    out[i] = scaled(function(x[i]), i, weights) + bias
    if weights is not None and weights[i] > 1:
        out[i] = -out[i]


@rt.device_func
def cube(t):
    return t * t * t


def test_none_and_functions_as_arguments(device):
    x = np.arange(4.0)
    on_device, out = rt.to_device(x, device=device), rt.zeros(4, device=device)
    for function in (cube, numba.njit(lambda t: t + 1), lambda t: 2 * t, np.negative):
        apply[4](function, on_device, out)
        equal(
            out.to_numpy(), np.array([getattr(function, "py_func", function)(t) for t in x]) + 0.5
        )
    apply[4](cube, on_device, out, None, weights=on_device)
    equal(out.to_numpy(), (x**4 + 0.5) * [1, 1, -1, -1])


def test_records(anywhere):
    @rt.kernel
    def fill(item, model, a):
        i = item.get_id(0)
        a[i, 0] = (i, (0.5 * i, model.pos[1]), (i > 1, model["tag"].z))
        a[i, 1] = model
        a[i, 2:] = (model["id"], 0.25, (True, 1))
        a[i, 3]["tag"] = (False, 2j)

    model = np.array([(7, (1.5, 2.5), (True, 3 - 1j))], PARTICLE)[0]
    expected = np.zeros((3, 4), PARTICLE)
    for i in range(3):
        expected[i, 0], expected[i, 1] = (i, (0.5 * i, 2.5), (i > 1, 3 - 1j)), model
    expected[:, 2:] = (7, 0.25, (True, 1))
    expected[:, 3]["tag"] = (False, 2j)
    equal(anywhere(fill, 3, model, np.zeros((3, 4), PARTICLE)), expected)


def test_a_tuple_fills_fields_in_the_order_of_their_names():
    @rt.kernel
    def fill(item, a):
        a[item.get_id(0)] = (1, 2)

    a = np.full(2, 7, [("x", "i8"), ("kept", "i2"), ("y", "f8")])
    fill[2](a[["y", "x"]])
    assert a.tolist() == [(2, 7, 1)] * 2

    @rt.dpjit
    def fill_in_a_loop(a):
        for i in rt.prange(len(a)):
            a[i] = (3, 4)
        a[0] = (5, 6)

    fill_in_a_loop(a[["x", "y"]])
    assert a.tolist() == [(5, 7, 6), (3, 7, 4)]
    fill_in_a_loop(a[["y", "x"]])
    assert a.tolist() == [(6, 7, 5), (4, 7, 3)]


def test_a_lambda_in_a_loop_is_compiled_once():
    kernel, x = rt.kernel(apply.py_func), np.zeros(1)
    for _ in range(3):
        kernel[1](lambda t: t + 1, x, x)
    assert (x[0], len(kernel.signatures)) == (4.5, 1)


def test_a_passed_record_is_read_only():
    def field(item, record):
        record["id"] = 1

    def inner(item, record):
        record.tag.on = True

    def array(item, record):
        record.pos[0] = 1

    for function in (field, inner, array):
        with pytest.raises(rt.CompileError, match="read-only"):
            rt.kernel(function)[1](np.zeros(1, PARTICLE)[0])


def test_fields_of_an_array_are_views(device):
    expected = np.zeros(3, PARTICLE)
    a = rt.to_device(expected, device=device)
    for each in (a, expected):
        each["id"], each["tag"]["z"][1:] = [1, 2, 3], 2j
    apply[3](cube, a["id"], a["pos"][:, 1])
    expected["pos"][:, 1] = [1.5, 8.5, 27.5]
    equal(a.to_numpy(), expected)
    equal(a["pos"].to_numpy(), expected["pos"], strict=True)
    with pytest.raises(ValueError, match="no field of name mass"):
        a["mass"]


def test_in_prange_loops(device):
    @rt.dpjit
    def loop(x, settings, function, weights, a):
        total = 0.0
        for i in rt.prange(x.size):
            if (weighted := scaled(function(x[i]), i, weights)) > 1:
                total += weighted * settings["gain"]
            a[i] = (i, 0.5 * i)
        if weights is not None:
            for i in rt.prange(x.size):
                x[i] = weights[i]
        return total

    settings = np.array([(2.5, 1)], [("gain", "f8"), ("mode", "i8")])[0]
    a = rt.zeros(4, [("id", "i8"), ("w", "f8")], device=device)
    x = rt.to_device(np.arange(4.0), device=device)
    assert loop(x, settings, cube, None, a) == 2.5 * 35
    assert a.to_numpy().tolist() == [(i, 0.5 * i) for i in range(4)]


def test_constants_in_prange_loops(device):
    @rt.dpjit
    def loop(x, function, shape: rt.Const, dtype: rt.Const = np.int8):
        for i in rt.prange(len(x)):
            values = rt.PrivateArray((shape[0] + 1, shape[1]), dtype, True)
            x[i] = function(values.size * values.itemsize)

    x = rt.zeros(2, device=device)
    loop(x, lambda t: -t, (1, 3))
    loop(x[1:], cube, dtype=np.dtype("f4"), shape=[0, 2])
    assert x.to_numpy().tolist() == [-6, 512]


RADIUS = 1


def test_launches_from_compiled_code(device):
    @numba.njit
    def run(x, record, out, again):
        first = rt.submit(window, len(x), x, RADIUS, "sum", np.float64, out)
        rt.submit(apply, len(x), cube, out, again, None, depends_on=[first]).wait()
        add_field[len(x)](record, again)

    @rt.kernel
    def add_field(item, record, out, factor: rt.Const = 2.0):
        out[item.get_id(0)] += factor * record.pos[1]

    x = np.arange(5.0)
    arrays = [rt.to_device(x, device=device) for _ in range(3)]
    run(arrays[0], np.array([(7, (1.5, 2.5), (True, 0))], PARTICLE)[0], *arrays[1:])
    equal(arrays[2].to_numpy(), (x + np.roll(x, 1) + np.roll(x, -1)) ** 3 + 5.5)
    with pytest.raises(numba.TypingError, match="'radius' is a Const, so compiled code must give"):
        numba.njit(lambda x, r: window[1](x, r, "sum", np.float64, x))(x, 1)


def test_submit_returns_one_event(device):
    x = rt.to_device(np.arange(4.0), device=device)
    first = rt.submit(apply, 4, cube, x, x)
    assert isinstance(first, rt.Event)
    rt.submit(apply, 4, np.negative, x, out=x, depends_on=[first]).wait()
    equal(x.to_numpy(), -(np.arange(4.0) ** 3))
