"""`reduce`, `vectorize` and `guvectorize`, against NumPy."""

import numpy as np
import pytest

from numba_rt import cuda
from numba_rt.cuda.kernels.transpose import transpose

pytestmark = pytest.mark.usefixtures("cuda_device")

RANDOM = np.random.default_rng(0)
CUBE = RANDOM.integers(-9, 9, (3, 4, 5)).astype(np.float32)


def same(got, expected, on_device=False):
    assert cuda.is_cuda_array(got) == on_device
    np.testing.assert_array_equal(np.asarray(got), expected, strict=True)


@cuda.vectorize(["int32(int32, int32)", "float32(float32, float32)", "(float64, float64)"])
def twice_less(a, b):
    return 2 * a - b


@cuda.guvectorize(
    ["(float32[:, :], float32[:], float32, float32[:], int64[:])"], "(m,n),(n),()->(m),()"
)
def product(matrix, vector, offset, result, positives):
    positives[0] = 0
    for i in range(len(result)):
        result[i] = offset
        for j in range(len(vector)):
            result[i] += matrix[i, j] * vector[j]
        positives[0] += result[i] > 0


def test_reduce():
    @cuda.reduce
    def larger(a, b):
        return max(a, b)

    values, result = RANDOM.permutation(40_000).astype(np.int32), cuda.to_device(np.int32([0, 7]))
    assert larger(values) == 39_999 and larger(values).dtype == np.int32
    assert larger(cuda.to_device(values), size=10) == values[:10].max()
    assert larger(values[:0], init=3) == 3 and larger(values, init=50_000) == 50_000
    assert larger(values, res=result) is None and list(result) == [39_999, 7]
    with pytest.raises(TypeError, match="1D"):
        larger(CUBE)


def test_transpose():
    out = cuda.device_array((5, 4), np.float32)
    assert transpose(cuda.to_device(CUBE[0]), out) is out
    same(out, CUBE[0].T, on_device=True)
    same(transpose(CUBE[1]), CUBE[1].T, on_device=True)


def test_a_ufunc_broadcasts_and_leaves_its_result_where_its_arguments_are():
    for a, b in ((CUBE, CUBE), (CUBE.T, CUBE[:, 0, 0].copy()), (CUBE[0], CUBE[:, :1, :1].copy())):
        same(twice_less(a, b), 2 * a - b)
        same(twice_less(a, cuda.to_device(b)), 2 * a - b, on_device=True)
    same(twice_less(CUBE[:0], 1), CUBE[:0])
    same(twice_less(CUBE, 0.5), 2 * CUBE - 0.5)
    same(twice_less(np.int32([1, 2]), 3), np.int32([-1, 1]))
    same(twice_less(1.5, 1), np.array([2.0]))


def test_a_ufunc_writes_to_any_output():
    host, array = np.zeros((5, 4, 3), np.float32).T, cuda.to_device(CUBE)
    assert twice_less(array, CUBE, out=host) is host
    same(host, CUBE)
    flat = array.ravel()
    twice_less(flat[:-1], flat[:-1], out=flat[1:], stream=cuda.stream())
    same(flat[1:], CUBE.ravel()[:-1], on_device=True)


def test_a_ufunc_reduces():
    add = cuda.vectorize("int64(int64, int64)", target="cuda")(lambda a, b: a + b)
    assert add.reduce(np.arange(1, 1001)) == 500_500 and add.reduce(cuda.to_device([4])) == 4


def test_a_gufunc_broadcasts_its_loop():
    for vectors, offset in ((CUBE[0, 0], 2), (CUBE[:2, :1].copy(), CUBE[:, 0, 0].copy())):
        expected = (CUBE @ vectors[..., None])[..., 0] + np.float32(offset)[..., None]
        result, positives = product(CUBE.astype(np.float64), vectors, offset)
        same(result, expected)
        same(positives, (expected > 0).sum(-1))
    outputs = cuda.device_array_like(expected), np.zeros((2, 3), np.int64)
    assert product(cuda.to_device(CUBE), vectors, offset, *outputs)[0] is outputs[0]
    same(outputs[0], expected, on_device=True)
    same(outputs[1], positives)
    same(product(CUBE[0], CUBE[0, 0], np.float32([1]))[0], CUBE[0] @ CUBE[0, 0] + 1)


def test_a_gufunc_leaves_the_hosts_inputs_alone():
    @cuda.guvectorize("(float32[:], float32[:])", "(n)->()")
    def total(scratch, out):
        for i in range(1, len(scratch)):
            scratch[i] += scratch[i - 1]
        out[0] = scratch[-1]

    given = CUBE.copy()
    same(total(given), CUBE.sum(-1))
    same(given, CUBE)


def test_bad_calls_say_why():
    doubles = cuda.to_device(CUBE.astype(np.float64))
    for error, words, act in (
        (TypeError, r"got \(float32, float64\)", lambda: twice_less(CUBE, doubles)),
        (TypeError, "No matching version", lambda: twice_less(np.int32([1]), 0.5)),
        (TypeError, "takes 2 inputs", lambda: twice_less(CUBE)),
        (ValueError, "broadcast", lambda: twice_less(CUBE, CUBE.T)),
        (ValueError, "output shape", lambda: twice_less(CUBE, CUBE, out=CUBE[0])),
        (TypeError, "output dtype", lambda: twice_less(CUBE, CUBE, out=doubles)),
        (TypeError, "astype", lambda: product(doubles, CUBE[0, 0], 1)),
        (ValueError, "5 elsewhere, and 3 here", lambda: product(CUBE, CUBE[0, 0, :3], 1)),
        (TypeError, "Got 2 positional", lambda: product(CUBE, CUBE)),
        (TypeError, "needs a list of signatures", lambda: cuda.vectorize(lambda a: a)),
        (TypeError, "do not suit", lambda: cuda.guvectorize("(f4[:], f4)", "(n)->()")(np.sum)),
    ):
        with pytest.raises(error, match=words):
            act()
