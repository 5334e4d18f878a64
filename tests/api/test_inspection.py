import io

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

import numba_rt as rt


def scale(item, factor, x):
    x[item.get_id(0)] *= factor


def test_compile_for_shows_every_stage_and_runs_nothing(device):
    x = rt.ones(4, "f4", device=device)
    compiled = rt.kernel(scale).compile_for(rt.Range(4), 2.0, x)
    assert (x.to_numpy() == 1).all()
    assert list(compiled.stages) == [
        "numba_ir",
        "neutral_llvm",
        "optimised_llvm",
        "device_llvm",
        "assembly",
    ]
    assert "x[item.get_id(0)] *= factor" in compiled.stages["numba_ir"]
    for stage in ("neutral_llvm", "optimised_llvm", "device_llvm"):
        llvm.parse_assembly(compiled.stages[stage]).verify()
        assert "fmul" in compiled.stages[stage]
    assert "mul" in compiled.stages["assembly"].lower()
    assert compiled.binary[:4] == (
        b"\x7fELF" if device.name == "host" else bytes.fromhex("03022307")
    )
    llvm.parse_assembly(compiled.launcher_ir).verify()
    assert 'call i32 @"numba_rt_submit_range"' in compiled.launcher_ir


def test_compile_for_takes_the_device_of_a_dpnp_array_each_time(sycl, dpnp):
    k, x = rt.kernel(scale), dpnp.ones(4, device=sycl.name)
    for _ in range(2):  # after a first launch, C reads dpnp's arrays itself
        assert k.compile_for(4, 2.0, x).device is k.bind(4, 2.0, x).device is sycl
        k[4](2.0, x)


def test_inspect_methods_follow_numba(device, capsys):
    k = rt.kernel(scale)
    assert k.inspect_llvm() == k.inspect_asm() == {}
    for dtype in ("f4", "i2"):
        k[4](2, rt.ones(4, dtype, device=device))
    assert list(k.inspect_llvm()) == list(k.inspect_asm()) == k.signatures
    floats, integers = k.signatures
    assert "fmul" in k.inspect_llvm(floats) and "fmul" not in k.inspect_llvm(integers)
    assert ("OpEntryPoint" in k.inspect_asm(floats)) == (device.name != "host")
    assert "OpEntryPoint" not in k.inspect_asm(floats, device="host")
    k.inspect_types()
    assert "array(float32, 1d, C)" in (printed := capsys.readouterr().out) and "int16" in printed
    k.inspect_types(file := io.StringIO(), integers)
    assert "int16" in file.getvalue() and "float32" not in file.getvalue()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_host_code_is_vectorised(dtype):
    code = rt.kernel(scale).compile_for(4, 2.0, np.ones(4, dtype)).stages["device_llvm"]
    assert any("fmul" in line and " x " in line for line in code.splitlines())


def test_compiled_callers_show_the_runtime_calls():
    k = rt.kernel(scale)
    caller = numba.njit(lambda x: rt.call_kernel(k, 4, 2.0, x))
    caller(np.ones(4))
    assert "@numba_rt_submit_range" in caller.inspect_llvm(caller.signatures[0])
