"""Trains a small PyTorch model to continue a wave, with soft dynamic time warping as its loss."""

import torch
from soft_dtw_kernels import FAR, make_data, outputs, soft_dtw, soft_dtw_backward, space

from numba_rt.torch import as_op

GAMMA = 0.1
operation = as_op(soft_dtw, outputs=outputs, space=space, backward=soft_dtw_backward)


def with_kernel(x, y):
    distance, _ = operation(x, y, GAMMA)
    return distance


def with_pytorch(x, y):
    """The same, one diagonal of the table at a time. A diagonal is indexed by the table's row."""
    (n, batch), m = x.shape, y.shape[0]
    costs = (x[:, None] - y[None]).square().flip(1)
    before_last = torch.cat([x.new_zeros(1, batch), x.new_full((n, batch), FAR)])
    last = x.new_full((n + 1, batch), FAR)
    for diagonal in range(2, n + m + 1):
        low, high = max(1, diagonal - m), min(n, diagonal - 1)
        earlier = [last[low - 1 : high], last[low : high + 1], before_last[low - 1 : high]]
        least = -GAMMA * torch.logsumexp(torch.stack(earlier) / -GAMMA, 0)
        cells = costs.diagonal(m + 1 - diagonal).T + least
        before_last, last = last, torch.nn.functional.pad(cells, (0, 0, low, n - high), value=FAR)
    return last[n]


def train(distance, steps, batch=64, length=16):
    """The loss at each step."""
    past, future = map(torch.from_numpy, make_data(batch, length))
    torch.manual_seed(0)
    layers = torch.nn.Linear(length, 32), torch.nn.Tanh(), torch.nn.Linear(32, length)
    model = torch.nn.Sequential(*layers)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    losses = []
    for _ in range(steps):
        loss = distance(model(past.T).T, future).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


if __name__ == "__main__":
    losses = train(with_kernel, 100)
    assert losses[-1] < losses[0] - 5
    torch.testing.assert_close(losses[:10], train(with_pytorch, 10), rtol=1e-4, atol=1e-4)
    print(f"The loss falls from {losses[0]:.2f} to {losses[-1]:.2f}.")
    print("The first ten steps agree with those of PyTorch's own operations.")
