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
