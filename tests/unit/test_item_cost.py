"""What one work-item costs, and how a SPIR-V kernel for a CPU states that."""

from numba_rt.backends.sycl.intel_cpu.cost import state_cost, stated_cost
from numba_rt.ir.analysis.item_cost import item_cost
from numba_rt.ir.reading import as_model

BRANCHING = """
declare float @sinf(float)
declare i64 @get_global_id()
define void @k(ptr %x, i64 %n) {
entry:
  %id = call i64 @get_global_id()
  %is_inside = icmp slt i64 %id, %n
  br i1 %is_inside, label %work, label %end
work:
  %old = load float, ptr %x
  %new = call float @sinf(float %old)
  store float %new, ptr %x
  br label %end
end:
  ret void
}"""
LOOPING = BRANCHING.replace("br label %end", "br i1 %is_inside, label %work, label %end")


def kernel_of(text):
    return as_model(text, "").kernel


def test_every_branch_counts_and_a_call_counts_twenty_unless_it_is_cheap():
    kernel = kernel_of(BRANCHING)
    assert item_cost(kernel) == 6 + 2 * 20
    assert item_cost(kernel, lambda call: call.callee == "get_global_id") == 7 + 20


def test_a_loop_has_no_bound():
    assert item_cost(kernel_of(LOOPING)) == 0


def test_a_stated_cost_is_found_among_the_names_of_a_binary():
    def names_of(text):
        state_cost(kernel := kernel_of(text))
        assert any(kernel.parameters[-1] in each.operands for each in kernel.instructions())
        return b"".join(f"{value.ref[1:]}\0".encode() for value in kernel.parameters)

    assert stated_cost(names_of(BRANCHING), "k") == 7 + 20 + 2 + 3  # with parameters and blocks
    assert stated_cost(names_of(BRANCHING.replace("@k", "@k_1")), "k") == 0
    assert stated_cost(names_of(LOOPING), "k") == 0
