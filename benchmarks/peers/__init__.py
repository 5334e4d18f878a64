"""The cases in other languages for data-parallel code, written as an expert in each would.

A peer's `programs(name, case, arguments)` gives each version that it has of a case, compiled for
that size: none where the language cannot express it. `arguments` are by name, with NumPy arrays.
"""

import importlib
import importlib.util
import shutil

from .ispc_peer import Ispc

ISPC, HALIDE, TAICHI = "ISPC", "Halide", "Taichi"


def available(ispc=None):
    """By name. Halide and Taichi are there if they can be imported."""
    compiler = shutil.which(ispc or "ispc")
    peers = {ISPC: Ispc(compiler)} if compiler else {}
    for name in (HALIDE, TAICHI):
        if importlib.util.find_spec(name.lower()):
            peers[name] = importlib.import_module(f".{name.lower()}_peer", __name__)
    return peers
