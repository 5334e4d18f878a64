"""Times a triad that is far larger than the caches, in float32 and in both halves."""

from functools import partial

import numpy as np
from ml_dtypes import bfloat16
from timing import alternate, print_row, rounds_from_command_line

import numba_rt as rt

SIZE = 1 << 26
SCALE = 0.3


@rt.kernel
def triad(item, a, b, c, scale):
    i = item.get_id(0)
    a[i] = b[i] + scale * c[i]


def checked_triad(dtype, device):
    rows = np.random.default_rng(0).random((2, 1 << 16)).astype(dtype)
    a, b, c = (rt.empty(SIZE, dtype, device=device) for _ in range(3))
    for array, row in zip((b, c), rows, strict=True):
        array.reshape(-1, len(row))[:] = row
    run = partial(rt.call_kernel, triad, SIZE, a, b, c, SCALE)
    run()
    got, wanted = a[-rows.shape[1] :].to_numpy(), rows[0] + SCALE * rows[1]
    # Only float32's may be fused, and so differ.
    np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol=1e-6)
    return run


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    for device in rt.devices():
        runs = {t.__name__: checked_triad(t, device) for t in (np.float32, np.float16, bfloat16)}
        print_row(f"triad of 2^26 on {device}", alternate(runs, rounds), "float32", "ms", 1e3)
        runs.clear()
