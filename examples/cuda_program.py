"""A program for `numba.cuda`, with only its import changed: Jacobi's method on a heated plate.

With `from numba import cuda` in that line's place, run it with `python -m numba_rt cuda`.
"""

import numpy as np

from numba_rt import cuda

TILE = 16


@cuda.jit
def relax(old, new, change):
    largest = cuda.shared.array(1, np.float64)
    is_first = cuda.threadIdx.x == 0 and cuda.threadIdx.y == 0
    if is_first:
        largest[0] = 0
    cuda.syncthreads()

    x, y = cuda.grid(2)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4
        cuda.atomic.max(largest, 0, abs(new[y, x] - old[y, x]))
    cuda.syncthreads()

    if is_first:
        cuda.atomic.max(change, 0, largest[0])


def main(size=100, steps=200):
    plate = np.zeros((size, size))
    plate[0] = 100
    stream, start, end = cuda.stream(), cuda.event(), cuda.event()
    old, new = cuda.to_device(plate, stream), cuda.to_device(plate, stream)
    changes = cuda.to_device(np.zeros(steps), stream)
    blocks = (size + TILE - 1) // TILE

    start.record(stream)
    for step in range(steps):
        relax[(blocks, blocks), (TILE, TILE), stream](old, new, changes[step:])
        old, new = new, old
    end.record(stream)
    end.synchronize()

    for _ in range(steps):
        before = plate.copy()
        plate[1:-1, 1:-1] = (
            before[:-2, 1:-1] + before[2:, 1:-1] + before[1:-1, :-2] + before[1:-1, 2:]
        ) / 4
    np.testing.assert_allclose(old.copy_to_host(), plate)
    np.testing.assert_allclose(changes[-1], abs(plate - before).max())
    name = cuda.get_current_device().name.decode()
    print(f"{steps} steps took {start.elapsed_time(end):.0f} ms, with compiling, on {name}")
    cuda.close()


if __name__ == "__main__":
    main()
