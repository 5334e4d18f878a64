"""What the checks of indices cost: each time with them, over that with `boundscheck=False`."""

import argparse
import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import cases
import kernels
import numpy as np
import overheads
from timing import alternate, printed_number

import numba_rt as rt

SETTINGS = {"on": True, "off": False}


def kernel_ratios(name, devices, rounds):
    """For each device, a ratio at each scale. Both kernels work on the same arrays."""
    ratios, compiled = {device.name: [] for device in devices}, None
    for scale in kernels.SCALES:
        case = cases.make(name, rt, scale)
        compiled = compiled or {
            s: rt.kernel(case.kernel, boundscheck=on) for s, on in SETTINGS.items()
        }
        for device in devices:
            for setting, kernel in compiled.items():
                launch, result = kernels.ours(case, kernel, rt.Queue(device))
                launch()
                case.check(result.to_numpy(), f"{device.name} with the checks {setting}")
            launches = {
                s: partial(rt.call_kernel, k, *launch.args[1:]) for s, k in compiled.items()
            }
            seconds = alternate(launches, rounds, seconds=0.02)
            ratios[device.name].append(seconds["on"] / seconds["off"])
    return ratios


def launch_ratio(device, rounds):
    """Of a blocking launch of one work-item with three arrays."""
    arrays = [rt.ones(1, np.float32, device=device) for _ in range(3)]
    compiled = {s: rt.kernel(overheads.add, boundscheck=on) for s, on in SETTINGS.items()}
    launches = {s: partial(rt.call_kernel, k, rt.Range(1), *arrays) for s, k in compiled.items()}
    for launch in launches.values():
        launch()
    seconds = alternate(launches, 3 * rounds)
    return seconds["on"] / seconds["off"]


def first_launch_ratio(device, name, rounds):
    """In fresh processes, with an empty disk cache."""

    def seconds(is_on):
        with tempfile.TemporaryDirectory() as cache:
            settings = {"NUMBA_RT_CACHE_DIR": cache, "NUMBA_RT_BOUNDSCHECK": str(int(is_on))}
            script = Path(__file__).with_name("first_launch.py")
            command = [sys.executable, script, "--once", name, device.name]
            return printed_number(command, os.environ | settings)

    return statistics.median(seconds(True) / seconds(False) for _ in range(rounds))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="turns that each contender takes")
    parser.add_argument("--only", default="", help="time only the kernels with this in their name")
    options = parser.parse_args()
    devices = rt.devices()

    def show(title, cells):
        print(
            f"| {title} |",
            *(", ".join(f"{r:.2f}" for r in cell) + " |" for cell in cells),
            flush=True,
        )

    print("| checks on / off |", *(f"`{device.name}` |" for device in devices))
    print("|---" * (1 + len(devices)) + "|")
    rows = []
    for name in cases.CASES:
        if options.only in name:
            rows.append(list(kernel_ratios(name, devices, options.rounds).values()))
            show(name, rows[-1])
    for title, summary in (("geometric mean", statistics.geometric_mean), ("worst", max)):
        columns = zip(*rows, strict=True)
        show(f"**{title}**", [map(summary, zip(*column, strict=True)) for column in columns])
    if not options.only:
        show("a blocking launch", [[launch_ratio(device, options.rounds)] for device in devices])
        for name in ("saxpy", "gather"):
            ratios = [[first_launch_ratio(d, name, options.rounds // 2 + 1)] for d in devices]
            show(f"a first launch: {name}", ratios)


if __name__ == "__main__":
    main()
