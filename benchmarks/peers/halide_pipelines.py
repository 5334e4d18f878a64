"""The cases in Halide, each with its schedule. The first index is the one along memory.

Each function takes a vector width and the case's inputs, and returns the output's Func.
"""

import math

import halide as hl
from cases.cooperating import GROUP

from numba_rt.base.settings import host_threads

TASKS = 8 * host_threads()
SHIFT, GUARD = hl.TailStrategy.ShiftInwards, hl.TailStrategy.GuardWithIf
i, j, k, task, lane, row, tile = map(hl.Var, "i j k task lane row tile".split())


def _defined(indices, value):
    func = hl.Func()
    func[indices] = value
    return func


def _share(extent):
    return -(-extent // TASKS)


def _elementwise(value, extent, lanes):
    size = lanes * _share(extent // lanes)
    return _defined(i, value).split(i, task, i, size).parallel(task).vectorize(i, lanes)


def _by_rows(out, rows, lanes):
    return out.split(i, task, i, _share(rows)).parallel(task).vectorize(j, lanes)


def _within(index, extent):
    return hl.unsafe_promise_clamped(index, 0, extent - 1)


def triad(lanes, s, b, c):
    return _elementwise(b[i] + s * c[i], *b.extents, lanes)


def black_scholes(lanes, rate, volatility, price, strike, years):
    root = hl.f32(math.sqrt(0.5))
    spread = volatility * hl.sqrt(years[i])
    drift = (rate + 0.5 * volatility * volatility) * years[i]
    d1 = (hl.log(price[i] / strike[i]) + drift) / spread
    n1, n2 = (0.5 + 0.5 * hl.erf(d * root) for d in (d1, d1 - spread))
    call = price[i] * n1 - strike[i] * hl.exp(-rate * years[i]) * n2
    return _elementwise(call, *price.extents, lanes)


def stencil_2d(lanes, u):
    total = u[j + 1, i] + u[j + 1, i + 2] + u[j, i + 1] + u[j + 2, i + 1]
    return _by_rows(_defined((j, i), 0.25 * total), u.extents[1] - 2, lanes)


def stencil_3d(lanes, u):
    def at(dk, dj, di):
        return u[k + 1 + dk, j + 1 + dj, i + 1 + di]

    around = at(0, 0, -1) + at(0, 0, 1) + at(0, -1, 0) + at(0, 1, 0) + at(-1, 0, 0) + at(1, 0, 0)
    out = _defined((k, j, i), hl.f32(0.4) * at(0, 0, 0) + hl.f32(0.1) * around)
    return out.split(i, task, i, _share(u.extents[2] - 2)).parallel(task).vectorize(k, lanes)


def clamped_stencil(lanes, u):
    """Only the columns' clamp is `likely`, so the first and last rows keep their vector loads."""
    width, height = u.extents
    left, right = hl.max(hl.likely(j - 1), 0), hl.min(hl.likely(j + 1), width - 1)
    total = u[j, hl.max(i - 1, 0)] + u[j, hl.min(i + 1, height - 1)] + u[left, i] + u[right, i]
    return _by_rows(_defined((j, i), 0.25 * total), height, lanes)


def convolution(lanes, radius, weights, image):
    """A band is copied with its edges. Several rows' sums stay in registers, and share loads."""
    width, height = image.extents
    column = hl.clamp(hl.likely(j), 0, width - 1)
    padded = _defined((j, i), image[column, hl.clamp(i, 0, height - 1)])
    tap = hl.RDom([(0, 2 * radius + 1)] * 2)
    sums = _defined((j, i), hl.f32(0))
    sums[j, i] += weights[tap.x, tap.y] * padded[j + tap.x - radius, i + tap.y - radius]
    out = _defined((j, i), sums[j, i])
    out.split(i, task, i, 16).tile(j, i, lane, row, lanes, max(64 // lanes, 4))
    out.parallel(task).vectorize(lane).unroll(row)
    padded.compute_at(out, task).store_in(hl.MemoryType.Stack).vectorize(j, lanes, SHIFT)
    sums.compute_at(out, j).vectorize(j).unroll(i)
    sums.update().reorder(j, i, tap.y, tap.x).vectorize(j).unroll(i).unroll(tap.y)
    return out


def n_body(lanes, position, mass):
    other = hl.RDom([(0, *mass.extents)])
    own = _defined((i, k), position[k, i])
    apart = _defined((i, j, k), position[k, j] - own[i, k])
    dx, dy, dz = (apart[i, j, axis] for axis in range(3))
    square = hl.f32(0.01) + dx * dx + dy * dy + dz * dz
    factor = _defined((i, j), mass[j] / (square * hl.sqrt(square)))
    pull = _defined(i, (hl.f32(0),) * 3)
    pull[i] = tuple(
        pull[i][axis] + factor[i, other.x] * apart[i, other.x, axis] for axis in range(3)
    )
    out = _defined((k, i), hl.mux(k, [pull[i][axis] for axis in range(3)]))
    out.bound(k, 0, 3).split(i, tile, lane, lanes).reorder(lane, k, tile).vectorize(lane).unroll(k)
    out.parallel(tile, 4)
    own.compute_at(out, tile).vectorize(i).unroll(k)
    pull.compute_at(out, tile).vectorize(i).update().reorder(i, other.x).vectorize(i)
    factor.compute_at(pull, other.x).vectorize(i)
    return out


def mandelbrot(lanes, limit, xs, ys):
    """Halide has no loop that ends early, so every point takes all the steps."""
    step = hl.RDom([(0, limit)])
    state = _defined((j, i), (hl.f32(0), hl.f32(0), hl.i32(0)))
    x, y, count = (state[j, i][part] for part in range(3))
    counted = count + hl.i32(x * x + y * y <= 4.0)
    counted = hl.select(step.x >= 0, counted, count)  # an update loops over the domain it names
    state[j, i] = (x * x - y * y + xs[j], (x + x) * y + ys[i], counted)
    out = _defined((j, i), state[j, i][2])
    out.split(j, tile, lane, 2 * lanes).vectorize(lane).parallel(i, 4)
    state.compute_at(out, tile).vectorize(j).update().vectorize(j)
    return out


def matmul(lanes, a, b):
    """A task packs its columns of b, and keeps a block of sums in registers."""
    columns, rows = (2 * lanes, 6) if lanes <= 8 else (3 * lanes // 2, 4)
    inner = hl.RDom([(0, a.extents[0])])
    panel = _defined((j, k), b[j, k])
    sums = _defined((j, i), hl.f32(0))
    sums[j, i] += a[inner.x, i] * panel[j, inner.x]
    out = _defined((j, i), sums[j, i])
    out.tile(j, i, lane, row, columns, rows).reorder(lane, row, i, j)
    out.vectorize(lane).unroll(row).parallel(j)
    panel.compute_at(out, j).store_in(hl.MemoryType.Stack).vectorize(j)
    sums.compute_at(out, i).vectorize(j).unroll(i)
    sums.update().reorder(j, i, inner.x).vectorize(j).unroll(i).unroll(inner.x, 4)
    return out


def reduction(lanes, each, x):
    block, width = each * GROUP, 4 * lanes
    step, across = hl.RDom([(0, block // width)]), hl.RDom([(0, width)])
    parts = _defined((lane, i), hl.f32(0))
    parts[lane, i] += x[i * block + step.x * width + lane]
    sums = _defined(i, hl.f32(0))
    sums[i] += parts[across.x, i]
    out = _defined(i, sums[i])
    out.split(i, task, i, _share(x.extents[0] // block)).parallel(task)
    parts.compute_at(out, i).vectorize(lane).update().vectorize(lane)
    sums.compute_at(out, i).update().atomic().vectorize(across.x)
    return out


def scan(lanes, x):
    """A vector's sums come by doubling the distance, and the carries by a short serial scan."""
    within = _defined((lane, j, i), x[i * GROUP + j * lanes + lane])
    stages, distance = [], 1
    while distance < lanes:
        stages.append(within)
        earlier = hl.select(lane >= distance, within[hl.max(lane - distance, 0), j, i], 0.0)
        within = _defined((lane, j, i), within[lane, j, i] + earlier)
        distance *= 2
    step = hl.RDom([(1, GROUP // lanes - 1)])
    carry = _defined((j, i), hl.undef(hl.Float(32)))
    carry[0, i] = hl.f32(0)
    carry[step.x, i] = carry[step.x - 1, i] + within[lanes - 1, step.x - 1, i]
    vector, group = i % GROUP // lanes, i // GROUP
    out = _defined(i, within[i % lanes, vector, group] + carry[vector, group])
    out.split(i, tile, i, GROUP).vectorize(i, lanes)
    out.split(tile, task, tile, _share(x.extents[0] // GROUP)).parallel(task)
    carry.compute_at(out, tile)
    within.compute_at(out, tile).bound(lane, 0, lanes).vectorize(lane)
    for stage in stages:
        stage.compute_at(within, j).bound(lane, 0, lanes).vectorize(lane)
    return out


def _batches(extent, batch):
    """Domains of: a place in a batch, a batch of a task, and a task. They cover `extent`."""
    tasks = math.gcd(TASKS, extent // batch)
    return hl.RDom([(0, batch), (0, extent // batch // tasks), (0, tasks)]), extent // tasks


def histogram(lanes, x):
    """Bins are found by vectors, and counted one by one in the task's own copy."""
    at, share = _batches(*x.extents, 256)
    bins = _defined(i, hl.i32(x[i] * 256.0))
    out = _defined(k, 0)
    out[_within(bins[at.z * share + at.y * 256 + at.x], 256)] += 1
    copies = out.update().rfactor(at.z, task)
    copies.compute_root().vectorize(k, lanes).update().parallel(task).unroll(at.x, 8)
    bins.compute_at(copies, at.y).vectorize(i, lanes)
    out.vectorize(k, lanes).update().vectorize(k, lanes)
    return out


def k_means(lanes, clusters, features, points, centres):
    """A lane is a point. Each task adds to its own copy of the sums, a whole point at a time."""
    own = _defined((i, k), points[k, i])
    centre = hl.RDom([(0, clusters)])
    differences = (own[i, f] - centres[f, centre.x] for f in range(features))
    distance = sum(difference * difference for difference in differences)
    nearest = _defined(i, (hl.i32(0), hl.f32(1e30)))
    index, least = nearest[i][0], nearest[i][1]
    nearest[i] = (hl.select(distance < least, centre.x, index), hl.min(distance, least))

    _, share = _batches(points.extents[1], 2 * lanes)
    at = hl.RDom([(0, 2 * lanes), (0, share // (2 * lanes))])
    point = task * share + at.y * 2 * lanes + at.x
    chosen = _within(nearest[point][0], clusters)
    # A row is the features' sums, and then as many copies of the count.
    copies = _defined((k, j, task), hl.f32(0))
    copies[k, chosen, task] += hl.select(k < features, points[k % features, point], 1.0)
    copy = hl.RDom([(0, points.extents[1] // share)])
    out = _defined(i, hl.sum(copies[i % (features + 1), i // (features + 1), copy.x]))
    copies.compute_root().bound(k, 0, 2 * features).vectorize(k)
    adding = copies.update().split(k, tile, k, features).reorder(k, tile, at.x, at.y, task)
    adding.vectorize(k).unroll(tile).parallel(task)
    nearest.compute_at(copies, at.y).vectorize(i, lanes)
    nearest.update().split(i, tile, i, lanes).reorder(i, centre.x, tile).vectorize(i)
    own.compute_at(copies, at.y).vectorize(i, lanes).unroll(k)
    return out


def sparse_product(lanes, starts, columns, values, x):
    """Each row sums a window of 32 places, which no row exceeds, up to its own length."""
    entry = hl.RDom([(0, 32)])
    entry.where(entry.x < starts[i + 1] - starts[i])
    at = _within(starts[i] + entry.x, *values.extents)
    sums = _defined(i, hl.f32(0))
    sums[i] += values[at] * x[_within(columns[at], *x.extents)]
    out = _defined(i, sums[i])
    return out.split(i, task, i, _share(*x.extents)).parallel(task)


def transpose(lanes, a):
    """A square is loaded by rows, and interleaved in registers."""
    loaded = _defined((j, i), a[j, i])
    turned = _defined((j, i), loaded[i, j])
    out = _defined((j, i), turned[j, i])
    out.split(i, task, i, 16).tile(j, i, lane, row, lanes, 8).reorder(lane, row, i, j, task)
    out.vectorize(lane).unroll(row).parallel(task)
    loaded.compute_at(out, i).vectorize(j).unroll(i)
    turned.compute_at(out, i).vectorize(i).unroll(j)
    return out


def gather(lanes, table, where):
    return _elementwise(table[_within(where[i], *table.extents)], *where.extents, lanes)


def scatter(lanes, x, where):
    at, share = _batches(*x.extents, lanes)
    source = at.z * share + at.y * lanes + at.x
    out = _defined(i, hl.undef(hl.Float(32)))
    out[_within(where[source], *x.extents)] = x[source]
    out.update().allow_race_conditions().parallel(at.z).unroll(at.x)
    return out


def binary_search(lanes, table, x):
    """Every search takes the same steps, and several vectors' loads are in flight at once."""
    low, (left,) = hl.i32(0), table.extents
    while left:
        skipped, left = left - left // 2, left // 2
        below = table[_within(low + skipped - 1, *table.extents)] < x[i]
        low += hl.select(below, skipped, 0)
    return _elementwise(low, *x.extents, 2 * lanes)


# Halide has no erf for float64.
PIPELINES = {
    "triad": triad,
    "Black-Scholes f32": black_scholes,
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
INTERIOR_ONLY = ("stencil 2-D", "stencil 3-D")
"""Their output is the result without its border."""
