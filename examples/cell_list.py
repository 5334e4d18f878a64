"""Soft discs in a periodic box. A cell list finds each one's neighbours in linear time."""

import numpy as np

import numba_rt as rt

CELLS = 12  # along each side; a cell is as wide as a disc, which is 1
DT = 0.01


@rt.kernel
def find_cells(item, pos, cells, counts):
    i = item.get_id(0)
    cells[i] = int(pos[i, 0]) % CELLS * CELLS + int(pos[i, 1]) % CELLS
    counts[cells[i]] += 1


@rt.kernel
def repel(item, pos, cells, starts, vel):
    i = item.get_id(0)
    row, column = divmod(cells[i], CELLS)
    for near_row in range(row - 1, row + 2):
        for near_column in range(column - 1, column + 2):
            cell = near_row % CELLS * CELLS + near_column % CELLS
            for j in range(starts[cell], starts[cell + 1]):
                d = (pos[i] - pos[j] + CELLS / 2) % CELLS - CELLS / 2
                distance = np.linalg.norm(d)
                if 0 < distance < 1:
                    vel[i] += DT * (1 - distance) / distance * d


def step(pos, vel, names):
    cells, counts = rt.empty(len(pos), int), rt.zeros(CELLS**2 + 1, int)
    find_cells[len(pos)](pos, cells, counts)
    cells, order = rt.sort(cells, np.arange(len(pos), like=pos))
    pos, vel, names = pos[order], vel[order], names[order]
    repel[len(pos)](pos, cells, rt.scan(counts, exclusive=True), vel)
    return (pos + DT * vel) % CELLS, vel, names


def step_by_all_pairs(pos, vel):
    d = (pos[:, None] - pos + CELLS / 2) % CELLS - CELLS / 2
    distance = np.linalg.norm(d, axis=2, keepdims=True) + np.eye(len(pos))[..., None]
    vel = vel + DT * (np.maximum(1 - distance, 0) / distance * d).sum(axis=1)
    return (pos + DT * vel) % CELLS, vel


if __name__ == "__main__":
    checked = np.random.default_rng(0).uniform(0, CELLS, (300, 2)), np.zeros((300, 2))
    pos, vel, names = map(rt.to_device, (*checked, np.arange(300)))
    for _ in range(20):
        pos, vel, names = step(pos, vel, names)
        checked = step_by_all_pairs(*checked)
    np.testing.assert_allclose(rt.sort(names, vel)[1].to_numpy(), checked[1], atol=1e-12)
    print(f"the kinetic energy is {float((vel**2).sum()) / 2:.3f} on {pos.device}")
