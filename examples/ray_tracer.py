"""Mirroring spheres, rendered with NumPy's small arrays. It saves spheres.png, or a path given."""

import struct
import sys
import zlib
from pathlib import Path

import numpy as np

import numba_rt as rt

BOUNCES = 3
SUN = np.array([-0.48, 0.8, 0.36])
HAZE, SKY = np.array([1.0, 0.95, 0.9]), np.array([0.35, 0.55, 0.95])


@rt.device_func
def unit(v):
    return v / np.linalg.norm(v)


@rt.device_func
def first_hit(origin, direction, centres, radii):
    """The sphere that a ray meets first, or -1, and the distance to it."""
    nearest, distance = -1, np.inf
    for sphere in range(len(radii)):
        to_centre = centres[sphere] - origin
        along = to_centre @ direction
        square = along**2 - to_centre @ to_centre + radii[sphere] ** 2
        if square > 0 and 1e-3 < along - np.sqrt(square) < distance:
            nearest, distance = sphere, along - np.sqrt(square)
    return nearest, distance


@rt.kernel
def render(item, eye, centres, radii, colours, picture):
    row, column = item.get_id(0), item.get_id(1)
    height, width, _ = picture.shape
    origin = eye
    direction = unit(np.array([column - width / 2, height / 2 - row, -1.2 * height]))
    light, weight = np.zeros(3), np.ones(3)
    for _ in range(BOUNCES):
        sphere, distance = first_hit(origin, direction, centres, radii)
        if sphere < 0:
            light += weight * (HAZE + (SKY - HAZE) * min(3 * abs(direction[1]), 1))
            break
        origin = origin + distance * direction
        normal = (origin - centres[sphere]) / radii[sphere]
        is_lit = first_hit(origin, SUN, centres, radii)[0] < 0
        light += weight * colours[sphere] * (0.1 + 0.6 * is_lit * max(normal @ SUN, 0))
        weight *= 0.3
        direction = direction - 2 * (direction @ normal) * normal
    picture[row, column] = 255 * np.sqrt(np.clip(light, 0, 1))


def save_png(path, picture):
    def chunk(kind, data):
        return struct.pack(f">I{4 + len(data)}sI", len(data), kind + data, zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", picture.shape[1], picture.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in picture))
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", rows), chunk(b"IEND", b"")
    Path(path).write_bytes(b"".join([b"\x89PNG\r\n\x1a\n", *chunks]))


if __name__ == "__main__":
    eye = np.array([0.0, 1.2, 5.0])
    centres = np.array([[0, -1000, 0], [0, 1, -1], [-2, 0.7, 0], [1.8, 0.5, 0.5]])
    radii = np.array([1000, 1, 0.7, 0.5])
    colours = np.array([[0.5, 0.5, 0.45], [0.9, 0.1, 0.1], [0.1, 0.3, 0.9], [0.9, 0.7, 0.1]])
    scene = eye, centres, radii, colours
    picture = rt.empty((480, 800, 3), np.uint8)
    render[rt.Range(*picture.shape[:2])](*map(rt.to_device, scene), picture)

    # The simulator runs the same source in NumPy itself, for every twentieth pixel.
    sample = np.empty((24, 40, 3), np.uint8)
    rt.kernel_api.call_kernel(render.py_func, rt.Range(24, 40), *scene, sample)
    np.testing.assert_allclose(picture.to_numpy()[::20, ::20], sample.astype(int), atol=1)
    path = sys.argv[1] if len(sys.argv) > 1 else "spheres.png"
    save_png(path, picture.to_numpy())
    print(f"rendered {path} on {picture.device}")
