"""Programs in plain NumPy style, which `@dpjit` runs on a device as they are.

Each is checked against its own Python, on NumPy arrays. Pass names to run only some of them.
"""

import sys

import numpy as np

import numba_rt as rt


def softmax(x):
    weights = np.exp(x - x.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def mlp(x, hidden, bias, last):
    return softmax(np.maximum(x @ hidden + bias, 0) @ last)


def convolution(images, filters):
    """Images are (count, height, width, channels), and filters (size, size, channels, outputs)."""
    size = filters.shape[0]
    height, width = images.shape[1] - size + 1, images.shape[2] - size + 1
    out = np.empty((len(images), height, width, filters.shape[3]), dtype=images.dtype)
    for y in range(height):
        for x in range(width):
            patch = images[:, y : y + size, x : x + size, :, np.newaxis]
            out[:, y, x] = np.sum(patch * filters, axis=(1, 2, 3))
    return out


def covariance(data):
    count, features = data.shape
    data -= data.mean(axis=0)
    out = np.zeros((features, features), dtype=data.dtype)
    for i in range(features):
        out[i:, i] = out[i, i:] = data[:, i] @ data[:, i:] / (count - 1)
    return out


def pca(data, kept):
    variances, axes = np.linalg.eigh(np.cov(data, rowvar=False))
    order = np.argsort(variances)[::-1][:kept]
    return variances[order], np.abs((data - data.mean(axis=0)) @ axes[:, order])


def fft(x):
    """Of a length that is a power of two. Each round joins pairs of shorter transforms."""
    table = x.reshape(1, -1).astype(np.complex128)
    while table.shape[1] > 1:
        rows = len(table)
        halves = table.reshape(rows, 2, -1).transpose(1, 0, 2)
        turned = halves[1] * np.exp(-1j * np.pi * np.arange(rows) / rows)[:, None]
        table = np.concatenate([halves[0] + turned, halves[0] - turned])
    return table.ravel()


def sparse_product(starts, columns, values, x):
    out = np.empty(starts.size - 1, values.dtype)
    for row in range(out.size):
        part = slice(starts[row], starts[row + 1])
        out[row] = values[part] @ x[columns[part]]
    return out


def floyd_warshall(distances):
    for k in range(len(distances)):
        distances[:] = np.minimum(distances, np.add.outer(distances[:, k], distances[k]))


def cholesky(a):
    for j in range(len(a)):
        a[j:, j] -= a[j:, :j] @ a[j, :j]
        a[j:, j] /= np.sqrt(a[j, j])
    return np.tril(a)


def gram_schmidt(a):
    q = np.zeros_like(a)
    for k, column in enumerate(a.T):
        q[:, k] = column - q @ (column @ q)
        q[:, k] /= np.linalg.norm(q[:, k])
    return q


def mandelbrot(reals, imaginaries, limit):
    c = reals + 1j * imaginaries[:, None]
    z, rounds = np.zeros_like(c), np.zeros(c.shape, dtype=np.int32)
    for n in range(limit):
        inside = abs(z) < 2
        rounds[inside] = n
        z[inside] = z[inside] ** 2 + c[inside]
    return rounds


def k_means(points, count, rounds):
    centres = points[:count].copy()
    for _ in range(rounds):
        nearest = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        members = np.eye(count)[nearest]
        centres = members.T @ points / np.bincount(nearest, minlength=count)[:, None]
    return centres


def azimuthal_mean(radii, brightness, rings):
    pixels, _ = np.histogram(radii, rings)
    return np.histogram(radii, rings, weights=brightness)[0] / pixels


def cases(random):
    """Each program with its arguments."""
    normal = random.standard_normal
    square, starts = normal((12, 12)), np.cumsum([0, *random.integers(1, 5, 10)])
    return [
        (softmax, normal((4, 6, 10))),
        (mlp, normal((8, 20)), normal((20, 30)), normal(30), normal((30, 5))),
        (convolution, normal((2, 6, 6, 3)), normal((3, 3, 3, 4))),
        (covariance, normal((40, 6))),
        (pca, normal((50, 5)), 2),
        (fft, normal(64)),
        (sparse_product, starts, random.integers(0, 9, starts[-1]), normal(starts[-1]), normal(9)),
        (floyd_warshall, random.integers(1, 99, (12, 12))),
        (cholesky, square @ square.T + np.eye(12)),
        (gram_schmidt, normal((9, 5))),
        (mandelbrot, np.linspace(-2, 0.5, 21), np.linspace(-1.1, 1.2, 15), 10),
        (k_means, normal((60, 2)), 3, 4),
        (azimuthal_mean, random.random(500), random.random(500), 8),
    ]


def outcome(program, arguments):
    """What it returns, and its arguments afterwards."""
    result = program(*arguments)
    results = result if isinstance(result, tuple) else [result] * (result is not None)
    return [v.to_numpy() if isinstance(v, rt.USMArray) else v for v in (*results, *arguments)]


def main(names):
    for program, *arguments in cases(np.random.default_rng(0)):
        if names and program.__name__ not in names:
            continue
        moved = [rt.to_device(a) if isinstance(a, np.ndarray) else a for a in arguments]
        got, expected = outcome(rt.dpjit(program), moved), outcome(program, arguments)
        for ours, numpys in zip(got, expected, strict=True):
            np.testing.assert_allclose(ours, numpys, rtol=1e-9, atol=1e-12, strict=True)
        print(f"{program.__name__} gives NumPy's answer on {moved[0].device}")


if __name__ == "__main__":
    main(sys.argv[1:])
