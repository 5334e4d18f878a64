"""What the import linter cannot see: it is told to ignore imports from the package's root."""

import ast
from pathlib import Path

import numba_rt as rt

PACKAGE = Path(rt.__file__).parent
ABOVE_THE_ROOT = {"__init__.py", "__main__.py", "_demo.py"}


def names_from_the_root(file):
    depth = len(file.relative_to(PACKAGE).parts)
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name == "numba_rt")
        elif isinstance(node, ast.ImportFrom) and (node.level, node.module) in (
            (depth, None),
            (0, "numba_rt"),
        ):
            yield from (alias.name for alias in node.names)


def test_layers_take_only_the_extension_and_the_version_from_the_root():
    modules = {path.stem for path in PACKAGE.iterdir()} - {"_core"}  # the linter follows these
    files = [f for f in PACKAGE.rglob("*.py") if str(f.relative_to(PACKAGE)) not in ABOVE_THE_ROOT]
    taken = {name for file in files for name in names_from_the_root(file)}
    assert taken - modules == {"__version__", "_core"}
