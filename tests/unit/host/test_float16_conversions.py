"""A gang's conversions of float16, with F16C and without."""

import numpy as np
import pytest
from ir_support import compile_text

from numba_rt.backends.host import float16
from numba_rt.backends.host.machine import Cpu, host_cpu
from numba_rt.ir.float16 import NARROW, WIDEN
from numba_rt.ir.model import Instruction, Value
from numba_rt.ir.types import F32, I16, VectorType


def converted(builtin, values, lanes):
    sides = (I16, F32) if builtin == WIDEN else (F32, I16)
    given, result = (VectorType(side, lanes) if lanes > 1 else side for side in sides)
    name = float16.conversion_name(builtin, result)
    call = Instruction("call", Value(result, "%y"), [Value(given, "%x")], callee=name)
    run = compile_text(f"""
        define void @kernel(ptr %from, ptr %to, i64 %count) {{
        entry:
          br label %loop
        loop:
          %i = phi i64 [0, %entry], [%next, %loop]
          %p = getelementptr {given}, ptr %from, i64 %i
          %q = getelementptr {result}, ptr %to, i64 %i
          %x = load {given}, ptr %p, align 1
          %y = call {result} @{name}({given} %x)
          store {result} %y, ptr %q, align 1
          %next = add i64 %i, 1
          %more = icmp ult i64 %next, %count
          br i1 %more, label %loop, label %done
        done:
          ret void
        }}
        {float16.conversion_function(call)}
    """)
    out = np.zeros(len(values), "f4" if builtin == WIDEN else "f2")
    run(values, out, len(values) // lanes)
    return out


@pytest.mark.parametrize("lanes", [1, 16])
@pytest.mark.parametrize("cpu", [Cpu("x86-64", "", 128), host_cpu()], ids=["baseline", "this"])
@np.errstate(all="ignore")
def test_both_agree_with_numpy(cpu, lanes, monkeypatch):
    monkeypatch.setattr(float16, "host_cpu", lambda: cpu)
    halves = np.arange(2**16, dtype="u2").view("f2")
    tops = np.arange(2**20, dtype="u4") << 12  # among them are all the ties
    singles = np.concatenate([tops - 1, tops, tops + 1]).view("f4")
    for builtin, values in ((WIDEN, halves), (NARROW, singles)):
        got = converted(builtin, values, lanes)
        np.testing.assert_array_equal(got, values.astype(got.dtype))
        np.testing.assert_array_equal(np.signbit(got), np.signbit(values))


def test_only_some_cpus_have_f16c():
    assert Cpu("x86-64-v3", "", 256).has_f16c and Cpu("ivybridge", "+avx,+f16c", 128).has_f16c
    assert not Cpu("x86-64-v2", "", 128).has_f16c and not Cpu("generic", "-f16c", 128).has_f16c
