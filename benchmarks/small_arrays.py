"""Times n-body and a ray tracer written with small arrays, against the same written in scalars."""

import math
import runpy
from functools import partial
from pathlib import Path

import numpy as np
from timing import alternate, print_row, rounds_from_command_line

import numba_rt as rt

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "ray_tracer.py"))
BOUNCES = EXAMPLE["BOUNCES"]
SUN, HAZE, SKY = (tuple(EXAMPLE[name].tolist()) for name in ("SUN", "HAZE", "SKY"))


@rt.kernel
def pull_with_arrays(item, position, mass, pull):
    i = item.get_id(0)
    total = np.zeros_like(position[i])
    for j in range(len(mass)):
        d = position[j] - position[i]
        square = d @ d + 0.01
        total += mass[j] / (square * math.sqrt(square)) * d
    pull[i] = total


@rt.kernel
def pull_with_scalars(item, position, mass, pull):
    i = item.get_id(0)
    x, y, z = position[i, 0], position[i, 1], position[i, 2]
    ax = ay = az = 0.0
    for j in range(len(mass)):
        dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
        square = dx * dx + dy * dy + dz * dz + 0.01
        factor = mass[j] / (square * math.sqrt(square))
        ax += factor * dx
        ay += factor * dy
        az += factor * dz
    pull[i, 0], pull[i, 1], pull[i, 2] = ax, ay, az


@rt.device_func
def first_hit(x, y, z, dx, dy, dz, centres, radii):
    nearest, distance = -1, np.inf
    for sphere in range(len(radii)):
        cx, cy, cz = centres[sphere, 0] - x, centres[sphere, 1] - y, centres[sphere, 2] - z
        along = cx * dx + cy * dy + cz * dz
        square = along**2 - (cx * cx + cy * cy + cz * cz) + radii[sphere] ** 2
        if square > 0 and 1e-3 < along - np.sqrt(square) < distance:
            nearest, distance = sphere, along - np.sqrt(square)
    return nearest, distance


@rt.device_func
def as_byte(light):
    return 255 * math.sqrt(min(max(light, 0), 1))


@rt.kernel
def render_with_scalars(item, eye, centres, radii, colours, picture):
    row, column = item.get_id(0), item.get_id(1)
    height, width, _ = picture.shape
    x, y, z = eye[0], eye[1], eye[2]
    dx, dy, dz = column - width / 2, height / 2 - row, -1.2 * height
    length = math.sqrt(dx * dx + dy * dy + dz * dz)
    dx, dy, dz = dx / length, dy / length, dz / length
    red = green = blue = 0.0
    weight = 1.0
    for _ in range(BOUNCES):
        sphere, distance = first_hit(x, y, z, dx, dy, dz, centres, radii)
        if sphere < 0:
            up = min(3 * abs(dy), 1)
            red += weight * (HAZE[0] + (SKY[0] - HAZE[0]) * up)
            green += weight * (HAZE[1] + (SKY[1] - HAZE[1]) * up)
            blue += weight * (HAZE[2] + (SKY[2] - HAZE[2]) * up)
            break
        x, y, z = x + distance * dx, y + distance * dy, z + distance * dz
        nx = (x - centres[sphere, 0]) / radii[sphere]
        ny = (y - centres[sphere, 1]) / radii[sphere]
        nz = (z - centres[sphere, 2]) / radii[sphere]
        is_lit = first_hit(x, y, z, SUN[0], SUN[1], SUN[2], centres, radii)[0] < 0
        shade = 0.1 + 0.6 * is_lit * max(nx * SUN[0] + ny * SUN[1] + nz * SUN[2], 0)
        red += weight * colours[sphere, 0] * shade
        green += weight * colours[sphere, 1] * shade
        blue += weight * colours[sphere, 2] * shade
        weight *= 0.3
        twice = 2 * (dx * nx + dy * ny + dz * nz)
        dx, dy, dz = dx - twice * nx, dy - twice * ny, dz - twice * nz
    picture[row, column, 0] = as_byte(red)
    picture[row, column, 1] = as_byte(green)
    picture[row, column, 2] = as_byte(blue)


def n_body(rng):
    """The two kernels, the range, the arguments and how far their results may differ."""
    count = 4096
    position, mass = rng.random((count, 3), np.float32), rng.random(count, np.float32) / count
    return pull_with_scalars, pull_with_arrays, count, (position, mass, position * 0), 1e-4


def ray_tracer(rng):
    radii = np.append(1000, rng.uniform(0.2, 0.6, 31))
    centres = np.column_stack([rng.uniform(-4, 4, 32), radii, rng.uniform(-6, 1, 32)])
    centres[0] = 0, -1000, 0
    scene = np.array([0.0, 1.2, 5.0]), centres, radii, rng.random((32, 3))
    picture = np.zeros((480, 800, 3), np.uint8)
    return render_with_scalars, EXAMPLE["render"], picture.shape[:2], (*scene, picture), 1


CASES = {"n-body": n_body, "ray tracer": ray_tracer}


def checked_runs(case, device):
    *kernels, space, arguments, tolerance = case(np.random.default_rng(0))
    runs, results = {}, []
    for name, kernel in zip(("scalars", "small arrays"), kernels, strict=True):
        moved = [rt.to_device(argument, device=device) for argument in arguments]
        runs[name] = partial(rt.call_kernel, kernel, space, *moved)
        runs[name]()
        results.append(moved[-1].to_numpy().astype(float))
    assert results[0].any()
    np.testing.assert_allclose(*results, rtol=0, atol=tolerance)
    return runs


if __name__ == "__main__":
    rounds = rounds_from_command_line(__doc__)
    for device in rt.devices():
        for title, case in CASES.items():
            seconds = alternate(checked_runs(case, device), rounds)
            print_row(f"{title} on {device}", seconds, "scalars", "ms", 1e3)
