"""The command line: `python -m numba_rt`."""

import argparse
import platform
import sys
from importlib import metadata

from . import Device, Error, Executable, __version__, devices
from ._demo import demo
from .backend_api.registry import backends, unavailable_reasons
from .base import disk_cache, settings


def _info() -> int:
    versions = {"numba-rt": __version__, "Python": platform.python_version()}
    versions |= {name: metadata.version(name) for name in ("numba", "llvmlite", "numpy")}
    for backend in backends():
        versions |= backend.versions()
    print("Versions")
    for name, version in versions.items():
        print(f"  {name:<16} {version}")
    print("Devices")
    for device in devices():
        print(f"  {device.name:<16} {device.description}")
    for reason in unavailable_reasons():
        print(f"  {reason}")
    print(f"The default is {Device()}.")
    return 0


def _cache(clear: bool) -> int:
    if clear:
        print(f"Removed {disk_cache.clear()} entries.")
    entries, limit = disk_cache.entries(), settings.cache_size()
    size = sum(entry.size for entry in entries)
    print(f"Folder   {settings.cache_dir()}")
    print(f"Entries  {len(entries)}, {size / 2**20:.2f} MiB")
    print(f"Limit    {limit / 2**20:g} MiB" + " (the cache is off)" * (not limit))
    if clear and entries:
        print(f"{len(entries)} entries could not be removed.", file=sys.stderr)
        return 1
    return 0


def _replay(bundle: str, device: str | None, bench: int, rtol: float, atol: float) -> int:
    executable = Executable.load(bundle, device)
    report = executable.replay(bench, rtol=rtol, atol=atol)
    print(report)
    if bench:  # apart, since timing each kernel slows the whole
        executable.profiling = True
        executable.replay(bench - 1)
        print(executable.timings)
    return 0 if report.ok else 1


def _cuda(arguments: list[str]) -> int:
    from .cuda.startup import run_python

    run_python(arguments)


def _main() -> int:
    parser = argparse.ArgumentParser(prog="python -m numba_rt")
    commands = parser.add_subparsers(required=True, dest="command")
    for name, run, summary in (
        ("info", _info, "list versions and devices, and say why a device is missing"),
        ("demo", demo, "run and check a kernel on every device, with timings"),
        ("replay", _replay, "run a bundle, and compare its arrays with the recorded ones"),
        ("cache", _cache, "show where the disk cache is and how full, or empty it"),
        ("cuda", _cuda, "run Python with numba_rt.cuda in the place of numba.cuda"),
    ):
        commands.add_parser(name, help=summary, description=summary).set_defaults(run=run)
    commands.choices["cache"].add_argument("--clear", action="store_true", help="empty it")
    replay = commands.choices["replay"]
    replay.add_argument("bundle", help="its folder; it holds code, so trust it like a program")
    replay.add_argument("--device", help="where to run it; by default the recorded device")
    replay.add_argument("--bench", type=int, default=0, metavar="N", help="time N runs too")
    replay.add_argument("--rtol", type=float, help="the relative tolerance of floats")
    replay.add_argument("--atol", type=float, help="their absolute tolerance")
    cuda = commands.choices["cuda"]
    cuda.add_argument("arguments", nargs="+", help="Python's: script.py ..., or -m pytest ...")
    words = sys.argv[1:]
    is_for_python = words[:1] == ["cuda"] and words[1:2] not in ([], ["-h"], ["--help"])
    options = vars(parser.parse_args(["cuda", "python"] if is_for_python else words))
    if is_for_python:  # argparse would take their options for its own
        options["arguments"] = words[1:]
    is_replay = options.pop("command") == "replay"
    try:
        return options.pop("run")(**options)
    except (Error, ValueError) as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 2 if is_replay else 1  # whose 1 means a mismatch


if __name__ == "__main__":
    sys.exit(_main())
