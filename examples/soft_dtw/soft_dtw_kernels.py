"""Soft dynamic time warping (Cuturi and Blondel, 2017), for train_torch.py and train_jax.py.

It is a distance between two time series that forgives shifts in time, and that has a gradient.
Each cell of its table depends on three earlier ones, so a framework can only loop over the cells
or the diagonals. Here a work-item fills the table of one pair of series.

`x` has the shape (n, batch) and `y` (m, batch). The batch comes last, so that neighbouring
work-items read neighbouring elements.
"""

import math

import numpy as np

import numba_rt as rt

FAR = 1e10  # the cost of a path that leaves the table


@rt.kernel
def soft_dtw(item, x, y, gamma, distance, table):
    b = item.get_id(0)
    n, m = x.shape[0], y.shape[0]
    for j in range(1, m + 1):
        table[0, j, b] = FAR
    for i in range(1, n + 1):
        table[i, 0, b] = FAR
        for j in range(1, m + 1):
            up, left, both = table[i - 1, j, b], table[i, j - 1, b], table[i - 1, j - 1, b]
            least = min(up, left, both)
            total = (
                math.exp((least - up) / gamma)
                + math.exp((least - left) / gamma)
                + math.exp((least - both) / gamma)
            )
            gap = x[i - 1, b] - y[j - 1, b]
            table[i, j, b] = gap * gap + least - gamma * math.log(total)
    distance[b] = table[n, m, b]


@rt.kernel
def soft_dtw_backward(item, x, y, gamma, distance, table, d_distance, d_table, d_x, d_y):
    """Goes through the cells in reverse. Each hands its gradient to the three that it came from."""
    b = item.get_id(0)
    n, m = x.shape[0], y.shape[0]
    d_table[n, m, b] += d_distance[b]
    for i in range(n, 0, -1):
        for j in range(m, 0, -1):
            share = d_table[i, j, b]
            gap = x[i - 1, b] - y[j - 1, b]
            d_x[i - 1, b] += 2 * gap * share
            d_y[j - 1, b] -= 2 * gap * share
            up, left, both = table[i - 1, j, b], table[i, j - 1, b], table[i - 1, j - 1, b]
            least = min(up, left, both)
            from_up = math.exp((least - up) / gamma)
            from_left = math.exp((least - left) / gamma)
            from_both = math.exp((least - both) / gamma)
            share /= from_up + from_left + from_both
            d_table[i - 1, j, b] += share * from_up
            d_table[i, j - 1, b] += share * from_left
            d_table[i - 1, j - 1, b] += share * from_both


def outputs(x, y, gamma):
    (n, batch), m = x.shape, y.shape[0]
    return {"distance": ((batch,), x.dtype), "table": ((n + 1, m + 1, batch), x.dtype)}


def space(x, y, gamma):
    return x.shape[1]


def make_data(batch, length, seed=0):
    """The first and second halves of noisy waves, as float32 arrays of shape (length, batch)."""
    random = np.random.default_rng(seed)
    time = np.linspace(0, 2, 2 * length)[:, None]
    phase, speed = random.uniform(0, 2 * np.pi, batch), random.uniform(5, 7, batch)
    waves = np.sin(speed * time + phase) + 0.05 * random.standard_normal((2 * length, batch))
    return waves[:length].astype(np.float32), waves[length:].astype(np.float32)
