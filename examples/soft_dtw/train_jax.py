"""Trains a small JAX model to continue a wave, with soft dynamic time warping as its loss."""

import jax
import jax.numpy as jnp
import numpy as np
from soft_dtw_kernels import FAR, make_data, outputs, soft_dtw, soft_dtw_backward, space

from numba_rt.jax import as_op

GAMMA = 0.1
operation = as_op(soft_dtw, outputs=outputs, space=space, backward=soft_dtw_backward)


def with_kernel(x, y):
    distance, _ = operation(x, y, GAMMA)
    return distance


def with_jax(x, y):
    """The same, one diagonal of the table at a time. A diagonal is indexed by the table's row."""
    (n, batch), m = x.shape, y.shape[0]
    rows, far = jnp.arange(n)[:, None], jnp.full((n + 1, batch), FAR, x.dtype)
    backwards = jnp.pad(y[::-1], ((n - 1, n - 1), (0, 0)))

    def fill(earlier, diagonal):
        before_last, last = earlier
        paths = last[:-1], last[1:], before_last[:-1]
        least = jax.lax.stop_gradient(jnp.minimum(jnp.minimum(*paths[:2]), paths[2]))
        total = sum(jnp.exp((least - path) / GAMMA) for path in paths)
        gaps = x - jax.lax.dynamic_slice_in_dim(backwards, n + m - 2 - diagonal, n)
        is_inside = (rows <= diagonal) & (diagonal - rows < m)
        cells = jnp.where(is_inside, gaps**2 + least - GAMMA * jnp.log(total), FAR)
        return (last, jnp.concatenate([far[:1], cells])), None

    (_, last), _ = jax.lax.scan(fill, (far.at[0].set(0), far), jnp.arange(n + m - 1))
    return last[n]


def train(distance, steps, batch=64, length=16):
    """The loss at each step."""
    past, future = make_data(batch, length)
    random = np.random.default_rng(0)
    weights = [0.2 * random.standard_normal(shape) for shape in ((32, length), (length, 32))]

    def loss(weights):
        return distance(weights[1] @ jnp.tanh(weights[0] @ past), future).mean()

    def step(weights, _):
        value, gradients = jax.value_and_grad(loss)(weights)
        return [w - 0.02 * gradient for w, gradient in zip(weights, gradients, strict=True)], value

    return jax.lax.scan(step, weights, length=steps)[1]


if __name__ == "__main__":
    losses = train(with_kernel, 100)
    assert losses[-1] < losses[0] - 4
    np.testing.assert_allclose(losses[:10], train(with_jax, 10), rtol=1e-4, atol=1e-4)
    print(f"The loss falls from {losses[0]:.2f} to {losses[-1]:.2f}.")
    print("The first ten steps agree with those of JAX's own operations.")
