"""The command line: `python -m numba_rt`."""

import argparse
import platform
import sys
from importlib import metadata

from . import Device, Error, __version__, devices
from ._demo import demo
from .runtime.driver import backends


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
    for reason in filter(None, (backend.absence() for backend in backends())):
        print(f"  {reason}")
    print(f"The default is {Device()}.")
    return 0


def _main() -> int:
    parser = argparse.ArgumentParser(prog="python -m numba_rt")
    commands = parser.add_subparsers(required=True, dest="command")
    for name, run, summary in (
        ("info", _info, "list versions and devices, and say why a device is missing"),
        ("demo", demo, "run and check a kernel on every device, with timings"),
    ):
        commands.add_parser(name, help=summary, description=summary).set_defaults(run=run)
    try:
        return parser.parse_args().run()
    except (Error, ValueError) as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(_main())
