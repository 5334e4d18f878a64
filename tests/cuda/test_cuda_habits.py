"""What published programs for `numba.cuda` rely on, and our own kernels would not allow."""

import numpy as np

from numba_rt import cuda


def test_a_variable_that_a_thread_has_not_set_is_zero(cuda_device):
    @cuda.jit
    def kernel(values, out):
        def weight(i):
            if i < 2:
                found = 0.5
            return found

        i = cuda.grid(1)
        if i < len(values):
            for j in range(i + 1):
                last = values[j]
        out[i] = last + weight(i)

    out = np.full(64, -1.0)
    kernel[2, 32](np.arange(1, 41), out)
    assert out.tolist() == [1.5, 2.5, *range(3, 41), *[0] * 24]


def test_static_and_dynamic_shared_arrays_of_one_dtype_are_apart(cuda_device):
    @cuda.jit
    def kernel(out):
        before, dynamic = cuda.shared.array(5, np.int16), cuda.shared.array(0, np.int16)
        after, me = cuda.shared.array(6, np.int16), cuda.threadIdx.x
        before[me], dynamic[me], after[me] = 1, 2, 3
        cuda.syncthreads()
        out[me] = before[0], dynamic[0], after[0]
        if me == 0:
            out[4] = before.size, dynamic.size, after.size

    kernel[1, 4, 0, 14](out := np.zeros((5, 3), int))
    assert out.tolist() == [[1, 2, 3]] * 4 + [[5, 7, 6]]
