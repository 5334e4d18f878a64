"""What is particular to one back end: its failures, its fallbacks and its kinds of CPU."""

import dataclasses
import math
import os
import platform
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.backends.host.machine import host_cpu
from numba_rt.backends.host.vectorise.vector_math import library_symbols
from numba_rt.backends.sycl.driver import SyclDriver
from numba_rt.backends.sycl.workers import emitter
from numba_rt.program.program import Program


def increment(item, x):
    x[item.get_id(0)] += 1


def test_a_failure_in_llvms_spirv_back_end_is_an_exception(sycl):
    with pytest.raises(rt.BackendError, match=r"SPIR-V back end failed[\s\S]*(LLVM ERROR|error)"):
        emitter.emit("""
            target triple = "spirv64-unknown-unknown"
            define spir_kernel void @k(ptr addrspace(1) %p) {
              %old = atomicrmw nand ptr addrspace(1) %p, i32 1 monotonic
              ret void
            }""")
    x = rt.zeros(2, device=sycl)
    rt.kernel(increment)[2](x)
    assert x.to_numpy().tolist() == [1, 1]


def test_a_driver_that_dies_while_it_builds_is_an_exception(sycl, monkeypatch):
    def with_an_unknown_opcode(text):
        words = np.frombuffer(real_emit(text), "u4").copy()
        words[-2] = 1 << 16 | 4000  # in place of the last OpReturn
        return words.tobytes()

    real_emit, x, k = emitter.emit, rt.zeros(2, device=sycl), rt.kernel(increment)
    with (
        monkeypatch.context() as patch,
        pytest.raises(rt.BackendError, match=r"cannot build increment: ."),
    ):
        patch.setattr(emitter, "emit", with_an_unknown_opcode)
        k[2](x)
    k[2](x)
    assert x.to_numpy().tolist() == [1, 1]


@pytest.mark.parametrize(("refused", "options"), [(1, ""), (2, "-cl-opt-disable")])
def test_a_module_that_the_driver_cannot_build_is_tried_in_plainer_forms(
    sycl, monkeypatch, refused, options
):
    def build_error(driver, binary, options):
        tried.append((binary, options))
        return "it crashed" if len(tried) <= refused else None

    @rt.kernel
    def doubling(item, x):
        i = item.get_id(0)
        for _ in range(i):
            x[i] = 2 * x[i] + 1

    tried, x = [], rt.zeros(5, "int64", device=sycl)
    monkeypatch.setattr(SyclDriver, "build_error", build_error)
    doubling[5](x)
    assert x.to_numpy().tolist() == [2**i - 1 for i in range(5)]
    assert len(set(tried)) == refused + 1
    assert tried[-1][1] == options


def test_a_killed_worker_is_replaced(sycl):
    x = rt.zeros(2, device=sycl)
    rt.kernel(increment)[2](x)
    os.kill(emitter.process.pid, signal.SIGKILL)
    emitter.process.wait()
    rt.kernel(increment)[2](x)
    assert x.to_numpy().tolist() == [2, 2]


@pytest.mark.slow
def test_spirv_does_not_depend_on_earlier_modules(sycl):
    text = rt.kernel(increment).compile_for(1, rt.zeros(1, device=sycl)).stages["device_llvm"]
    assert len({emitter.emit(text) for _ in range(60)}) == 1


def run_module(device, body, values):
    """Runs LLVM IR that numba seldom produces: `body` computes `%out` from `%in`, both i64."""
    k = rt.kernel(increment)
    x = rt.to_device(np.array(values), device=device)
    program = k.compile_for(1, x)._program
    text = f"""
        declare i64 @numba_rt.global_id.0()
        define void @{program.module.entry}(ptr addrspace(1) %x, i64 %n) {{
        entry:
          %id = call i64 @numba_rt.global_id.0()
          %at = getelementptr i64, ptr addrspace(1) %x, i64 %id
          %in = load i64, ptr addrspace(1) %at
          {body}
          store i64 %out, ptr addrspace(1) %at
          ret void
        }}"""
    module = dataclasses.replace(program.module, unoptimised=text, optimised=text)
    program.origin.programs[program.signature] = Program("by_hand", program.signature, module)
    k[len(values)](x)
    return x.to_numpy().tolist()


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def on_bytes(call):
    """`call` takes the bytes %a, which is ten times the input, and %b, which is three more."""
    start = "%t = trunc i64 %in to i8\n %a = mul i8 %t, 10\n %b = add i8 %t, 3\n"
    return f"{start} %c = call i8 @llvm.{call}\n %out = sext i8 %c to i64"


INTRINSICS = {
    "scmp(i8 %a, i8 %b)": lambda a, b: (a > b) - (a < b),
    "ucmp(i8 %a, i8 %b)": lambda a, b: (a % 256 > b % 256) - (a % 256 < b % 256),
    "bitreverse(i8 %a)": lambda a, b: int(f"{a % 256:08b}"[::-1], 2),
    "fshl(i8 %a, i8 %b, i8 %t)": lambda a, b: (a * 256 + b % 256) << (b - 3) % 8 >> 8,
    "fshr(i8 %a, i8 %b, i8 %t)": lambda a, b: (a * 256 + b % 256) >> (b - 3) % 8,
    "uadd.sat(i8 %a, i8 %b)": lambda a, b: min(a % 256 + b % 256, 255),
    "usub.sat(i8 %a, i8 %b)": lambda a, b: max(a % 256 - b % 256, 0),
    "sadd.sat(i8 %a, i8 %b)": lambda a, b: min(max(a + b, -128), 127),
    "ssub.sat(i8 %a, i8 %b)": lambda a, b: min(max(a - b, -128), 127),
}

ODD_MODULES = {
    **{
        call: (on_bytes(call), lambda v, f=reference: signed(f(signed(10 * v, 8), v + 3), 8))
        for call, reference in INTRINSICS.items()
    },
    "bswap": (
        "%out = call i64 @llvm.bswap(i64 %in)",
        lambda v: int(np.int64(v).byteswap()),
    ),
    "two-bit arithmetic": (
        "%a = trunc i64 %in to i2\n %b = add i2 %a, -1\n"
        "%c = mul i2 %b, %b\n %out = zext i2 %c to i64",
        lambda v: (v - 1) ** 2 % 4,
    ),
    "signed odd widths": (
        "%a = trunc i64 %in to i5\n %b = ashr i5 %a, 1\n %c = icmp slt i5 %b, -2\n"
        "%d = select i1 %c, i5 %a, i5 7\n %out = sext i5 %d to i64",
        lambda v: signed(v, 5) if signed(v, 5) >> 1 < -2 else 7,
    ),
    "a signed boolean as a float": (
        "%a = trunc i64 %in to i1\n %b = sitofp i1 %a to float\n %out = fptosi float %b to i64",
        lambda v: -(v % 2),
    ),
    "a switch on a boolean": (
        "%a = trunc i64 %in to i1\n switch i1 %a, label %no [ i1 true, label %yes ]\n"
        "yes: br label %no\n no: %out = phi i64 [ 5, %yes ], [ 9, %entry ]",
        lambda v: 5 if v % 2 else 9,
    ),
    "minimum keeps NaN": (
        "%a = sitofp i64 %in to double\n %b = call double @llvm.sqrt.f64(double %a)\n"
        "%c = call double @llvm.minimum.f64(double %b, double 1.0)\n"
        "%d = call i1 @llvm.is.fpclass.f64(double %c, i32 67)\n %out = zext i1 %d to i64",
        lambda v: int(v <= 0),
    ),
    "a loop with two entries": (
        "%odd = trunc i64 %in to i1\n br i1 %odd, label %a, label %b\n"
        "a: %u = phi i64 [ %in, %entry ], [ %out, %b ]\n %w = add i64 %u, 3\n br label %b\n"
        "b: %v = phi i64 [ %in, %entry ], [ %w, %a ]\n %out = add i64 %v, 10\n"
        "%more = icmp slt i64 %out, 30\n br i1 %more, label %a, label %done\n done:",
        lambda v: next(w for w in range(v + 10 + 3 * (v % 2), 99, 13) if w >= 30),
    ),
}


@pytest.mark.parametrize("name", ODD_MODULES)
def test_unusual_llvm(device, name):
    body, reference = ODD_MODULES[name]
    values = list(range(-20, 21))
    assert run_module(device, body, values) == list(map(reference, values))


@pytest.fixture
def modest_device(sycl):
    """The CPU device, denying that it has float64 and 64-bit atomics."""

    class Modest:
        has_aspect_fp64 = has_aspect_atomic64 = False

        def __getattr__(self, name):
            return getattr(sycl._driver._device, name)

    driver = SyclDriver(sycl._driver.backend, Modest(), may_miscompile=False)
    driver._device = sycl._driver._device
    return rt.Device._of(driver)


def test_a_device_without_float64_takes_weak_arguments(modest_device):
    @rt.kernel
    def k(item, a, x):
        x[item.get_id(0)] *= a * x[0] / math.sqrt(4.0)

    x = rt.full(1, 3, "f4", device=modest_device)
    k[1](0.1, x)
    assert x.to_numpy()[0] == np.float32(3) * (0.1 * np.float32(3) / 2)


def test_what_a_device_lacks_is_refused_with_its_line(modest_device):
    @rt.device_func
    def widened(value):
        return np.float64(value) * 0.1

    def strong(item, x, n):
        x[0] = x[1] * math.sqrt(2.0)
        x[1] = widened(x[0])

    def weak(item, x, n):
        x[0] = x[1] * math.sqrt(2.0)
        x[1] = n[0] / 7

    def atomic(item, x, n):
        rt.AtomicRef(x, 0).fetch_add(1)
        rt.AtomicRef(n, 0).fetch_add(1)

    arrays = [rt.ones(2, dtype, device=modest_device) for dtype in ("f4", "i8")]
    for function, needed, line in (
        (strong, "float64", "np.float64(value) * 0.1"),
        (weak, "float64", "n[0] / 7"),
        (atomic, "64-bit atomics", "AtomicRef(n, 0)"),
    ):
        with pytest.raises(rt.CompileError, match=f"needs {needed}, which .* lacks") as caught:
            rt.kernel(function)[1](*arrays)
        assert line in str(caught.value).splitlines()[2]


def test_host_math_is_vectorised():
    if not any(name.endswith("_sinf") for name in library_symbols()):
        pytest.skip("this C library has no libmvec")

    @rt.kernel
    def k(item, x):
        x[item.get_id(0)] = math.sin(x[item.get_id(0)])

    assert "_ZGV" in k.compile_for(1, np.ones(1, "f4")).stages["assembly"]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_hosts_exp_and_log_call_no_library(dtype):
    @rt.kernel
    def k(item, x):
        x[item.get_id(0)] = math.exp(x[item.get_id(0)]) * math.log(x[item.get_id(0)])

    code = k.compile_for(1, np.ones(1, dtype)).stages["device_llvm"]
    assert " x float>" in code or " x double>" in code
    assert not any(name in code for name in ("_ZGV", "llvm.exp", "llvm.log"))


@pytest.mark.parametrize(
    ("bits", "settings"),
    [
        (128, {"NUMBA_RT_HOST_CPU": "x86-64", "NUMBA_RT_NUM_THREADS": "5"}),
        (256, {"NUMBA_RT_HOST_CPU": "x86-64-v3", "NUMBA_RT_NUM_THREADS": "1"}),
        (0, {"NUMBA_RT_LIBMVEC": "0"}),
    ],
)
@pytest.mark.slow
def test_other_kinds_of_host(python, bits, settings):
    if bits and (platform.machine() != "x86_64" or host_cpu().vector_bits < bits):
        pytest.skip("this CPU cannot run that code")
    python(
        """
        import math, numba_rt as rt
        from random_kernels import Trial
        from numba_rt._demo import damped_wave, np

        for seed in range(100, 106):
            Trial(seed).check([rt.Device("host")])
        t, out = np.linspace(0, 9, 300_007), np.zeros(300_007)
        damped_wave[t.size](0.5, t, out)
        assert np.allclose(out, np.exp(-0.5 * t) * np.sin(t), 0, 1e-14)

        @rt.kernel
        def cube_root(item, x):
            x[item.get_id(0)] = math.cbrt(x[item.get_id(0)])

        for x in (t.astype("f4"), t):
            exact = np.cbrt(x.astype(np.longdouble))
            cube_root[x.size](x)
            assert (abs(x - exact) <= 2 * np.spacing(x)).all()
        cube_root[4](x := np.array([-0.0, -np.inf, np.nan, -8]))
        assert repr(x.tolist()) == "[-0.0, -inf, nan, -2.0]"
        """,
        PYTHONPATH=os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        **settings,
    )


def test_the_plan_of_a_copy_merges_what_it_can(device):
    cube = rt.zeros((8, 8, 8), device=device)
    (whole,) = rt.plan_copy(rt.empty_like(cube)[::-1].T, cube[::-1].T)
    assert (whole.engine, whole.loops, whole.shape, whole.unit) == ("memcpy", (), (512,), 8)
    (face,) = rt.plan_copy(cube[:4, 0], rt.zeros((4, 8), device=device))
    assert face.engine != "memcpy" and face.shape[-2:] == (4, 8) and face.calls == 1
    assert (face.dst_strides[-2:], face.src_strides[-2:]) == ((512, 8), (64, 8))
    assert len(rt.plan_copy(cube[1:], cube[:-1])) == 2
    assert rt.plan_copy(cube, cube) == [] and not cube.to_numpy().any()
