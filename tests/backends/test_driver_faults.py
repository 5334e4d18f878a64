"""Kernels that Intel's CPU driver gets wrong when it is left to itself."""

import os
from pathlib import Path

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import faulty_pass, icd

CHAINS = [
    lambda a, b, c: max(~a, max(b, c)),
    lambda a, b, c: np.int64(a >= 0) - min(a, b),
    lambda a, b, c: ~max(np.int64(c >= 0), a + c),
    lambda a, b, c: max(max(a + a, c), ~(c ^ b) + max(a, c)),
]


@pytest.mark.parametrize("chain", CHAINS)
def test_chains_of_shared_integers(launch, chain):
    inner = rt.device_func(chain)

    @rt.kernel
    def k(item, a, b, c, out):
        if item.get_id(0) == 0:
            out[0] = inner(a, b, c)

    for values in np.random.default_rng(0).integers(-99, 99, (20, 3)).tolist():
        assert launch(k, 100, *values, np.zeros(1, "i8"))[0] == chain(*values)


def test_a_loop_that_starts_at_the_id(launch):
    @rt.kernel
    def k(item, n, out):
        for j in range(item.get_id(0), n):
            out[item.get_id(0)] += j

    expected = [sum(range(i, 90)) for i in range(1000)]
    assert launch(k, 1000, 90, np.zeros(1000, "i8")).tolist() == expected


@pytest.mark.parametrize("start", [5, 2**30 - 7, 2**30 + 3])
def test_a_guard_in_a_launch_of_several_tiles(sycl, start):
    @rt.kernel
    def k(item, start, stop, out):
        if start <= item.get_id(0) < stop:
            out[item.get_id(0) - start] += 1

    k[2**30 + 20](start, start + 20, out := rt.zeros(40, "i4", device=sycl))
    count = min(20, 2**30 + 20 - start)
    assert out.to_numpy().tolist() == [1] * count + [0] * (40 - count)


LATE_IMPORT = """
    import warnings
    import dpctl
    queue = dpctl.SyclQueue("opencl:cpu")
    import numba_rt as rt
    from numba_rt.backends.sycl.intel_cpu import faulty_pass

    @rt.kernel
    def k(item, a, b, c, out):
        out[item.get_id(0)] = max(~a, max(b, c))

    with warnings.catch_warnings(record=True) as caught:
        k[64](-43, -5, -7, out := rt.zeros(64, "i8", queue=queue))
    assert (out.to_numpy() == 42).all()
    warned = [str(each.message) for each in caught]
    assert warned == [faulty_pass.WARNING] * faulty_pass.is_at_work(queue)
"""


def test_a_driver_that_started_first_still_gives_right_results(sycl, python):
    python(LATE_IMPORT, OCL_ICD_FILENAMES=str(icd.intels_drivers()[0]))


def test_other_programs_do_not_inherit_the_option(sycl, python):
    script = """
        import os
        import numba_rt as rt
        from numba_rt.backends.sycl.intel_cpu import faulty_pass
        assert not faulty_pass.is_at_work(rt.Queue("opencl:cpu").sycl_queue)
        os.system("echo [$CL_CONFIG_LLVM_OPTIONS]")
    """
    own = "-unroll-runtime=false"
    assert python(script, CL_CONFIG_LLVM_OPTIONS=own).stdout == f"[{own}]\n"


def test_a_driver_that_may_not_know_the_option_is_not_given_it(tmp_path, monkeypatch):
    settings = []
    monkeypatch.setattr(os, "putenv", lambda *setting: settings.append(setting))
    (old := tmp_path / "old.so").write_bytes(b"other options")
    (new := tmp_path / "new.so").write_bytes(b"\0disable-x86-scalar-to-vector\0")
    for drivers in ([], [old], [new, old], [new, Path("libintelocl.so")]):
        assert not faulty_pass.turn_off(drivers) and not settings
    assert faulty_pass.turn_off([new]) and len(settings) == 1
