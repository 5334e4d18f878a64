"""Where Intel's CPU driver would be slow. No time is measured here.

Where the driver's code or choices show the fault, they are checked. The rest are timed by
benchmarks/intel_cpu_workarounds.py, whose contenders must give right results.
"""

import contextlib
import importlib
import math
import re
from pathlib import Path

import numpy as np
import pytest
from intel_cpu import cpu_flags, expect_fault, with_dpctl_alone
from numpy.testing import assert_array_equal

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import workarounds
from numba_rt.backends.sycl.intel_cpu.cost import stated_cost

pytestmark = pytest.mark.usefixtures("sycl")


@pytest.fixture
def assembly(sycl, python, tmp_path):
    """The driver's code for a kernel, with a workaround and without. Both must be right."""

    def both(name, function, expected, *args):
        moved = [rt.to_device(a, device=sycl) if np.ndim(a) else a for a in args]
        folders = tmp_path / "with", tmp_path / "without"
        switches = contextlib.nullcontext(), workarounds.without(name)
        for folder, switch in zip(folders, switches, strict=True):
            kernel, out = rt.kernel(function), rt.zeros_like(expected, device=sycl)
            with switch:
                kernel[out.size](*moved, out)
            assert_array_equal(out.to_numpy(), expected)
            folder.mkdir()
            (folder / "module").write_bytes(kernel.compile_for(out.size, *moved, out).binary)
        script = f"""
            for folder in {[str(folder) for folder in folders]}:
                os.chdir(folder)
                create_program_from_spirv(queue, open("module", "rb").read())
        """
        with_dpctl_alone(python, script, CL_CONFIG_DUMP_DISASSEMBLY="True")
        return ["".join(map(Path.read_text, folder.glob("*.asm"))) for folder in folders]

    return both


def expect_better_code(name, pattern, with_it, without_it):
    """`pattern` is that of the instruction that the workaround is there to bring about."""
    has_fault = "gather" in without_it and not re.search(pattern, without_it)
    if has_fault and workarounds.named(name).needs in cpu_flags():
        assert re.search(pattern, with_it)
    expect_fault(name, has_fault)


def test_wrapped_indices(assembly):
    def shifted(item, shift, x, out):
        out[item.get_id(0)] = x[item.get_id(0) + shift]

    x = np.arange(4096, dtype="f4")
    codes = assembly("wrapped_indices", shifted, np.roll(x, 3), -3, x)
    vector_load = r"vmov\w+\s+[^%\s]*\(%(?!rip|rsp)[^)]*\), %zmm"
    expect_better_code("wrapped_indices", vector_load, *codes)


def test_narrow_wraps(assembly):
    def fetched(item, x, where, out):
        out[item.get_id(0)] = x[where[item.get_id(0)]]

    x, where = np.arange(4096, dtype="f4"), np.arange(-2048, 2048, dtype="i4")
    codes = assembly("narrow_wraps", fetched, x[where], x, where)
    expect_better_code("narrow_wraps", r"gatherd(ps|d)\b", *codes)


def test_group_sizes(python, contest):
    contest("group_sizes")
    script = """
        k = build("kernel void k(global long *out) { out[0] = get_local_size(0); }")
        queue.submit(k, [memory], [100_003])
        print(out[0])
    """
    expect_fault("group_sizes", with_dpctl_alone(python, script).stdout == "1\n")


@pytest.fixture
def contest(monkeypatch):
    """Runs both of the benchmark's contenders, and checks their results."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("intel_cpu_workarounds").checked_contenders


def increment(item, x):
    x[item.get_id(0)] += 1


def test_small_launches(sycl, contest):
    contest("small_launches")
    with workarounds.without("small_launches"):
        compiled = rt.kernel(increment).compile_for(1, rt.zeros(1, device=sycl))
        assert stated_cost(compiled.binary, compiled.entry_name) == 0


def test_only_a_kernel_without_loops_states_a_cost(sycl):
    def branching(item, x):
        i = item.get_id(0)
        if x[i] > 0:
            x[i] = math.exp(x[i])

    def looping(item, x):
        i = item.get_id(0)
        while x[i] > 1:
            x[i] = math.sqrt(x[i] - 1)

    x = rt.zeros(1, "f4", device=sycl)
    kernels = {"k": increment, "k_1": looping, "k_12": branching}
    modules = {name: rt.kernel(k).compile_for(1, x)._program.module for name, k in kernels.items()}
    binary = sycl._driver.compile_batch(modules, 2).binary
    costs = {name: stated_cost(binary, name) for name in [*kernels, "absent"]}
    assert 0 == costs["absent"] == costs["k_1"] < costs["k"] < costs["k_12"]


def test_the_runtime_gets_the_cost_of_new_cached_and_batched_code(sycl, monkeypatch):
    def new_kernel(number):
        def k(item, x):
            x[item.get_id(0)] += number

        return rt.kernel(k)

    def noting(code, name):
        costs.append(real(code, name))
        return costs[-1]

    costs, real, x = [], sycl._driver.item_cost, rt.zeros(4, device=sycl)
    monkeypatch.setattr(sycl._driver, "item_cost", noting)
    new_kernel(0.0123)[4](x)
    new_kernel(0.0124).compile_for(4, x)
    new_kernel(0.0124)[4](x)  # from the disk cache
    rt.compile_batch([(new_kernel(0.0125), 4, x), (new_kernel(0.0126), 4, x)]).link()
    assert len(costs) == 4 and len(set(costs)) == 1 and costs[0] > 0


def test_unmasked_checks(contest):
    contest("unmasked_checks")


def test_group_copies(contest):
    contest("group_copies")


@pytest.mark.slow
def test_large_fills(contest):
    contest("large_fills")


def test_wide_fills(contest):
    contest("wide_fills")
