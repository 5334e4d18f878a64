"""Indices, shared memory and barriers, and the index space that the compiler chooses."""

import numpy as np
import pytest
from numba import float32, int32

import numba_rt as rt
from numba_rt import cuda
from numba_rt.cuda import laneid, threadIdx

pytestmark = pytest.mark.usefixtures("cuda_device")
WEIGHTS = np.array([3, 5, 7])


def module_of(kernel, *launch):
    return kernel.compile_for(*launch)._program.module


@cuda.jit(device=True)
def members(ids):
    return ids.x, ids.y, ids.z


def test_indices_in_three_dimensions():
    @cuda.jit
    def k(out):
        x, y, z = cuda.grid(3)
        own = out[x, y, z]
        own[0], own[1] = members(cuda.threadIdx), members(cuda.blockIdx)
        own[2], own[3], own[4] = members(cuda.blockDim), members(cuda.gridDim), cuda.gridsize(3)

    for grid, block in ((2, 3, 2), (4, 2, 3)), ((3, 1, 1), (5, 1, 1)):
        whole = np.multiply(grid, block)
        k[grid, block](out := np.zeros((*whole, 5, 3), int))
        position = np.moveaxis(np.indices(whole), 0, -1)
        wanted = np.broadcast_arrays(position % block, position // block, block, grid, whole)
        np.testing.assert_array_equal(out, np.stack(wanted, -2))


def test_an_imported_index_is_no_constant():
    @cuda.jit
    def k(out):
        if laneid == 0:
            out[threadIdx.x] = 1

    k[1, 64](out := np.zeros(64))
    assert out.nonzero()[0].tolist() == [0, 32]


@cuda.jit(device=True)
def cell():
    return cuda.shared.array(1, int32)


def test_shared_local_and_constant_arrays():
    point = np.dtype([("weight", "f4"), ("count", "i8")])

    @cuda.jit
    def k(x, out):
        me, size = cuda.threadIdx.x, cuda.blockDim.x
        points, own = cuda.shared.array(8, point), cuda.local.array((3,), np.int64)
        words, bits = cuda.shared.array(0, float32), cuda.shared.array(shape=0, dtype=np.uint32)
        upper = words[size:]
        upper[me], points[me].count = x[cuda.grid(1)], me
        if me == 0:
            cell()[0] = cuda.blockIdx.x
        own[:] = cuda.const.array_like(WEIGHTS)
        row = out[cuda.grid(1)]
        row[0] = cuda.syncthreads_count(me % 3 == 0)
        row[1], row[2] = (
            cuda.syncthreads_and(me) + 2 * cuda.syncthreads_and(1),
            cuda.syncthreads_or(me == 7),
        )
        cuda.threadfence_block()
        row[3], row[4], row[5] = bits[2 * size - 1 - me], points[7 - me].count, cell()[0]
        row[6], row[7] = own[me % 3], words.size

    x, me = np.arange(16, dtype=np.float32), np.arange(16) % 8
    k[2, 8, 0, 66](x, out := np.zeros((16, 8), np.int64))
    bits = x.reshape(2, 8)[:, ::-1].ravel().view(np.uint32)
    wanted = 3, 2, 1, bits, 7 - me, np.arange(16) // 8, WEIGHTS[me % 3], 16
    np.testing.assert_array_equal(out.T, np.broadcast_arrays(*wanted))


def test_dynamic_shared_memory_is_empty_unless_the_launch_has_some():
    @cuda.jit
    def k():
        cuda.shared.array(0, float32)[cuda.threadIdx.x] = 1

    with pytest.raises(IndexError, match="size 0"):
        k[1, 1]()


def test_a_kernel_that_indexes_by_x_first_is_reversed():
    @cuda.jit
    def mirror(a):
        tile = cuda.shared.array((8, 4), float32)
        x, y = cuda.grid(2)
        tile[cuda.threadIdx.x, cuda.threadIdx.y] = a[x, y]
        cuda.syncthreads()
        a[x, y] = tile[7 - cuda.threadIdx.x, cuda.threadIdx.y]

    a = np.arange(16 * 12, dtype=np.float32).reshape(16, 12)
    mirror[(2, 3), (8, 4)](got := a.copy())
    np.testing.assert_array_equal(got, a.reshape(2, 8, 12)[:, ::-1].reshape(16, 12))
    assert module_of(mirror, (2, 3), (8, 4), a).is_reversed
    with pytest.raises(IndexError, match=r"work-item \(\d+, 11\)"):
        mirror[(2, 3), (8, 4)](a[:, :11].copy())


def test_a_plain_kernel_has_no_groups_and_no_checks():
    @cuda.jit
    def double(a, b):
        i = cuda.threadIdx.x + cuda.blockDim.x * cuda.blockIdx.x
        if i < a.size:
            b[i] = 2 * a[i]

    double[4, 32](a := np.arange(100), b := np.zeros(100))
    module = module_of(double, 4, 32, a, b)
    assert (b == 2 * a).all() and not module.is_grouped and not module.fault_buffer_size


def test_a_grid_stride_loop_keeps_its_order_where_arrays_overlap():
    @cuda.jit
    def increase(a, b):
        for i in range(cuda.grid(1), b.size, cuda.gridsize(1)):
            b[i] = a[i] + 1

    memory = cuda.to_device(np.zeros(2000, int))
    increase[1, 2](memory[:1000], memory[1000:])
    assert module_of(increase, 1, 1000, memory[:1000], memory[1000:]).resizing
    np.testing.assert_array_equal(memory.copy_to_host(), np.arange(2000) // 1000)
    increase[1, 2](memory[:-2], memory[2:])
    np.testing.assert_array_equal(memory.copy_to_host(), np.arange(2000) // 2)


def test_a_race_is_not_refused_but_can_be_found():
    @cuda.jit
    def shift(a):
        tile = cuda.shared.array(4, a.dtype)
        tile[cuda.threadIdx.x] = 1
        a[cuda.threadIdx.x] = tile[3 - cuda.threadIdx.x]

    shift[1, 4](np.zeros(4, int))
    with rt.check_races(), pytest.raises(rt.RaceError, match=r"(?s)tile\[\d\].*syncthreads"):
        shift[1, 4](np.zeros(4, int))
