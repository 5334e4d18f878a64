"""A new analysis or pass needs a test that takes IR."""

import ast
from pathlib import Path

import numba_rt

PACKAGE = Path(numba_rt.__file__).parent
FOLDERS = ["ir/analysis", "ir/passes", "backends/gpu", "backends/host", "backends/sycl/spirv"]
# In this folder, only the modules that work on the model of the IR count.
MIXED_FOLDER = "backends/sycl/intel_cpu"
NO_PASSES = {f"numba_rt.backends.host.{name}" for name in ("backend", "driver", "loader")}


def imports(path):
    """The dotted name of everything that a file imports, and of the module that it is from."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield node.module or ""
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_a_unit_test_imports_each_analysis_and_pass():
    found = [list((PACKAGE / folder).rglob("[!_]*.py")) for folder in FOLDERS]
    found.append([p for p in (PACKAGE / MIXED_FOLDER).glob("*.py") if "ir.model" in imports(p)])
    assert all(found), "a folder has moved"
    paths = (path.relative_to(PACKAGE.parent) for paths in found for path in paths)
    modules = {".".join(path.with_suffix("").parts) for path in paths}
    tested = {name for path in Path(__file__).parent.rglob("test_*.py") for name in imports(path)}
    assert modules - tested == NO_PASSES
