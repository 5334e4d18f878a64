"""Six programs, each as a kernel, as a prange loop and, where it fits, as an array expression."""

import math

import numba
import numpy as np

import numba_rt as rt

erf = np.vectorize(math.erf)

# Black-Scholes

RATE, VOLATILITY = 0.1, 0.2


@numba.njit
def option_prices(price, strike, time):
    spread = VOLATILITY * math.sqrt(time)
    d1 = (math.log(price / strike) + (RATE + 0.5 * VOLATILITY**2) * time) / spread
    discounted = strike * math.exp(-RATE * time)
    call = price * (0.5 + 0.5 * math.erf(d1 * math.sqrt(0.5)))
    call -= discounted * (0.5 + 0.5 * math.erf((d1 - spread) * math.sqrt(0.5)))
    return call, call - price + discounted


@rt.kernel
def price_option(item, price, strike, time, call, put):
    i = item.get_id(0)
    call[i], put[i] = option_prices(price[i], strike[i], time[i])


def black_scholes_kernel(price, strike, time):
    call, put = rt.empty_like(price), rt.empty_like(price)
    price_option[price.size](price, strike, time, call, put)
    return call, put


@rt.dpjit
def black_scholes_prange(price, strike, time):
    call, put = rt.empty_like(price), rt.empty_like(price)
    for i in rt.prange(price.size):
        call[i], put[i] = option_prices(price[i], strike[i], time[i])
    return call, put


@rt.dpjit
def black_scholes_expression(price, strike, time):
    spread = VOLATILITY * np.sqrt(time)
    d1 = (np.log(price / strike) + (RATE + 0.5 * VOLATILITY**2) * time) / spread
    discounted = strike * np.exp(-RATE * time)
    gain = price * (0.5 + 0.5 * math.erf(d1 * math.sqrt(0.5)))
    call = gain - discounted * (0.5 + 0.5 * math.erf((d1 - spread) * math.sqrt(0.5)))
    return call, call - price + discounted


def black_scholes_numpy(price, strike, time):
    spread, discounted = VOLATILITY * np.sqrt(time), strike * np.exp(-RATE * time)
    d1 = np.log(price / discounted) / spread + spread / 2
    n1, n2 = (0.5 + 0.5 * erf(d / math.sqrt(2)) for d in (d1, d1 - spread))
    return price * n1 - discounted * n2, discounted * (1 - n2) - price * (1 - n1)


# Pairwise distances between points in space, which are the columns of two arrays


@rt.kernel
def distance(item, a, b, result):
    i, j = item.get_id(0), item.get_id(1)
    total = 0.0
    for k in range(a.shape[0]):
        total += (a[k, i] - b[k, j]) ** 2
    result[i, j] = math.sqrt(total)


def pairwise_kernel(a, b):
    result = rt.empty((a.shape[1], b.shape[1]), queue=a.queue)
    distance[rt.Range(*result.shape)](a, b, result)
    return result


@rt.dpjit
def pairwise_prange(a, b):
    result = rt.empty((a.shape[1], b.shape[1]), queue=a.queue)
    for i in rt.prange(a.shape[1]):
        for j in rt.prange(b.shape[1]):
            total = 0.0
            for k in range(a.shape[0]):
                total += (a[k, i] - b[k, j]) ** 2
            result[i, j] = math.sqrt(total)
    return result


@rt.dpjit
def pairwise_expression(a, b):
    x, y, z = a[0, :, None] - b[0], a[1, :, None] - b[1], a[2, :, None] - b[2]
    return np.sqrt(x**2 + y**2 + z**2)


def pairwise_numpy(a, b):
    return np.linalg.norm(a[:, :, None] - b[:, None, :], axis=0)


# The L2 norm of a difference


@rt.kernel
def add_squares(item, a, b, total):
    group, partial = item.get_group(), 0.0
    start = group.get_group_id(0) * 4096
    for row in range(256):
        i = start + 16 * row + item.get_local_id(0)
        if i < a.size:
            partial += (a[i] - b[i]) ** 2
    partial = rt.reduce_over_group(group, partial)
    if group.leader:
        rt.AtomicRef(total, 0).fetch_add(partial)


def l2_norm_kernel(a, b):
    total = rt.zeros(1, queue=a.queue)
    add_squares[-(-a.size // 4096) * 16, 16](a, b, total)
    return math.sqrt(total[0])


@rt.dpjit
def l2_norm_prange(a, b):
    total = 0.0
    for i in rt.prange(a.size):
        total += (a[i] - b[i]) ** 2
    return math.sqrt(total)


@rt.dpjit
def l2_norm_expression(a, b):
    return math.sqrt(((a - b) ** 2).sum())


def l2_norm_numpy(a, b):
    return np.linalg.norm(a - b)


# k-nearest neighbours: the mean of their values

K = 5


@rt.device_func
def mean_of_nearest(points, values, query):
    distances = rt.PrivateArray(K, np.float64)
    nearest = rt.PrivateArray(K, np.float64, fill_zeros=True)
    distances[:] = math.inf
    for j in range(len(points)):
        squared = 0.0
        for k in range(points.shape[1]):
            squared += (points[j, k] - query[k]) ** 2
        if squared < distances[K - 1]:
            place = K - 1
            while place > 0 and distances[place - 1] > squared:
                distances[place], nearest[place] = distances[place - 1], nearest[place - 1]
                place -= 1
            distances[place], nearest[place] = squared, values[j]
    return nearest.sum() / K


@rt.kernel
def predict(item, points, values, queries, result):
    i = item.get_id(0)
    result[i] = mean_of_nearest(points, values, queries[i])


def knn_kernel(points, values, queries):
    result = rt.empty(len(queries), queue=queries.queue)
    predict[len(queries)](points, values, queries, result)
    return result


@rt.dpjit
def knn_prange(points, values, queries):
    result = rt.empty(len(queries), queue=queries.queue)
    for i in rt.prange(len(queries)):
        result[i] = mean_of_nearest(points, values, queries[i])
    return result


def knn_numpy(points, values, queries):
    return values[np.argsort(pairwise_numpy(queries.T, points.T))[:, :K]].mean(axis=1)


# Three rounds of k-means


@numba.njit
def nearest_centre(point, centres):
    best, least = 0, math.inf
    for c in range(len(centres)):
        squared = 0.0
        for k in range(len(point)):
            squared += (point[k] - centres[c, k]) ** 2
        if squared < least:
            best, least = c, squared
    return best


@numba.njit
def mean_of_members(coordinates, labels, label):
    total, count = 0.0, 0
    for i in range(len(labels)):
        if labels[i] == label:
            total += coordinates[i]
            count += 1
    return total / count


@rt.kernel
def assign(item, points, centres, labels):
    i = item.get_id(0)
    labels[i] = nearest_centre(points[i], centres)


@rt.kernel
def move(item, points, centres, labels):
    c = item.get_id(0)
    for k in range(points.shape[1]):
        centres[c, k] = mean_of_members(points[:, k], labels, c)


def kmeans_kernel(points):
    centres = rt.to_device(points[:16], queue=points.queue)
    labels = rt.empty(len(points), np.int64, queue=points.queue)
    for _ in range(3):
        assign[len(points)](points, centres, labels)
        move[len(centres)](points, centres, labels)
    return centres, labels


@rt.dpjit
def kmeans_prange(points):
    centres = points[:16].copy()
    labels = rt.empty(len(points), np.int64, queue=points.queue)
    for _ in range(3):
        for i in rt.prange(len(points)):
            labels[i] = nearest_centre(points[i], centres)
        for c in rt.prange(len(centres)):
            for k in range(points.shape[1]):
                centres[c, k] = mean_of_members(points[:, k], labels, c)
    return centres, labels


def kmeans_numpy(points):
    centres = points[:16]
    for _ in range(3):
        labels = pairwise_numpy(points.T, centres.T).argmin(axis=1)
        centres = np.array([points[labels == c].mean(axis=0) for c in range(16)])
    return centres, labels


# Ten Jacobi sweeps


@rt.kernel
def sweep(item, u, v):
    i, j = item.get_id(0) + 1, item.get_id(1) + 1
    v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


def jacobi_kernel(start):
    u, v = (rt.to_device(start, queue=start.queue) for _ in range(2))
    for _ in range(10):
        sweep[rt.Range(u.shape[0] - 2, u.shape[1] - 2)](u, v)
        u, v = v, u
    return u


@rt.dpjit
def jacobi_prange(start):
    u, v = start.copy(), start.copy()
    for _ in range(10):
        for i in rt.prange(1, u.shape[0] - 1):
            for j in rt.prange(1, u.shape[1] - 1):
                v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, v = v, u
    return u


def jacobi_numpy(start):
    u, v = start.copy(), start.copy()
    for _ in range(10):
        v[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        u, v = v, u
    return u


jacobi_expression = rt.dpjit(jacobi_numpy)


def inputs(n):
    """Each program's arguments, for about n * n units of work."""
    random = np.random.default_rng(0).uniform
    return {
        "black_scholes": [random(10, 50, n * n), random(10, 50, n * n), random(1, 2, n * n)],
        "pairwise": [random(size=(3, n)), random(size=(3, n + 1))],
        "l2_norm": [random(size=4 * n * n), random(size=4 * n * n)],
        "knn": [random(size=(n, 4)), random(size=n), random(size=(n, 4))],
        "kmeans": [random(size=(n * n // 16, 2))],
        "jacobi": [random(size=(n, n))],
    }


def checked_forms(program, arrays, device=None):
    """A function that runs each form of a program on the device, once it has matched NumPy."""
    moved = [rt.to_device(array, device=device) for array in arrays]
    expected, forms = globals()[f"{program}_numpy"](*arrays), {}
    for form in ("kernel", "prange", "expression"):
        if function := globals().get(f"{program}_{form}"):
            pairs = [(function(*moved), expected)]
            for got, wanted in zip(*pairs[0], strict=True) if type(expected) is tuple else pairs:
                got = got.to_numpy() if isinstance(got, rt.USMArray) else got
                np.testing.assert_allclose(got, wanted, rtol=1e-10, atol=1e-10, strict=True)
            forms[form] = lambda function=function: function(*moved)
    return forms


if __name__ == "__main__":
    for program, arrays in inputs(75).items():
        print(
            f"{program} on {rt.Device()}: {', '.join(checked_forms(program, arrays))} match NumPy"
        )
