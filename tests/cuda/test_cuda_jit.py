"""`cuda.jit`: its types, signatures, launches and arguments."""

import enum
import pickle
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba import float32, float64, int32
from numba.extending import overload

import numba_rt as rt
from numba_rt import cuda
from numba_rt.cuda.cudadrv.error import CudaAPIError, NeedsNvidiaError


@numba.njit
def tenth(x):
    return x * 0.1


def third(x):
    raise NotImplementedError


@overload(third)
def _third(x):
    return lambda x: x * (1 / 3)


def place():
    raise NotImplementedError


@overload(place, target="cuda")
def _place():
    return lambda: cuda.grid(1)


@cuda.jit(device=True, inline=True)
def scaled(x, factor=0.7):
    return x * factor


@cuda.jit
def add(out, x, y=1):
    out[0] = x + y


def test_floats_have_numbas_types_and_ours_keep_their_own(cuda_device):
    """The same helpers, in the order ours, CUDA's, ours, through the memory and disk caches."""

    def ours():
        @rt.kernel
        def k(item, x, out):
            i = item.get_id(0)
            out[i, 0], out[i, 1] = tenth(x[i]), third(x[i])

        k[len(x)](x, out := np.zeros((len(x), 2)))
        return out

    @cuda.jit
    def theirs(x, s, given, out):
        i = place()
        out[i, 0], out[i, 1], out[i, 2], out[i, 3] = (
            tenth(x[i]),
            third(x[i]),
            given(x[i]),
            x[i] * s,
        )

    x = np.arange(1, 9, dtype=np.float32)
    np.testing.assert_array_equal(ours(), x[:, None] * np.float32([0.1, 1 / 3]))
    theirs[2, 4](x, 0.3, scaled, out := np.zeros((8, 4)))
    np.testing.assert_array_equal(out, x[:, None] * np.float64([0.1, 1 / 3, 0.7, 0.3]))
    np.testing.assert_array_equal(ours(), x[:, None] * np.float32([0.1, 1 / 3]))
    assert scaled(10) == 7.0


def test_a_kernel_follows_its_device_functions_globals_and_is_cached(cuda_device, cache_dir):
    def launched():
        kernel = cuda.jit(names["kernel"])
        kernel[1, 1](out := np.zeros(1))
        return out[0]

    names = {"cuda": cuda, "N": 2, "__name__": "program"}
    exec("helper = cuda.jit(lambda: N + cuda.blockDim.x, device=True)", names)
    exec("def kernel(out): out[0] = helper()", names)
    assert launched() == 3 and (stored := set(cache_dir.rglob("*")))
    assert launched() == 3 and set(cache_dir.rglob("*")) == stored
    names["N"] = 5
    assert launched() == 6


def test_signatures_convert_arguments(cuda_device):
    narrow = cuda.jit(["void(float64[:], float32, float32)", (int32[::1], int32, int32)])(add)
    assert narrow.signatures == [(float64[:], float32, float32), (int32[::1], int32, int32)]
    narrow[1, 1](out := np.zeros(1), 1, 2.0**-30)
    assert out[0] == 1 and len(narrow.overloads) == 2
    with pytest.raises(TypeError, match="No matching definition"):
        narrow[1, 1](np.zeros(1, complex), 1j, 1j)
    cuda.jit("void(float64[:], boolean, int8)")(add)[1, 1](out, 5, 2.0)
    assert out[0] == 3
    with pytest.raises(TypeError, match="void return type"):
        cuda.jit("int32(int32[:], int32, int32)")(add)
    with pytest.raises(rt.CompileError, match="getitem"):
        cuda.jit("void(float32)")(lambda x: print(x[0]))


def test_specialising_and_pickling(cuda_device):
    out = np.zeros(1)
    special = add.specialize(out, 1.0, 2)
    assert special.specialized and special is add.specialize(out, 5.0, 7)
    assert special.signatures == [(float64[::1], float64, numba.int64)]
    assert pickle.loads(pickle.dumps(add)) is add
    pickle.loads(pickle.dumps(special))[1, 1](out, 3, y=np.int8(4))
    assert out[0] == 7 and special.py_func is add.py_func


class Mode(enum.Enum):
    UP, DOWN = 1, -1


class Pair(NamedTuple):
    values: np.ndarray
    factor: float


def test_arguments(cuda_device):
    @cuda.jit
    def k(record, pair, same, mode, given, filled):
        record.count += 1
        record["position"][1] = pair.factor if mode == Mode.UP else -pair.factor
        pair.values[0] = 5
        same[1] = same[0] + given[0]
        given[0], filled[0] = -1, 9

    records = np.zeros(2, [("count", "i4"), ("position", "f8", 2)])
    values, given, filled = np.zeros(6)[::2], np.ones(1), np.zeros(1)
    k[1, 1](records[1], Pair(values, 2.5), values, Mode.DOWN, cuda.In(given), cuda.Out(filled))
    assert records["count"].tolist() == [0, 1] and records["position"][1].tolist() == [0, -2.5]
    assert values.tolist() == [5, 6, 0] and (given[0], filled[0]) == (1, 9)


def test_configurations(cuda_device):
    @cuda.jit(launch_bounds=256, max_registers=32, lineinfo=True, fastmath=True)
    def count(out):
        if cuda.grid(1) < len(out):
            out[cuda.grid(1)] += 1

    out = cuda.to_device(np.zeros(700, np.int32))
    count[np.int64(3), 256](out)
    count[[3], (256, 1, 1), cuda.stream(), 100](out)
    count.forall(700)(out)
    count.forall(0)(out)
    assert (out.copy_to_host() == 3).all()
    for key in (0, 32), (1, 257), (1, (32, 32, 2)), ((1, 65536), 1), (1, 1, 0, -1):
        with pytest.raises(CudaAPIError, match="CUDA_ERROR_INVALID_VALUE"):
            count[key](out)
    for arguments, key in ((), (1, 1)), ((out, out), (1, 1)), ((), (1, 1, 0, 8)):
        with pytest.raises(TypeError, match=r"takes 1 argument \(out\)"):
            count[key](*arguments)
    with pytest.raises(TypeError, match="griddim must be a sequence of integers"):
        count[700 / 256, 256]
    with pytest.raises(ValueError, match="griddim and blockdim"):
        count[700]
    with pytest.raises(ValueError, match="launch configuration was not specified"):
        count(out)


def test_errors_name_the_line_and_the_thread(cuda_device, capsys):
    @cuda.jit(debug=True)
    def k(a, fails):
        x, y = cuda.grid(2)
        if (x, y) == (5, 1):
            print("at", x, y, a[0, 0])
            if fails:
                raise ValueError("wrong")
            a[y, x] = 1

    with pytest.raises(ValueError, match=r"tid=\[0, 1, 1\] ctaid=\[0, 0, 1\]: wrong"):
        k[(2, 1), (4, 2)](np.zeros((2, 8)), True)
    assert capsys.readouterr().out == "at 5 1 0.0\n"
    with pytest.raises(IndexError, match=r"(?s)work-item \(5, 1\).*a\[y, x\] = 1") as caught:
        k[(2, 1), (4, 2)](np.zeros((2, 5)), False)
    assert caught.value.__notes__[-1] == "threadIdx is (1, 1, 0), and blockIdx is (1, 0, 0)"


def test_what_is_refused():
    for attempt in (
        lambda: cuda.jit(link=["a.ptx"]),
        lambda: cuda.declare_device("f", "int32()"),
        lambda: cuda.compile_ptx(add.py_func, ()),
        add.inspect_asm,
    ):
        with pytest.raises(NeedsNvidiaError, match="PTX"):
            attempt()
    with pytest.raises(TypeError, match="no option 'fastmaths'"):
        cuda.jit(fastmaths=True)
    with pytest.raises(NotImplementedError, match="only in a CUDA kernel"):
        cuda.grid(1)
    with pytest.raises(rt.CompileError, match=r"only a cuda\.jit kernel"):
        rt.kernel(lambda item: print(cuda.grid(1)))[1]()
    with pytest.raises(rt.CompileError, match="must be a constant"):
        cuda.jit(lambda n: print(cuda.shared.array(n, float32)[0]))[1, 1](4)
    with pytest.raises(rt.CompileError, match="ecursi"):

        @cuda.jit("int64(int64)", device=True)
        def factorial(n):
            return n * factorial(n - 1) if n else 1
