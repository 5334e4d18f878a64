"""Tuples, records and captured values; the user's numba functions; array methods; signatures."""

import cmath
import math
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba import float32, float64, int32, int64, void
from numba.extending import overload, register_jitable
from numpy.testing import assert_allclose, assert_array_equal

import numba_rt as rt

State = namedtuple("State", "position velocity")
Swapped = namedtuple("Swapped", "velocity position")


def test_tuples_and_named_tuples(device):
    @rt.kernel
    def k(item, state, settings, nothing):
        (step, (offset, turn)), i = settings, item.get_id(0)
        state.position[i] += step * state.velocity[i] + offset + turn.imag + len(nothing)

    a, b = rt.zeros(3, "f4", device=device), rt.ones(6, "f4", device=device)[::2]
    k[3](State(a, b), (0.5, (np.int8(2), 4j)), ())
    k[3](Swapped(a, b), (2.0, (np.int8(0), 0j)), ())
    assert a.to_numpy().tolist() == [6.5] * 3 and b.to_numpy().tolist() == [14] * 3
    with pytest.raises(rt.ArgumentError, match=r"'settings\[1\]' is a list"):
        k[3](State(a, b), (0.5, [2, 4j]), ())


def test_a_tuple_of_arrays_on_two_devices(sycl):
    with pytest.raises(
        rt.LaunchError, match=r"'state\.velocity' is a NumPy array but 'state\.position'"
    ):
        rt.kernel(lambda item, state: None)[1](State(rt.ones(1, device=sycl), np.ones(1)))


@pytest.mark.parametrize("align", [False, True])
def test_record_arrays(anywhere, align):
    dtype = np.dtype(
        [("alive", "?"), ("mass", "f4"), ("position", "f8", 3), ("id", "i2")], align=align
    )

    @rt.kernel
    def k(item, old, new):
        i = item.get_id(0)
        new[i] = old[len(old) - 1 - i]
        particle = new[i]
        if particle.alive:
            particle["position"][i % 3] += particle["mass"] * 2
        new["id"][i] += i

    old = np.zeros(37, dtype)
    old["alive"], old["mass"], old["id"] = np.arange(37) % 2, np.arange(37), 100
    expected = old[::-1].copy()
    expected["position"][np.arange(37), np.arange(37) % 3] += (
        expected["mass"] * 2 * expected["alive"]
    )
    expected["id"] += np.arange(37, dtype="i2")
    assert_array_equal(anywhere(k, 37, old, np.zeros(37, dtype)), expected)


def test_records_are_told_apart_by_their_fields(device):
    @rt.kernel
    def k(item, records):
        records[0].b += 1

    for fields, expected in (
        ([("a", "i4"), ("b", "i8")], (7, 8)),
        ([("b", "i8"), ("a", "i4")], (8, 7)),
    ) * 2:
        records = rt.full(1, 7, fields, device=device)
        k[1](records)
        assert records.to_numpy().tolist() == [expected]
    assert len(k.signatures) == 2


TABLE = np.arange(60.0).reshape(3, 20)


@pytest.mark.parametrize(
    "table",
    [
        TABLE[0],
        TABLE[:, 1],
        TABLE[0, ::-2],
        TABLE.T,
        TABLE[:, :2],
        TABLE.astype("i1")[1, :3],
        np.arange(50_001.0),
        TABLE[0] * 1j,
        (3, 1, 4),
    ],
    ids=["row", "column", "reversed", "fortran", "block", "bytes", "large", "complex", "tuple"],
)
def test_captured_constants(launch, table):
    @rt.kernel
    def k(item, out):
        out[item.get_id(0)] = table[item.get_id(0)]

    assert_array_equal(launch(k, len(table), np.zeros_like(table)), table)


def clipped(x):
    raise NotImplementedError


@overload(clipped)
def _(x):
    return (lambda x: min(x, 2.0)) if isinstance(x, numba.types.Float) else None


@register_jitable
def doubled(x):
    return 2 * x


@numba.njit
def norm(vector):
    total = 0.0
    for value in vector:
        total += doubled(value) ** 2
    return math.sqrt(total)


@numba.vectorize
def difference(a, b):
    return a - b


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_users_numba_functions(launch, dtype):
    @rt.kernel
    def k(item, x, out):
        row = x[item.get_id(0)]
        out[item.get_id(0)] = difference(norm(row), clipped(row[0] * 3.0)) + clipped(7.0)

    x = np.random.default_rng(0).random((20, 3), dtype)
    expected = 2 * np.linalg.norm(x, axis=1) - np.minimum(3 * x[:, 0], 2) + 2
    assert_allclose(launch(k, 20, x, np.zeros(20)), expected, 1e-6)
    assert_allclose(norm(x[0]), 2 * np.linalg.norm(x[0]), 1e-6)


@pytest.mark.parametrize(
    ("decorator", "function", "value"),
    [
        (numba.njit("i4(f8)"), lambda a: a * 10, 2.27),
        (numba.njit("f8(f8)"), lambda a: a // 2 + a**-1, 2),
        (numba.njit("f8(f8)"), lambda a: (a + 1e9) - 1e9, np.float32(2.25)),
        (numba.vectorize(["u1(i8)"]), lambda a: a * 100, 3),
    ],
)
def test_a_callees_signature_converts_as_under_njit(launch, decorator, function, value):
    helper = decorator(function)

    @rt.kernel
    def k(item, x, out):
        out[0] = helper(x[0])

    assert launch(k, 1, np.array([value]), np.zeros(1))[0] == helper(value)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-5), ("f8", 1e-13)])
def test_numpys_scalar_functions(launch, dtype, tolerance):
    def compute(a, b):
        return (
            *(np.sqrt(a), np.exp(a), np.log1p(a), np.arctan2(a, b), np.hypot(a, 2.0), np.tanh(a)),
            *(np.minimum(a, b), np.maximum(a, 0.5), np.abs(b), np.floor(b), np.rint(b), np.sign(b)),
            *(
                np.power(a, b),
                np.square(b),
                np.cbrt(b),
                np.deg2rad(a),
                np.logaddexp(a, b),
                np.fmax(a, b),
            ),
        )

    helper = rt.device_func(compute)

    @rt.kernel
    def k(item, x, y, out):
        for row, value in enumerate(helper(x[item.get_id(0)], y[item.get_id(0)])):
            out[row, item.get_id(0)] = value

    rng = np.random.default_rng(0)
    x, y = rng.uniform(0.1, 3, 40).astype(dtype), rng.uniform(-3, 3, 40).astype(dtype)
    assert_allclose(launch(k, 40, x, y, np.zeros((18, 40))), compute(x, y), tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("c8", 1e-5), ("c16", 1e-13)])
@pytest.mark.parametrize(
    "name", "sqrt exp log log10 sin cos tan sinh tanh asin acos atan acosh phase".split()
)
@pytest.mark.slow
def test_cmath(launch, name, dtype, tolerance):
    function = getattr(cmath, name)

    @rt.kernel
    def k(item, z, out):
        value = z[item.get_id(0)]
        out[item.get_id(0)] = (
            function(value) + cmath.rect(*cmath.polar(value)) + np.power(value, value)
        )

    z = np.random.default_rng(0).uniform(-2, 2, 40).view("c16").astype(dtype)
    expected = [function(value) + value + value**value for value in z.tolist()]
    assert_allclose(launch(k, 20, z, np.zeros(20, "c16")), expected, tolerance, tolerance)


@pytest.mark.parametrize("dtype", ["i2", "f4"])
@pytest.mark.slow
def test_array_methods(anywhere, dtype):
    @rt.kernel
    def k(item, x, out):
        block, row = x[item.get_id(0)], out[item.get_id(0)]
        row[0], row[1], row[2], row[3] = (
            block.sum(),
            block.min(),
            block[:, 1].max(),
            np.max(block.T),
        )
        row[4], row[5], row[6] = (
            block.reshape(-1, 2)[4, 1],
            block.reshape((2, 3, 2))[1, 0, 1],
            block.ravel()[7],
        )
        row[7], row[8] = block[1].argmax(), block[0, :2].prod()

    x = np.random.default_rng(0).integers(-99, 99, (20, 3, 4)).astype(dtype)
    flat = x.reshape(20, 12)
    expected = [
        flat.sum(1),
        flat.min(1),
        x[:, :, 1].max(1),
        flat.max(1),
        flat[:, 9],
        flat[:, 7],
        flat[:, 7],
    ]
    expected += [x[:, 1].argmax(1), x[:, 0, :2].prod(1)]
    assert_array_equal(anywhere(k, 20, x, np.zeros((20, 9))).T, expected)


ASSIGNMENTS = [
    "a[1] = 7",
    "a[:, ::2] = -1",
    "a[0, :2] = (5, 6)",
    "a[2] = b[1]",
    "a[...] = b[::-1]",
    "a[:] = b[0]",
    "a[:, :1] = b[:1, 2:3]",
    "a[0] = a[3]",
    "a[:, 0] = a[:, 1]",
    "a[0, 1:] = a[0, :-1]",
    "a[0, :-1] = a[0, 1:]",
    "a[1:, :-1] = a[:-1, 1:]",
    "a[:] = a",
    "a[0] = a[:, 0]",
    "a[1] *= 2",
    "a[1:3] += b[0]",
    "a[:0] = b[:0]",
    "a[0, :3] = (1, 2.5, b[0, 3])",
    "a[1][b[0, 1:3]] = 9",
]


@pytest.mark.parametrize("statement", ASSIGNMENTS)
@pytest.mark.slow
def test_slice_assignment(launch, statement):
    namespace = {}
    exec(f"def assign(a, b): {statement}", namespace)
    assign = rt.device_func(namespace["assign"])

    @rt.kernel
    def k(item, b, a):
        assign(a[item.get_id(0)], b)

    a, b = np.arange(20 * 16.0).reshape(20, 4, 4), np.arange(16, dtype="i4").reshape(4, 4)
    expected = a.copy()
    for block in expected:
        assign(block, b)
    assert_array_equal(launch(k, 20, b, a), expected)


def mismatched(item, a):
    a[:2] = a[1:]


def needs_a_copy(item, a):
    a[:] = a[::-1]


def reshapes_wrongly(item, a):
    a[0] = a.reshape(3, -1)[0, 0]


def minimum_of_nothing(item, a):
    a[0] = a[:0].min()


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (mismatched, "another shape"),
        (needs_a_copy, "overlap"),
        (reshapes_wrongly, "size"),
        (minimum_of_nothing, "zero-size"),
    ],
)
@pytest.mark.slow
def test_array_operations_that_cannot_be_done_raise(launch, function, words):
    with pytest.raises(ValueError, match=rf"{words}[\s\S]*in {function.__name__}"):
        launch(rt.kernel(function), 1, np.arange(100))


def test_a_signature_converts_and_restricts(device):
    item = rt.types.ItemType(1)

    @rt.kernel([void(item, float64, float32[::1]), (item, int32, int64[:])])
    def k(item, a, x):
        x[0] = (x[0] + a) - a

    floats, integers = rt.full(1, 0.25, "f4", device=device), rt.ones(1, int, device=device)
    k[1](1e9, floats)  # a declared float64 is not weak
    k[1](2.5, integers)
    assert (float(floats[0]), int(integers[0])) == (0.25, 1)
    with pytest.raises(rt.ArgumentError, match=r"no signature takes.*float64, 1d"):
        k[1](1.0, rt.ones(1, device=device))
    with pytest.raises(rt.ArgumentError, match=r"no signature takes \(Item\(2\)"):
        k[rt.Range(1, 1)](1.0, floats)


def test_signatures_as_text_and_on_helpers(launch):
    @rt.device_func("i4(f8)")
    def whole(x):
        return x

    @rt.kernel("void(f4[:], f4[:])")
    def k(item, local, x):
        local[0] = whole(x[0])
        x[0] = local[0]

    assert launch(k, rt.NdRange(1, 1), rt.LocalAccessor(1, float32), np.float32([2.7]))[0] == 2


def test_a_signature_with_an_item_is_checked_at_once():
    with pytest.raises(rt.CompileError, match="get_id"):
        rt.kernel((rt.types.NdItemType(1),))(lambda item: print(item.get_id(0)))
    with pytest.raises(TypeError, match="takes 0 arguments"):
        rt.kernel("void(f4)")(lambda item: None)
    with pytest.raises(TypeError, match="returns nothing"):
        rt.kernel("f4()")(lambda item: None)


def test_only_fastmath_reassociates(launch):
    cancel = rt.device_func(lambda a, b: (a + b) - b)

    def body(item, x):
        x[0] = cancel(x[0], x[1])

    for fastmath, expected in ((False, 0), ({"nnan"}, 0), (True, 1)):
        assert launch(rt.kernel(fastmath=fastmath)(body), 1, np.float32([1, 1e30]))[0] == expected
