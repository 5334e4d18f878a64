"""What a back end provides, and how one is found. docs/back-ends.md walks through one.

Compiling, running and exchanging arrays with another library are three jobs: `Compiler`,
`Driver` and `Interop`. A `Backend` brings them together, with a table of C functions.
"""

from .backend import Backend, vtable_in
from .compiler import Code, Compiler, LaneLayout, Stage, Target, run_stages
from .driver import DeviceInfo, Driver, NativeQueue
from .interop import Consumer, ForeignArray, Interop
from .library import ArrayLibrary, Declined
from .registry import backends, register

__all__ = [
    "ArrayLibrary",
    "Backend",
    "Code",
    "Compiler",
    "Consumer",
    "Declined",
    "DeviceInfo",
    "Driver",
    "ForeignArray",
    "Interop",
    "LaneLayout",
    "NativeQueue",
    "Stage",
    "Target",
    "backends",
    "register",
    "run_stages",
    "vtable_in",
]
