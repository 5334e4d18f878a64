"""The cases in Taichi. Each function takes the case's arguments, and returns a kernel without any.

On a CPU, Taichi leaves vectors to LLVM, so the parallel loop is over rows or blocks, and the
loop inside runs along memory. LLVM vectorises that loop only if the fields were used just before
it, since their address is otherwise loaded again after each store. So its first element is done
ahead of it as well.
"""

import taichi as ti
from cases.cooperating import GROUP

from numba_rt.base.settings import host_threads

TASKS = 8 * host_threads()
BLOCK = 1024


@ti.func
def _share(extent, task):
    return ti.i32(ti.i64(extent) * task // TASKS)


def _for_each(n, body):
    @ti.kernel
    def run():
        ti.loop_config(block_dim=8)
        for block in range(n // BLOCK):
            body(block * BLOCK)
            for i in range(BLOCK):
                body(block * BLOCK + i)

    return run


def triad(s, b, c, a):
    @ti.func
    def body(i):
        a[i] = b[i] + s * c[i]

    return _for_each(*a.shape, body)


def stencil_2d(u, out):
    @ti.func
    def point(i, j):
        out[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

    @ti.kernel
    def run():
        ti.loop_config(block_dim=16)
        for i in range(1, u.shape[0] - 1):
            point(i, 1)
            for j in range(1, u.shape[1] - 1):
                point(i, j)

    return run


def stencil_3d(u, out):
    @ti.func
    def point(i, j, k):
        around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
        out[i, j, k] = 0.4 * u[i, j, k] + 0.1 * (around + u[i, j, k - 1] + u[i, j, k + 1])

    @ti.kernel
    def run():
        ti.loop_config(block_dim=4)
        for i in range(1, u.shape[0] - 1):
            point(i, 1, 1)
            for j in range(1, u.shape[1] - 1):
                for k in range(1, u.shape[2] - 1):
                    point(i, j, k)

    return run


def clamped_stencil(u, out):
    m, n = u.shape

    @ti.func
    def mean(i, j, left, right):
        return 0.25 * (u[max(i - 1, 0), j] + u[min(i + 1, m - 1), j] + u[i, left] + u[i, right])

    @ti.kernel
    def run():
        ti.loop_config(block_dim=16)
        for i in range(m):
            out[i, 0] = mean(i, 0, 0, 1)
            for j in range(1, n - 1):
                out[i, j] = mean(i, j, j - 1, j + 1)
            out[i, n - 1] = mean(i, n - 1, n - 2, n - 1)

    return run


def convolution(radius, weights, image, out):
    (m, n), taps = image.shape, 2 * radius + 1
    padded = ti.field(ti.f32, (m + 2 * radius, n + 2 * radius))

    @ti.kernel
    def run():
        ti.loop_config(block_dim=16)
        for i in range(m + 2 * radius):
            row = min(max(i - radius, 0), m - 1)
            for j in ti.static(range(radius)):
                padded[i, j], padded[i, n + radius + j] = image[row, 0], image[row, n - 1]
            for j in range(n):
                padded[i, j + radius] = image[row, j]
        ti.loop_config(block_dim=16)
        for i in range(m):
            out[i, 0] = 0.0
            for j in range(n):
                out[i, j] = 0.0
            for di in range(taps):
                factors = ti.Vector([weights[di, dj] for dj in ti.static(range(taps))])
                for j in range(n):
                    total = out[i, j]
                    for dj in ti.static(range(taps)):
                        total += factors[dj] * padded[i + di, j + dj]
                    out[i, j] = total

    return run


def n_body(position, mass, pull):
    """Eight bodies at a time, as Taichi's vectors, which LLVM may turn into the CPU's."""
    (n,), lanes = mass.shape, 8

    @ti.kernel
    def run():
        ti.loop_config(block_dim=4)
        for gang in range(n // lanes):
            first = gang * lanes
            x = ti.Vector([position[first + i, 0] for i in ti.static(range(lanes))])
            y = ti.Vector([position[first + i, 1] for i in ti.static(range(lanes))])
            z = ti.Vector([position[first + i, 2] for i in ti.static(range(lanes))])
            ax, ay, az = ti.zero(x), ti.zero(x), ti.zero(x)
            for j in range(n):
                dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
                square = dx * dx + dy * dy + dz * dz + 0.01
                factor = mass[j] / (square * ti.sqrt(square))
                ax, ay, az = ax + factor * dx, ay + factor * dy, az + factor * dz
            for i in ti.static(range(lanes)):
                pull[first + i, 0], pull[first + i, 1], pull[first + i, 2] = ax[i], ay[i], az[i]

    return run


def mandelbrot(limit, xs, ys, counts):
    @ti.kernel
    def run():
        ti.loop_config(block_dim=1)
        for i in range(ys.shape[0]):
            for j in range(xs.shape[0]):
                x, y, count = 0.0, 0.0, 0
                while count < limit and x * x + y * y <= 4.0:
                    x, y = x * x - y * y + xs[j], 2.0 * x * y + ys[i]
                    count += 1
                counts[i, j] = count

    return run


def matmul(a, b, c):
    """Each pass along a row of c adds four rows of b."""
    (n, _), depth = a.shape, 4

    @ti.kernel
    def run():
        ti.loop_config(block_dim=16)
        for i in range(n):
            c[i, 0] = 0.0
            for j in range(n):
                c[i, j] = 0.0
            for block in range(n // depth):
                first = block * depth
                factors = ti.Vector([a[i, first + k] for k in ti.static(range(depth))])
                for j in range(n):
                    total = c[i, j]
                    for k in ti.static(range(depth)):
                        total += factors[k] * b[first + k, j]
                    c[i, j] = total

    return run


def reduction(each, x, sums):
    block = each * GROUP

    @ti.kernel
    def run():
        ti.loop_config(block_dim=16)
        for i in range(sums.shape[0]):
            total = 0.0
            for k in range(block):
                total += x[i * block + k]
            sums[i] = total

    return run


def scan(x, out):
    @ti.kernel
    def run():
        ti.loop_config(block_dim=64)
        for group in range(x.shape[0] // GROUP):
            total = 0.0
            for i in range(GROUP):
                total += x[group * GROUP + i]
                out[group * GROUP + i] = total

    return run


def histogram(x, counts):
    """`+=` on a field is atomic, so a task adds to its own copy with `=`."""
    (n,), (bins,) = x.shape, counts.shape
    copies = ti.field(ti.i32, (TASKS, bins))

    @ti.kernel
    def run():
        ti.loop_config(block_dim=1)
        for task in range(TASKS):
            for k in range(bins):
                copies[task, k] = 0
            for i in range(_share(n, task), _share(n, task + 1)):
                k = ti.i32(x[i] * bins)
                copies[task, k] = copies[task, k] + 1
        for _ in range(1):
            for task, k in ti.ndrange(TASKS, bins):
                counts[k] = counts[k] + copies[task, k]

    return run


def k_means(clusters, features, points, centres, sums):
    n, width = points.shape[0], features + 1
    copies = ti.field(ti.f32, (TASKS, *sums.shape))

    @ti.kernel
    def run():
        ti.loop_config(block_dim=1)
        for task in range(TASKS):
            for k in range(sums.shape[0]):
                copies[task, k] = 0.0
            for i in range(_share(n, task), _share(n, task + 1)):
                point = ti.Vector([points[i, f] for f in ti.static(range(features))] + [1.0])
                nearest, least = 0, 1e30
                for c in range(clusters):
                    distance = 0.0
                    for f in ti.static(range(features)):
                        distance += (point[f] - centres[c, f]) ** 2
                    nearest, least = ti.select(distance < least, c, nearest), min(distance, least)
                for f in ti.static(range(width)):
                    copies[task, nearest * width + f] = copies[task, nearest * width + f] + point[f]
        for _ in range(1):
            for task, k in ti.ndrange(TASKS, sums.shape[0]):
                sums[k] = sums[k] + copies[task, k]

    return run


def sparse_product(starts, columns, values, x, y):
    @ti.func
    def body(i):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total

    return _for_each(*y.shape, body)


def transpose(a, out):
    (n, _), tile = a.shape, 16

    @ti.kernel
    def run():
        ti.loop_config(block_dim=1)
        for band in range(n // tile):
            for block in range(n // tile):
                for i in range(band * tile, (band + 1) * tile):
                    for j in ti.static(range(tile)):
                        out[i, block * tile + j] = a[block * tile + j, i]

    return run


def gather(table, where, out):
    @ti.func
    def body(i):
        out[i] = table[where[i]]

    return _for_each(*out.shape, body)


def scatter(x, where, out):
    @ti.func
    def body(i):
        out[where[i]] = x[i]

    return _for_each(*x.shape, body)


def binary_search(table, x, out):
    """Every search takes the same steps."""
    (length,) = table.shape
    skips = [(length >> step) - (length >> step + 1) for step in range(length.bit_length())]

    @ti.func
    def body(i):
        low = 0
        for skipped in ti.static(skips):
            low += ti.select(table[low + skipped - 1] < x[i], skipped, 0)
        out[i] = low

    return _for_each(*x.shape, body)


# Taichi has no erf, which Black-Scholes needs.
KERNELS = {
    "triad": triad,
    "stencil 2-D": stencil_2d,
    "stencil 3-D": stencil_3d,
    "clamped stencil": clamped_stencil,
    "convolution": convolution,
    "n-body": n_body,
    "Mandelbrot": mandelbrot,
    "naive matmul": matmul,
    "tiled matmul": matmul,
    "reduction": reduction,
    "scan": scan,
    "histogram": histogram,
    "CSR product": sparse_product,
    "k-means step": k_means,
    "transpose": transpose,
    "gather": gather,
    "scatter": scatter,
    "binary search": binary_search,
}
DIVIDING = ("n-body",)
