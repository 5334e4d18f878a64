"""Lloyd's k-means. The whole loop of launches is compiled, so no Python runs between them."""

import numba
import numpy as np

import numba_rt as rt


@rt.device_func
def nearest(point, centres):
    best, least = 0, np.inf
    for index, centre in enumerate(centres):
        distance = 0.0
        for axis in range(len(point)):
            distance += (point[axis] - centre[axis]) ** 2
        if distance < least:
            best, least = index, distance
    return best


@rt.kernel
def assign(item, points, centres, sums, counts):
    point = points[item.get_id(0)]
    cluster = nearest(point, centres)
    rt.AtomicRef(counts, cluster).fetch_add(1)
    for axis, value in enumerate(point):
        rt.AtomicRef(sums, (cluster, axis)).fetch_add(value)


@rt.kernel
def move_centres(item, centres, sums, counts):
    cluster = item.get_id(0)
    if counts[cluster]:
        for axis in range(centres.shape[1]):
            centres[cluster, axis] = sums[cluster, axis] / counts[cluster]
    sums[cluster], counts[cluster] = 0, 0


@numba.njit
def kmeans(points, centres, sums, counts, rounds):
    for _ in range(rounds):
        rt.call_kernel(assign, len(points), points, centres, sums, counts)
        rt.call_kernel(move_centres, len(centres), centres, sums, counts)


def with_numpy(points, centres, rounds):
    for _ in range(rounds):
        clusters = ((points[:, None] - centres) ** 2).sum(2).argmin(1)
        centres = np.array([points[clusters == i].mean(0) for i in range(len(centres))])
    return centres


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20_000, 3)) + rng.uniform(-8, 8, (5, 3))[np.arange(20_000) % 5]
    centres = rt.to_device(points[:5])
    kmeans(rt.to_device(points), centres, rt.zeros_like(centres), rt.zeros(5, np.int32), 10)
    np.testing.assert_allclose(centres.to_numpy(), with_numpy(points, points[:5], 10), atol=1e-9)
    print(f"centres on {centres.device}:\n{centres.to_numpy().round(2)}")
