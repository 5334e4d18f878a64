"""The folders of csrc/ run one way, and no files there call each other in a circle."""

import graphlib
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WITH_PYTHON = ("python", "compat")


def folder_of(file):
    return Path(file).parent.as_posix()


def level(folder):
    """Back ends share a level, so none may use another."""
    levels = {"core": 0, "backends/gpu": 1, "xla": 2, "python": 3, "compat": 4}
    return 2 if folder.startswith("backends/") and folder not in levels else levels[folder]


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class Tree:
    """A folder of C, compiled file by file. Only WITH_PYTHON is shown Python's headers."""

    def __init__(self, csrc, scratch):
        self.scratch, self.objects, self.includes = scratch, {}, {}
        for path in sorted(csrc.rglob("*.[ch]")):
            file = path.relative_to(csrc).as_posix()
            names = re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
            found = [(base / name).resolve() for name in names for base in (csrc, path.parent)]
            self.includes[file] = {
                each.relative_to(csrc).as_posix()
                for each in found
                if each.exists() and each.is_relative_to(csrc)
            }
            if path.suffix == ".c":
                self.objects[file] = scratch / f"{len(self.objects)}.o"
                flags = ["-std=c11", "-fPIC", f"-I{csrc}", f"-I{ROOT / 'numba_rt/include'}"]
                if folder_of(file) in WITH_PYTHON:
                    flags.append(f"-I{sysconfig.get_path('include')}")
                output_of("cc", *flags, "-c", path, "-o", self.objects[file])

        homes, wanted = {}, {file: [] for file in self.objects}
        for file, compiled in self.objects.items():
            for name, kind, *_ in map(str.split, output_of("nm", "-gP", compiled).splitlines()):
                if kind == "U":
                    wanted[file].append(name)
                else:
                    homes[name] = file
        self.calls = {
            file: {homes[name] for name in names if name in homes} for file, names in wanted.items()
        }

    def wrong_ways(self):
        return [
            (file, used)
            for uses in (self.includes, self.calls)
            for file in uses
            for used in sorted(uses[file])
            if folder_of(used) != folder_of(file)
            and level(folder_of(used)) >= level(folder_of(file))
        ]

    def circle(self):
        try:
            for uses in (self.includes, self.calls):
                graphlib.TopologicalSorter(uses).prepare()
        except graphlib.CycleError as error:
            return set(error.args[1])
        return set()

    def link_without_python(self):
        objects = [o for file, o in self.objects.items() if folder_of(file) not in WITH_PYTHON]
        flags = ["-shared", "-pthread", "-Wl,--no-undefined", "-ldl"]
        output_of("cc", *objects, *flags, "-o", self.scratch / "runtime.so")


@pytest.fixture(scope="module")
def csrc(tmp_path_factory):
    tree = Tree((ROOT / "csrc").resolve(), tmp_path_factory.mktemp("objects"))
    assert "core/submit.c" in tree.calls["core/launch.c"]
    return tree


@pytest.mark.slow
def test_core_and_the_back_ends_need_no_python(csrc):
    csrc.link_without_python()


@pytest.mark.slow
def test_folders_run_one_way(csrc):
    assert not csrc.wrong_ways()


@pytest.mark.slow
def test_no_files_use_each_other_in_a_circle(csrc):
    assert not csrc.circle()


@pytest.fixture
def tree_of(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / "csrc" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "csrc" / name).write_text(text)
        return Tree((tmp_path / "csrc").resolve(), tmp_path)

    return make


def calling(callee, caller):
    return f"void {callee}(void); void {caller}(void) {{ {callee}(); }}"


def test_a_circle_is_found(tree_of):
    files = {f"core/{a}.c": calling(b, a) for a, b in ("ab", "bc", "ca", "da")}
    assert tree_of(files).circle() == {"core/a.c", "core/b.c", "core/c.c"}


def test_a_wrong_way_is_found(tree_of):
    files = {
        "backends/host/a.h": '#include "../sycl/b.h"',
        "backends/sycl/b.h": '#include "backends/gpu/c.h"',
        "backends/gpu/c.h": "",
        "core/d.c": calling("e", "d"),
        "python/e.c": "void e(void) {}",
    }
    wrong = [("backends/host/a.h", "backends/sycl/b.h"), ("core/d.c", "python/e.c")]
    assert tree_of(files).wrong_ways() == wrong


@pytest.mark.parametrize("source", ["#include <Python.h>", calling("PyErr_Clear", "a")])
def test_python_in_core_is_found(tree_of, source):
    with pytest.raises(AssertionError, match=r"Python\.h|PyErr_Clear"):
        tree_of({"core/a.c": source}).link_without_python()
