"""Indices out of bounds in dpjit functions, compiled host code, executables and bundles."""

import json
import pickle
import re

import numba
import numpy as np
import pytest

import numba_rt as rt
from numba_rt.executable import manifest
from numba_rt.ir.finishing import without_checks
from numba_rt.offload import generated_kernels

GUARD = -77


def guarded(device, n=8):
    """All of some memory, and an array in the middle of it. With no device, NumPy's."""
    memory = np.full(n + 40, GUARD)
    memory[20:-20] = np.arange(n)
    memory = memory if device is None else rt.to_device(memory, device=device)
    return memory, memory[20:-20]


def is_intact(memory):
    values = memory if isinstance(memory, np.ndarray) else memory.to_numpy()
    return (values[:20] == GUARD).all() and (values[-20:] == GUARD).all()


def out_of_bounds(name, index=8, size=8, then=""):
    text = f"index {index} is out of bounds for axis 0 with size {size} of '{name}'"
    return pytest.raises(IndexError, match=f"(?s){text}.*{then}")


@pytest.fixture
def programs(monkeypatch):
    """Those that dpjit generates from now on."""
    made, compiled = [], generated_kernels._compiled

    def noting(*args):
        made.append(compiled(*args))
        return made[-1]

    monkeypatch.setattr(generated_kernels, "_compiled", noting)
    return made


# dpjit


@rt.dpjit
def shifted_sum(values, counts, k):
    for i in rt.prange(len(counts)):
        counts[i + k] = i
    total = 0
    for i in rt.prange(len(counts)):
        total += values[i]
    return total


def check_loops(device):
    (memory, x), (_, y) = guarded(device), guarded(device)
    with out_of_bounds("counts", then=r"work-item 7\n.*counts\[i \+ k\] = i"):
        shifted_sum(y, x, 1)
    with out_of_bounds("values", 7, 7, r"work-item \(0, 7\)\n.*total \+= values\[i\]"):
        shifted_sum(y[:7], x, 0)
    assert shifted_sum(y, x, 0) == 28 and is_intact(memory)


def test_prange_loops_are_checked(device):
    check_loops(device)


def test_prange_loops_over_numpy_arrays_are_checked():
    check_loops(None)


def test_dpjit_checks_numpy_arrays_in_its_host_code():
    @rt.dpjit
    def access(x, m, case, k):
        if case == 0:
            x[k] = 1
        elif case == 1:
            m[:, k] = x[:2] * 2
        elif case == 2:
            return m.flat[k]
        elif case == 3:
            return x[np.full(1, k)][0]
        elif case == 4:
            for i in rt.prange(len(x)):
                x[i + k] = i
                if i > 100:
                    break
        else:
            try:
                return x[k]
            except Exception:
                return -1
        return 0

    memory, x = guarded(None)
    m = x.reshape(2, 4)
    with pytest.warns(numba.NumbaPerformanceWarning, match="runs serially"):
        assert [access(x, m, 5, k) for k in (-1, 8)] == [7, -1]
    with out_of_bounds("x", -9, then=r"x\[k\] = 1"):
        access(x, m, 0, -9)
    with pytest.raises(IndexError, match="index 4 is out of bounds for axis 1 with size 4 of 'm'"):
        access(x, m, 1, 4)
    with out_of_bounds("m.flat"):
        access(x, m, 2, 8)
    with pytest.raises(IndexError):
        access(x, m, 3, 8)
    with out_of_bounds("x", then=r"x\[i \+ k\] = i"):
        access(x, m, 4, 1)
    assert is_intact(memory)


@pytest.mark.parametrize(
    ("option", "setting", "is_checked"),
    [(False, "", False), (None, "0", False), (False, "1", True)],
)
def test_the_checks_of_dpjit_can_be_turned_off(monkeypatch, option, setting, is_checked):
    monkeypatch.setenv("NUMBA_RT_BOUNDSCHECK", setting)

    @rt.dpjit(boundscheck=option)
    def overrun(x, in_loop):
        for i in rt.prange(in_loop):
            x[i + len(x)] = 1
        if not in_loop:
            x[len(x)] = 1

    for in_loop in (0, 1):
        memory, x = guarded(None)
        if is_checked:
            with out_of_bounds("x"):
                overrun(x, in_loop)
        else:
            overrun(x, in_loop)
        assert is_intact(memory) == is_checked


def test_generated_indices_need_no_checks(programs):
    @rt.dpjit
    def expressions(m):
        total = 0
        for i in rt.prange(1000):
            total += i
        return (m * 2).sum(axis=0).sum() + total

    assert expressions(rt.ones((3, 4), np.int64, device="host")) == 24 + 499_500
    assert len(programs) >= 3
    for module in (program.module for program in programs):
        assert not (module.precondition or module.fault_buffer_size)
        assert without_checks(module) is module


def test_host_code_has_none_of_the_provers_hints():
    @rt.dpjit
    def divided(x, k):
        return x // k + len(x) % k

    assert divided(np.arange(5), 3).tolist() == [2, 2, 2, 3, 3]


# Compiled host code


@numba.njit
def host_access(m, case, k):
    if case == 0:
        return m[1, k]
    if case == 1:
        m[k, 1] = 5
    elif case == 2:
        m[..., k] = 5
    elif case == 3:
        m[k] = m[0]
    elif case == 4:
        return m[0][np.uint64(k)]
    elif case == 5:
        m[:, k:] = 5
    elif case == 6:
        m.reshape(k, 8)[-1, 2] = 5
    return 0


def test_compiled_host_code_gives_numpys_errors(device):
    edges = [1, -2, 4, -5, 2**63 - 1, -(2**63)]
    for case, values in enumerate([edges] * 4 + [[3, 4], edges, [1, -1, 2**61 + 1]]):
        for k in values:
            (memory, x), (expected, y) = guarded(device), guarded(None)
            try:
                answer = host_access.py_func(y.reshape(2, 4), case, k)
            except (IndexError, ValueError) as error:
                text = f"^{error}$" if isinstance(error, IndexError) else "size"
                with pytest.raises(type(error), match=text):
                    host_access(x.reshape(2, 4), case, k)
            else:
                assert host_access(x.reshape(2, 4), case, k) == answer
            assert (memory.to_numpy() == expected).all(), (case, k)


def test_a_parallel_loop_passes_the_error_on():
    @numba.njit(parallel=True)
    def total(x, n):
        result = 0
        for i in numba.prange(n):
            result += x[i]
        return result

    with pytest.raises(IndexError, match=r"^index 8 is out of bounds for axis 0 with size 8$"):
        total(guarded("host")[1], 9)


# Executables


@rt.kernel
def put(item, x, k):
    x[item.get_id(0) + k] = 1


@rt.kernel
def scatter(item, x, places):
    x[places[item.get_id(0)]] = 2


def check_runs(executable, memory, x):
    """It has bound `put` over 4 work-items."""
    for _ in range(2):
        executable.run(x=x, k=4)
        with out_of_bounds("x", then="work-item 3"):
            executable.run(k=5)
        executable.run(k=-8)
        executable.run(k=2)
        with out_of_bounds("x", 5, 5):
            executable.run(x=x[:5])
        with out_of_bounds("x", 5, 5):
            executable.run(times=3)
        executable.check_arrays = False
    assert is_intact(memory)


def test_every_run_of_an_executable_is_checked(device):
    memory, x = guarded(device)
    check_runs(put.bind(4, x, 0), memory, x)
    check_runs(put.bind(4, x, 100), memory, x)
    check_runs(rt.compile_batch([(put, 4, x, 0), (scatter, 1, x, x)]).link()[0], memory, x)


def test_captures_of_compiled_code_are_checked(device):
    @numba.njit
    def launches(x, k):
        put[4](x, k)

    memory, x = guarded(device)
    for recorded in (0, 5):
        with rt.capture(x.queue) as step:
            launches(rt.Param("x", x), rt.Param("k", recorded))
        step.run(k=4)
        with out_of_bounds("x"):
            step.run(k=5)
        step.run(k=-8)
    assert is_intact(memory)


def test_a_loaded_kernel_compiles_its_fallback(device, tmp_path):
    memory, x = guarded(device)
    put.bind(4, guarded("host")[1], 0).save(tmp_path)
    check_runs(rt.Executable.load(tmp_path, device=device), memory, x)


def test_a_bundle_records_a_failed_check(device, tmp_path):
    for n, (kernel, argument) in enumerate([(put, 5), (scatter, guarded(device, 12)[1][5:])]):
        with pytest.warns(RuntimeWarning, match="index 8 is out of bounds"):
            kernel.bind(4, guarded(device)[1], argument).save(tmp_path / str(n))
        again = rt.Executable.load(tmp_path / str(n))
        assert again.replay().ok


@pytest.mark.parametrize(
    "precondition",
    [
        None,
        [[0, 0, 0]],
        [[0, 0, 0, 2**63]],
        [[0, 0, 0, 1.5]],
        [[11, 0, 0, 0]],
        [[1, 3, 0, 8]],
        [[1, 1, 0, 3]],
        [[2, 0, 0, 3]],
        [[10, 0, 0, 0]],
        [[0, 0, 0, 0], [9, 0, 1, 1]],
        [[0, 0, 0, 0], [8, 0, 0, 1]],
        [[0, 0, 0, 0], [4, -1, 0, 0]],
        [[0, 0, 0, 0]] * 1025,
        "no source",
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_precondition_is_refused(tmp_path, precondition):
    put.bind(4, guarded("host")[1], 0).save(tmp_path)
    data = json.loads((tmp_path / "manifest.json").read_text())
    (kernel,) = data["kernels"]
    if precondition == "no source":
        kernel["source"] = None
    else:
        kernel["module"]["precondition"] = precondition
    data["checksum"] = manifest._checksum(data)
    (tmp_path / "manifest.json").write_text(json.dumps(data))
    with pytest.raises(rt.errors.BundleError, match="precondition"):
        rt.Executable.load(tmp_path)


def test_streamed_tiles_are_checked(device):
    x = np.zeros(1000, np.int64)
    with pytest.raises(
        IndexError, match=r"index (\d+) is out of bounds for axis 0 with size \1 of"
    ):
        rt.stream_tiles(put, x, 1, writes=x, budget=2000, device=device)


def test_a_virtual_device_names_itself(device):
    memory, x = guarded(device.virtual_devices(2)[1])
    with out_of_bounds("x", then="put on .*1.*, work-item 3"):
        put[4](x, 5)
    assert is_intact(memory)


def test_a_pickled_kernel_is_checked():
    memory, x = guarded("host")
    with out_of_bounds("x"):
        pickle.loads(pickle.dumps(put))[4](x, 5)
    assert is_intact(memory)


def test_cached_code_is_checked(python):
    script = """
        import numba, numpy as np, numba_rt as rt

        @rt.kernel
        def put(item, x, k):
            x[item.get_id(0) + k] = 1

        @numba.njit(cache=True)
        def launches(x, k):
            put[4](x, k)

        @numba.njit(cache=True)
        def element(x, k):
            return x[k + 3]

        @rt.dpjit(cache=True)
        def loop(x, k):
            for i in rt.prange(4):
                x[i + k] = 1

        memory = rt.zeros(16, device="host")
        for function in put[4], launches, element, loop:
            function(memory[:8], 4)
            try:
                function(memory[:8], 5)
            except IndexError as error:
                print(str(error).splitlines()[0])
        hits = [len(f.stats.cache_hits) for f in (launches, element, loop)]
        print(memory.to_numpy()[8:].any(), hits)
    """
    unchecked = python(script, NUMBA_RT_BOUNDSCHECK="0").stdout
    assert unchecked.endswith("True [0, 0, 0]\n")
    for hits in ("", "[1, 1, 1]"):
        printed = python(script).stdout
        assert len(re.findall("index 8 is out of bounds for axis 0 with size 8", printed)) == 4
        assert f"False {hits}" in printed
