"""Code that knows this package's modules by name or by folder, which a move could weaken."""

import os
import shutil
from pathlib import Path

import pytest

import numba_rt as rt
from numba_rt import _demo
from numba_rt.base import toolchain
from numba_rt.frontend.diagnostics import is_users
from numba_rt.frontend.fingerprint import provenance

PACKAGE = Path(rt.__file__).parent

# They read devices, settings or files, or keep state. All other public callables count as pure.
IMPURE = """
    Batch CompiledKernel CopyPlan Device Event Executable Kernel MemoryPool MergeBuffer Param
    Profile Queue ReplayReport SourceLine SpeedReport TunedKernel VirtualDevice all_reduce
    autotune capture check_races compile_batch device_func devices dpjit get_include kernel
    mpi_buffer plan_copy profile reduce run_lengths scan select sort stream_tiles
""".split()


def counts_as_pure(value):
    name = provenance.library_name(value)
    return name is not None and provenance.is_pure(name, value)


@pytest.mark.parametrize("name", provenance.OWN_PURE_MODULES)
def test_each_pure_module_is_one_file_of_the_package(name):
    assert PACKAGE.parent.joinpath(*name.split(".")).with_suffix(".py").is_file()


def test_the_pure_public_names_are_the_known_ones():
    callables = {name: value for name in rt.__all__ if callable(value := getattr(rt, name))}
    assert sorted(name for name, value in callables.items() if not counts_as_pure(value)) == IMPURE
    for module in (rt.errors, rt.kernel_api, rt.types):
        values = (getattr(module, name) for name in module.__all__)
        assert [value for value in values if callable(value) and not counts_as_pure(value)] == []


def test_a_file_is_not_pure_for_being_in_the_folder_of_one():
    assert provenance.is_pure("numba_rt.njit.context.anything", None)
    assert not provenance.is_pure("numba_rt.njit.moved_here.anything", None)


def test_only_the_demo_stands_for_a_user():
    assert is_users(_demo.demo) and not is_users(rt.empty)


def test_every_source_file_changes_the_stamp(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("*.so"))
    assert toolchain.stamp_of(copy) == toolchain.stamp_of(PACKAGE) == toolchain.toolchain_stamp()
    stamps, sources = {toolchain.stamp_of(copy)}, list(copy.rglob("*.py"))
    for source in sources:
        os.utime(source, ns=(0, source.stat().st_mtime_ns - 10**10))
        stamps.add(toolchain.stamp_of(copy))
    assert len(stamps) == 1 + len(sources) > 200
