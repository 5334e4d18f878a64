"""Kernels that Intel's CPU driver gets wrong when it is left to itself."""

import os
from pathlib import Path

import numpy as np
import pytest
from intel_cpu import expect_fault, with_dpctl_alone

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import faulty_pass, icd, workarounds
from numba_rt.backends.sycl.workers import emitter


def check(name, launch, device, function, expected, *args):
    """Right on any device, and on Intel's wrong without the workaround. The last array is `out`."""

    def is_right():
        out = launch(rt.kernel(function), expected.size, *args, np.zeros_like(expected))
        return np.array_equal(out, expected)

    assert is_right()
    if device.name != "host":
        with workarounds.without(name):
            was_right = is_right()
        assert is_right()  # the disk cache has not kept the wrong code for us
        expect_fault(name, not was_right)


def test_leading_guards(launch, device):
    def k(item, n, out):
        if n - item.get_id(0) > 3:
            out[item.get_id(0)] = 1

    check("leading_guards", launch, device, k, (np.arange(300) < 97).astype("i8"), 100)


def numbers(*shape):
    return np.random.default_rng(0).integers(1, 9, shape).astype("f4")


def loop_on_each_side(item, n, x, flags, out):
    total = x[1]
    if flags[item.get_id(0)]:
        for k in range(300):
            total += x[k]
    else:
        for k in range(200):
            total -= x[k]
    out[item.get_id(0)] = total


def branch_that_a_loop_keeps(item, n, x, flags, out):
    total, flag = x[1], flags[item.get_id(0)]
    for k in range(n):
        total += x[k]
        if flag:
            total *= x[k + 1]
    out[item.get_id(0)] = total


def choice_that_a_loop_keeps(item, n, x, flags, out):
    total, flag = x[1], flags[item.get_id(0)]
    for k in range(n):
        total = total * x[k] if flag else total + x[k]
    out[item.get_id(0)] = total


def branch_that_one_mode_keeps(item, n, x, flags, out):
    total, own = x[1], x[item.get_id(0) % 300]
    for k in range(0, 2 * n, 2):
        level = x[k + 9] if n > 7 else own
        total += x[k]
        if level > 4:
            total *= x[k + 1]
    out[item.get_id(0)] = total


@pytest.mark.parametrize(
    "function",
    [
        loop_on_each_side,
        branch_that_a_loop_keeps,
        choice_that_a_loop_keeps,
        branch_that_one_mode_keeps,
    ],
)
def test_divergent_joins(launch, device, function):
    """Work-items that differ only by a branch keep their own results."""
    arguments, expected = (3, numbers(300), numbers(1024) > 4), np.zeros(1024, "f4")
    rt.kernel_api.call_kernel(function, rt.Range(1024), *arguments, expected)
    check("divergent_joins", launch, device, function, expected, *arguments)


def test_float_order(launch, device):
    def k(item, x, out):
        total = np.float32(0)
        for j in range(x.size):
            total += x[j]
        out[item.get_id(0)] = total

    x = np.full(30_000, 3 / 255, "f4")
    check("float_order", launch, device, k, np.cumsum(x)[-1:], x)


def test_private_arrays(launch, device):
    """Each launch has a value of its own, since the stack may still hold that of the last."""

    def is_right(byte, **options):
        value = 0x01010101 * byte  # which a memset can write

        @rt.kernel(**options)
        def k(item, where, out):
            table = rt.PrivateArray(64, np.int32)
            table[:] = value
            out[item.get_id(0)] = table[where[item.get_id(0)]]

        return (launch(k, 1024, np.arange(1024) % 64, np.zeros(1024, int)) == value).all()

    assert is_right(1) and is_right(2, boundscheck=False)
    if device.name != "host":
        with workarounds.without("private_arrays"):
            expect_fault("private_arrays", not is_right(3, boundscheck=False))


TWO_EXITS = """
target triple = "spirv64-unknown-unknown"
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_kernel void @k(ptr addrspace(1) %out) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr i64, ptr addrspace(1) %out, i64 %id
  %is_third = icmp eq i64 %id, 2
  br i1 %is_third, label %early, label %late
early:
  store i64 2, ptr addrspace(1) %at
  ret void
late:
  store i64 1, ptr addrspace(1) %at
  ret void
}"""


def test_single_exit(sycl, python, monkeypatch):
    @rt.kernel
    def k(item, out):
        if item.get_global_id(0) == 2:
            out[2] = 2
            return
        out[item.get_global_id(0)] = 1

    monkeypatch.setenv("NUMBA_DPEX_OPT", "0")
    k[rt.NdRange(8, 8)](out := rt.zeros(8, int, device=sycl))
    expected = [1, 1, 2, 1, 1, 1, 1, 1]
    assert out.to_numpy().tolist() == expected

    script = f"""
        program = create_program_from_spirv(queue, {emitter.emit(TWO_EXITS)}, "-cl-opt-disable")
        queue.submit(program.get_sycl_kernel("k"), [memory], [8], [8])
        print(out[:8].tolist())
    """
    expect_fault("single_exit", with_dpctl_alone(python, script).stdout != f"{expected}\n")


def test_argument_count(sycl, python):
    """`test_too_few_arguments` in tests/api/test_rtcontext.py shows that we refuse it."""
    script = """
        k = build("kernel void k(global long *out, long value) { out[0] = value; }")
        queue.submit(k, [memory, ctypes.c_int64(7)], [1])
        out[0] = 0
        try:
            queue.submit(k, [memory], [1])
        except dpctl.SyclKernelSubmitError:
            pass
        print(out[0])
    """
    expect_fault("argument_count", with_dpctl_alone(python, script).stdout == "7\n")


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
    print(faulty_pass.is_at_work(queue))
"""


def test_integer_chains(sycl, python):
    """A driver that started first has its faulty pass, and must still give right results."""
    done = python(LATE_IMPORT, OCL_ICD_FILENAMES=str(icd.intels_drivers()[0]))
    expect_fault("integer_chains", done.stdout == "True\n")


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
