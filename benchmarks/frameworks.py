"""What a kernel costs inside PyTorch and JAX, beside their own ways to do the same."""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from timing import alternate, print_row

import numba_rt as rt

sys.path.insert(0, str(Path(__file__).parents[1] / "examples/soft_dtw"))
from soft_dtw_kernels import make_data

BATCH, LENGTH = 256, 16


@rt.kernel
def double(item, x, out):
    i = item.get_id(0)
    out[i] = 2 * x[i]


@rt.kernel
def double_backward(item, x, out, d_out, d_x):
    i = item.get_id(0)
    d_x[i] = 2 * d_out[i]


def warm(contenders):
    for run in contenders.values():
        run()
        run()
    return contenders


def time_torch_launch(rounds):
    import torch

    arrays = np.ones(1, np.float32), np.ones(1, np.float32)
    contenders = {
        "NumPy arrays": partial(rt.call_kernel, double, 1, *arrays),
        "tensors": partial(rt.call_kernel, double, 1, *map(torch.from_numpy, arrays)),
    }
    print_row("A launch", alternate(warm(contenders), rounds), "NumPy arrays", "us", 1e6)


def time_torch_operation(rounds):
    import torch

    from numba_rt.torch import as_op

    @torch.library.custom_op("benchmark::empty", mutates_args=())
    def empty(x: torch.Tensor) -> torch.Tensor:
        return torch.empty_like(x)

    empty.register_autograd(lambda context, gradient: torch.empty_like(gradient))
    ours = as_op(
        double,
        outputs=lambda x: {"out": (x.shape, x.dtype)},
        space=lambda x: x.shape[0],
        backward=double_backward,
    )
    plain, x = torch.ones(1), torch.ones(1, requires_grad=True)
    for title, use in {
        "An operation of PyTorch": lambda op: op(plain),
        "The same, where autograd records it": lambda op: op(x),
        "The same, and its gradient": lambda op: torch.autograd.grad(op(x), x, plain),
    }.items():
        contenders = {"empty custom_op": partial(use, empty), "as_op": partial(use, ours)}
        print_row(title, alternate(warm(contenders), rounds), "empty custom_op", "us", 1e6)


def time_after_torch(rounds):
    """PyTorch's threads spin for milliseconds after an operation, and ours need their cores."""
    import torch
    from train_torch import with_kernel

    x, y = map(torch.from_numpy, make_data(4 * BATCH, LENGTH))
    large = torch.ones(1 << 18)
    contenders = {"kernel": lambda: with_kernel(x, y), "PyTorch's sin": large.sin}
    contenders["in turns"] = lambda: (with_kernel(x, y), large.sin())
    seconds = alternate(warm(contenders), rounds)
    seconds["sum of the two"] = seconds["kernel"] + seconds["PyTorch's sin"]
    print_row("A kernel between PyTorch's operations", seconds, "sum of the two", "us", 1e6)


def torch_soft_dtw(compiles):
    import torch
    from train_torch import with_kernel, with_pytorch

    x, y = map(torch.from_numpy, make_data(BATCH, LENGTH))
    x.requires_grad_()
    ways = {"as_op in PyTorch": with_kernel, "eager PyTorch": with_pytorch}
    if compiles:
        ways["torch.compile"] = torch.compile(with_pytorch, fullgraph=True)
    return {
        name: lambda way=way: torch.autograd.grad(way(x, y).sum(), x) for name, way in ways.items()
    }


def time_jax_operation(rounds):
    import jax

    from numba_rt.jax import as_op

    def launch(x):
        out = np.empty(x.shape, x.dtype)
        double[len(x)](np.asarray(x), out)
        return out

    ways = {
        "pure_callback": lambda x: jax.pure_callback(launch, x, x),
        "as_op": as_op(double, outputs=lambda x: {"out": (x.shape, x.dtype)}, space=len),
    }
    x = jax.numpy.zeros(1)
    for title, use in {
        "An operation under jax.jit": lambda op, x: op(x),
        "A loop of 100 under jax.jit": lambda op, x: jax.lax.fori_loop(
            0, 100, lambda _, x: op(x), x
        ),
    }.items():
        contenders = {name: jitted(partial(use, op), x) for name, op in ways.items()}
        print_row(title, alternate(warm(contenders), rounds), "pure_callback", "us", 1e6)


def jitted(function, *arguments):
    import jax

    compiled = jax.jit(function)
    return lambda: compiled(*arguments).block_until_ready()


def jax_soft_dtw():
    import jax
    from train_jax import with_jax, with_kernel

    x, y = map(jax.numpy.asarray, make_data(BATCH, LENGTH))
    return {
        name: jitted(jax.grad(lambda x, y, way=way: way(x, y).sum()), x, y)
        for name, way in {"as_op in JAX": with_kernel, "jax.jit": with_jax}.items()
    }


def time_soft_dtw(rounds, compiles):
    contenders = warm(torch_soft_dtw(compiles) | jax_soft_dtw())
    title = f"Soft DTW and its gradient, for {BATCH} pairs of series of length {LENGTH}"
    print_row(title, alternate(contenders, rounds), "as_op in PyTorch", "ms", 1e3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="turns that each contender takes")
    parser.add_argument(
        "--no-compile", action="store_true", help="leave out torch.compile, which takes minutes"
    )
    options = parser.parse_args()
    time_torch_launch(options.rounds)
    time_torch_operation(options.rounds)
    time_after_torch(options.rounds)
    time_jax_operation(options.rounds)
    time_soft_dtw(options.rounds, not options.no_compile)
