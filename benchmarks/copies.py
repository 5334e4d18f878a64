"""Times rt.copy, waited for, against NumPy on arrays of the same layouts."""

from functools import partial

import numpy as np
from overheads import add
from timing import alternate, print_row, rounds_from_command_line

import numba_rt as rt

CUBE = (256, 256, 256)
# name -> the source's shape, and the view of it that is copied to a contiguous array
CASES = {
    "contiguous, 64 MB": ((8 << 20,), lambda a: a),
    "face 0 of 256^3": (CUBE, lambda a: a[1]),
    "face 1 of 256^3": (CUBE, lambda a: a[:, 1]),
    "face 2 of 256^3": (CUBE, lambda a: a[:, :, 1]),
    "16^5 of 24^5": ((24,) * 5, lambda a: a[(slice(4, 20),) * 5]),
    "transpose, 4096^2": ((4096, 4096), lambda a: a.T),
}


def time_copy(name, device, rounds):
    shape, view = CASES[name]
    values = np.random.default_rng(0).random(shape)
    expected, source = view(values).copy(), view(rt.to_device(values, device=device))
    result, small = rt.empty_like(expected, device=device), rt.ones(1, "f4", device=device)
    contenders = {
        "rt.copy": lambda: rt.copy(result, source).wait(),
        "one launch": lambda: rt.call_kernel_async(add, 1, (), small, small, small)[1].wait(),
        "np.copyto": partial(np.copyto, expected, view(values)),
    }
    for run in contenders.values():
        run()
    np.testing.assert_array_equal(result.to_numpy(), expected)
    print_row(f"{name} on {device}", alternate(contenders, rounds), "np.copyto", "us", 1e6)


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    for device in rt.devices():
        for name in CASES:
            time_copy(name, device, rounds)
