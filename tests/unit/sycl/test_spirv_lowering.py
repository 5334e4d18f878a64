"""All the SYCL passes together: from a neutral module to the text for LLVM's SPIR-V back end."""

import pytest
from ir_support import ID, Piece, array

from numba_rt.backends.sycl.codegen import lowered_forms
from numba_rt.errors import BackendError


def forms(work, *, is_cpu=False):
    """`work` computes `%y` from `%i`."""
    body = f"""
        %i = {ID}
        %a = addrspacecast ptr addrspace(1) %data to ptr
        {work}
        store i64 %y, ptr %a
    """
    neutral = Piece("ptr addrspace(1) %data, i64 %n", body).neutral(array("int64"))
    return [text for (text,) in lowered_forms({"named": neutral}, "the device", [], is_cpu=is_cpu)]


def test_no_builtin_or_plain_pointer_is_left():
    (text,) = forms("%y = call i64 @llvm.smin(i64 %i, i64 %n)")
    assert "define spir_kernel void @named(" in text and "ptr addrspace(1) %data, align" in text
    assert "numba_rt." not in text and "llvm.smin" not in text


@pytest.mark.parametrize("is_cpu", [False, True])
def test_only_a_cpu_gets_the_workarounds(is_cpu):
    first, cautious = forms(
        "%p = alloca i64 \n store i64 %i, ptr %p \n %y = load i64, ptr %p", is_cpu=is_cpu
    )
    assert ("getelementptr i8, ptr %" in first) == is_cpu  # the private array's opaque address
    assert "alloca" not in cautious


def test_what_neither_form_can_express_is_refused():
    work = "%wide = zext i64 %i to i128 \n %x = mul i128 %wide, %wide \n %y = trunc i128 %x to i64"
    with pytest.raises(BackendError, match=r"SPIR-V cannot express `.* to i128`"):
        forms(work)
