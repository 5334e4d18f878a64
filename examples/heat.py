"""3-D heat diffusion, split into slabs over virtual devices that exchange halos.

It writes a picture of the middle slice to heat.ppm, or to the path that it is given.
"""

import itertools
import sys
from pathlib import Path

import numpy as np

import numba_rt as rt

SIZE, STEPS = 64, 100


@rt.kernel
def diffuse(item, u, out):
    """Over the interior. The outermost cells are walls, or a neighbour's."""
    i, j, k = item.get_id(0) + 1, item.get_id(1) + 1, item.get_id(2) + 1
    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
    around += u[i, j, k - 1] + u[i, j, k + 1]
    out[i, j, k] = (2 * u[i, j, k] + around) / 8


def simulate(start, devices):
    """The slabs are cut along the middle axis, so their halos are strided."""
    cuts = np.linspace(1, SIZE - 1, len(devices) + 1).astype(int)
    parts = [start[:, low - 1 : high + 1] for low, high in itertools.pairwise(cuts)]
    now, then = (
        [rt.to_device(part, queue=device) for part, device in zip(parts, devices, strict=True)]
        for _ in range(2)
    )
    for _ in range(STEPS):
        for u, out in zip(now, then, strict=True):
            rt.call_kernel_async(diffuse, [extent - 2 for extent in u.shape], [], u, out)
        for left, right in itertools.pairwise(then):
            rt.copy(right[:, 0], left[:, -2])
            rt.copy(left[:, -1], right[:, 1])
        now, then = then, now
    result = start.copy()
    result[:, 1:-1] = np.concatenate([u[:, 1:-1].to_numpy() for u in now], axis=1)
    return result


def write_picture(path, heat):
    """Black through red and yellow to white."""
    levels = np.kron(heat / heat.max(), np.ones((6, 6)))
    pixels = (255 * np.clip(3 * levels[..., None] - [0, 1, 2], 0, 1)).astype(np.uint8)
    path.write_bytes(b"P6 %d %d 255\n" % levels.shape[::-1] + pixels.tobytes())


if __name__ == "__main__":
    start = np.zeros((SIZE,) * 3, np.float32)
    start[28:36, 10:24, 12:26] = start[26:38, 36:44, 30:56] = 100
    device = rt.Device()
    whole = simulate(start, device.virtual_devices(1))
    for synchronous in (False, True):
        split = simulate(start, device.virtual_devices(4, synchronous=synchronous))
        np.testing.assert_array_equal(split, whole)
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "heat.ppm")
    write_picture(path, whole[SIZE // 2])
    print(f"four slabs equal one on {device}; the middle slice is in {path}")
