"""The front end's checks that need the whole kernel: which memory an array is in."""

import numpy as np
import pytest
from ir_support import LOCAL_ID, Piece

from numba_rt.errors import CompileError
from numba_rt.frontend.builtins.private_arrays import MAX_PRIVATE_BYTES, resolve_private_arrays
from numba_rt.frontend.target.fault_codes import code_of_call
from numba_rt.frontend.whole_kernel.address_space_checks import check_address_spaces
from numba_rt.frontend.whole_kernel.group_copy_checks import check_copied_memories
from numba_rt.ir import builtins, llvm
from numba_rt.ir.analysis.pointer_origins import memories_of
from numba_rt.ir.passes.same_views import resolve_same_views
from numba_rt.ir.printer import print_module
from numba_rt.ir.reading import LOOP_FORMS, as_model
from numba_rt.ir.source_lines import SourceLocation
from numba_rt.kernel_api import AddressSpace

LINE = f"i32 {code_of_call(SourceLocation('f', 'user.py', 7, 'the line'))}"
POINTERS = """
    %private = alloca i64
    %global = addrspacecast ptr addrspace(1) %a to ptr
    %local = addrspacecast ptr addrspace(3) %tile to ptr
    %element = getelementptr i64, ptr %local, i64 %n
    %c = icmp eq i64 %n, 0
    %either = select i1 %c, ptr %global, ptr %element
    %loaded = load ptr, ptr %private
    %captured = getelementptr i64, ptr @table, i64 %n
"""


def kernel(body=""):
    parameters = "ptr addrspace(1) %a, ptr addrspace(3) %tile, i64 %n"
    return Piece(parameters, POINTERS + body, constants="@table = internal constant i64 0")


def refused(cause):
    return pytest.raises(CompileError, match=f"{cause}.*\n.*user.py.*line 7")


@pytest.mark.parametrize(
    ("pointer", "memories"),
    [
        ("private", {"private"}),
        ("global", {"global"}),
        ("captured", {"global"}),
        ("element", {"local"}),
        ("either", {"global", "local"}),
        ("loaded", {"unknown"}),
    ],
)
def test_the_memories_of_a_pointer(pointer, memories):
    piece = kernel()
    assert memories_of(piece[pointer], piece.function.definitions()) == memories


def atomic_ref(pointer, space):
    return kernel(f"call void @numba_rt.in_space({LINE}, i64 {space}, ptr %{pointer})")


@pytest.mark.parametrize(
    ("pointer", "space"),
    [
        ("global", AddressSpace.GLOBAL.value),
        ("element", AddressSpace.LOCAL.value),
        ("element", AddressSpace.GENERIC.value),
        ("either", AddressSpace.LOCAL.value),
        ("global", "%n"),
    ],
)
def test_an_atomic_ref_that_may_be_right_loses_only_its_mark(pointer, space):
    assert atomic_ref(pointer, space).apply(check_address_spaces).blocks == kernel().blocks


@pytest.mark.parametrize(
    ("pointer", "space", "cause"),
    [
        ("global", AddressSpace.LOCAL, "is LOCAL, but its array is in global memory"),
        ("element", AddressSpace.GLOBAL, "is GLOBAL, but its array is in local memory"),
        ("private", AddressSpace.GENERIC, "this array is private"),
    ],
)
def test_a_wrong_atomic_ref_is_refused(pointer, space, cause):
    with refused(cause):
        atomic_ref(pointer, space.value).apply(check_address_spaces)


def group_copy(dst, src, shift="0"):
    """Each work-item notes in `a` whether its views are the first one's."""
    piece = kernel(f"""
        %l = {LOCAL_ID}
        %is_odd_one = icmp eq i64 %l, %n
        %odd_one = zext i1 %is_odd_one to i64
        %view = getelementptr i64, ptr %{src}, i64 {shift}
        %same = call i1 @numba_rt.same_views({LINE}, ptr %{dst}, ptr %view, i64 %n)
        %own = getelementptr i8, ptr %global, i64 %l
        store i1 %same, ptr %own
    """)
    check_copied_memories(piece.function)
    optimised = as_model(llvm.simplified(print_module(piece.module, builtins.declare)), LOOP_FORMS)
    resolve_same_views(piece.function, optimised.kernel, 1)
    return piece.verified()


@pytest.mark.parametrize(
    ("dst", "src", "cause"),
    [
        ("global", "captured", "from global to global"),
        ("private", "local", "from local to private"),
        ("local", "either", "from global or local to local"),
    ],
)
def test_a_group_copy_needs_global_and_local_memory(dst, src, cause):
    with refused(cause):
        group_copy(dst, src)


def test_views_that_the_group_shares_are_not_compared():
    text = group_copy("element", "global", "%n").text
    assert "store i1 true" in text and "barrier" not in text


def test_other_views_are_compared_with_the_first_work_items():
    same, scratch = np.zeros(4, bool), np.zeros(4, np.int64)
    externals = {"numba_rt.scratch": lambda: scratch.ctypes.data}
    group_copy("element", "global", "%odd_one").launch(4, same, scratch, 2, externals=externals)
    assert same.tolist() == [True, True, False, True]


def private_arrays(*sizes):
    calls = (f"%p{k} = call ptr @numba_rt.private(i64 {s}, {LINE})" for k, s in enumerate(sizes))
    body = "br label %later \n later: \n" + "\n".join(calls)
    return Piece("i64 %n", body).apply(resolve_private_arrays)


def test_private_arrays_are_whole_words_at_the_kernels_start():
    piece = private_arrays(16, 17, 0)
    assert piece.blocks["later"] == ["ret void"]
    assert [piece.line(f"p{k}") for k in range(3)] == [f"alloca [{n} x i64]" for n in (2, 3, 1)]


def test_private_arrays_may_fill_their_limit_together():
    private_arrays(MAX_PRIVATE_BYTES - 8, 8)
    with refused(f"need {MAX_PRIVATE_BYTES + 1} bytes"):
        private_arrays(MAX_PRIVATE_BYTES - 8, 9)


@pytest.mark.parametrize(
    ("size", "cause"), [("%n", "must be a constant"), (-1, "negative or huge")]
)
def test_a_private_array_of_an_unknown_size_is_refused(size, cause):
    with refused(cause):
        private_arrays(size)
