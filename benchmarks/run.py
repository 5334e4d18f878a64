"""Times kernels and overheads on every back end, beside their peers. Every result is checked.

ISPC takes part if it is on the PATH or named by --ispc, and Halide and Taichi if they are
installed. It writes results.md, results.json and results.png. The chart needs the `benchmarks`
extra.
"""

import argparse
import compileall
import json
import shutil
from pathlib import Path

import cases
import kernels
import overheads
import peak
import peers
import report
import scaling
from dpex_peer import Dpex

import numba_rt as rt


def measure(options):
    devices, rounds = rt.devices(), options.rounds
    sycl = next((device for device in devices if device.name.startswith("opencl")), None)
    results = {"devices": {device.name: device.description for device in devices}, "kernels": []}
    languages = peers.available(options.ispc)
    results["versions"] = {name: language.version for name, language in languages.items()}
    results["peak flops"] = {dtype: peak.flops(dtype) for dtype in ("float32", "float64")}
    for name in cases.CASES:
        if options.only in name:
            print(name, flush=True)
            results["kernels"] += kernels.time_case(
                name, devices, sycl, languages, options.dpex, rounds
            )
    if not (options.only or options.kernels):
        results["launch"] = {d.name: overheads.time_launch(d, 3 * rounds) for d in devices}
        results["first launch"] = overheads.time_first_launch(devices, options.dpex, rounds)
        results["import"] = overheads.time_import(rounds)
        results["bandwidth"] = scaling.bandwidths(devices, rounds)
        results["speed-ups"] = {n: scaling.speed_ups(n, rounds) for n in cases.COMPUTE_BOUND}
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9, help="turns that each contender takes")
    parser.add_argument("--only", default="", help="time only the kernels with this in their name")
    parser.add_argument("--kernels", action="store_true", help="leave out overheads and scaling")
    parser.add_argument("--ispc", help="the ISPC compiler, if it is not on the PATH")
    parser.add_argument("--dpex", type=Dpex, help="a virtual environment that has numba-dpex")
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), help="a folder")
    options = parser.parse_args()
    if not any(options.only in name for name in cases.CASES):
        parser.error(f"no kernel is named so; there are {', '.join(cases.CASES)}")
    if options.ispc and not shutil.which(options.ispc):
        parser.error(f"--ispc takes the compiler itself, and {options.ispc} is not a program")
    options.out.mkdir(parents=True, exist_ok=True)

    compileall.compile_dir(Path(rt.__file__).parent, quiet=1)  # as an installation has it
    results = measure(options)
    (options.out / "results.json").write_text(json.dumps(results, indent=1))
    print(text := report.markdown(results))
    (options.out / "results.md").write_text(text, encoding="utf-8")
    report.draw_chart(results, options.out / "results.png")


if __name__ == "__main__":
    main()
