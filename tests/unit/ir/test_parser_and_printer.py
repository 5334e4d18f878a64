"""Reading IR into the model, and printing it again. LLVM's own printer is the oracle."""

import re

import pytest

from numba_rt.ir import llvm
from numba_rt.ir.attributes import (
    Atomicity,
    AtomicOperation,
    FloatPredicate,
    IntPredicate,
    Ordering,
    Scope,
)
from numba_rt.ir.errors import InvalidIRError, UnsupportedIRError
from numba_rt.ir.model import OPCODES, i64
from numba_rt.ir.parser import parse_module, read_module
from numba_rt.ir.printer import print_instruction, print_module
from numba_rt.ir.types import F32, I8, I32, I64, ArrayType, struct

EVERY_OPCODE = """
@table = internal constant [2 x <{ i8, double }>] [<{ i8, double }> <{ i8 1, double 0.1 }>,
    <{ i8, double }> zeroinitializer], align 16
@"a text" = internal addrspace(1) constant [4 x i8] c"a\\22}\\00", align 1

define void @f(ptr addrspace(1) %p, i64 %n, float %x, <4 x i32> %v) {
entry:
  %slot = alloca { i8, [2 x ptr] }, align 32
  %add = add nuw nsw i64 %n, -1
  %sub = sub i64 %n, %add
  %mul = mul i64 %n, 3
  %udiv = udiv exact i64 %n, 3
  %sdiv = sdiv i64 %n, 3
  %urem = urem i64 %n, 3
  %srem = srem i64 %n, 3
  %shl = shl <4 x i32> %v, splat (i32 2)
  %lshr = lshr i64 %n, 3
  %ashr = ashr i64 %n, 3
  %and = and i64 %n, 3
  %or = or disjoint i64 %n, 3
  %xor = xor i64 %n, 3
  %fneg = fneg fast float %x
  %fadd = fadd nnan contract float %x, 1.5
  %fsub = fsub float %x, 0x7FF8000000000000
  %fmul = fmul float %x, %x
  %fdiv = fdiv float %x, %x
  %frem = frem float %x, %x
  %trunc = trunc nuw i64 %n to i7
  %zext = zext nneg i7 %trunc to i128
  %sext = sext <4 x i32> %v to <4 x i64>
  %fpext = fpext float %x to double
  %fptrunc = fptrunc double %fpext to float
  %fptoui = fptoui float %x to i8
  %fptosi = fptosi float %x to i8
  %uitofp = uitofp i64 %n to float
  %sitofp = sitofp i64 %n to float
  %ptrtoint = ptrtoint ptr @table to i64
  %inttoptr = inttoptr i64 %n to ptr
  %bitcast = bitcast <4 x i32> %v to i128
  %q = addrspacecast ptr addrspace(1) %p to ptr
  %icmp = icmp samesign ult i64 %n, 9
  %fcmp = fcmp nsz ult float %x, 0.0
  %select = select i1 %icmp, { i8, float } { i8 1, float 2.0 }, { i8, float } poison
  %freeze = freeze { i8, float } %select
  %member = extractvalue { i8, float } %freeze, 1
  %whole = insertvalue { i8, [2 x ptr] } undef, ptr null, 1, 0
  %element = extractelement <4 x i32> %v, i64 %n
  %inserted = insertelement <4 x i32> zeroinitializer, i32 %element, i32 1
  %shuffled = shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 3, i32 poison>
  %gep = getelementptr inbounds nuw { i8, [2 x ptr] }, ptr %slot, i64 0, i32 1, i64 %n
  %geps = getelementptr i8, ptr %q, <4 x i32> %v
  %load = load atomic volatile i32, ptr %q syncscope("workgroup") acquire, align 4
  %byte = load i8, ptr addrspace(1) @"a text", align 1
  store volatile <4 x i32> %v, ptr %q, align 2
  store atomic i64 %n, ptr %q unordered, align 8
  %rmw = atomicrmw volatile fmax ptr %q, float %x syncscope("device") acq_rel, align 4
  %pair = cmpxchg weak volatile ptr %q, i64 %n, i64 0 seq_cst monotonic, align 8
  fence syncscope("singlethread") release
  %root = call afn float @llvm.sqrt.f32(float %x)
  %id = call i64 @numba_rt.global_id.0()
  switch i64 %n, label %loop [ i64 1, label %never  i64 -2, label %end ]
loop:
  %i = phi i64 [ 0, %entry ], [ %i, %loop ]
  br i1 %fcmp, label %loop, label %"a b"
"a b":
  br label %end
never:
  unreachable
end:
  ret void
}
declare i64 @numba_rt.global_id.0()
"""


def as_llvm_prints(text):
    return re.sub(r" *;.*", "", str(llvm.parse(text)))


def function(body, parameters="ptr %p, i64 %n", before=""):
    return f"{before}\ndefine void @f({parameters}) {{\n{body}\nret void\n}}"


def statements(text):
    return list(map(print_instruction, parse_module(text).kernel.instructions()))[:-1]


def test_every_opcode_comes_back_as_it_was():
    module = parse_module(EVERY_OPCODE)
    assert {instruction.opcode for instruction in module.kernel.instructions()} == OPCODES
    assert as_llvm_prints(print_module(module)) == as_llvm_prints(EVERY_OPCODE)


def test_attributes_become_typed_fields():
    kernel = parse_module(EVERY_OPCODE).kernel
    made = {value.ref[1:]: instruction for value, instruction in kernel.definitions().items()}
    assert made["icmp"].predicate is IntPredicate.ULT and made["icmp"].flags == ("samesign",)
    assert made["fcmp"].predicate is FloatPredicate.ULT
    assert (made["slot"].alignment, made["slot"].element_type.size) == (32, 24)
    assert made["gep"].element_type is made["slot"].element_type
    assert (made["whole"].indices, made["member"].type) == ((1, 0), F32)
    assert made["rmw"].operation is AtomicOperation.FMAX and made["rmw"].is_volatile
    assert made["load"].atomicity == Atomicity(Ordering.ACQUIRE, Scope.WORK_GROUP)
    assert made["pair"].atomicity == Atomicity(Ordering.SEQ_CST, Scope.SYSTEM, Ordering.MONOTONIC)
    assert (made["root"].callee, made["root"].flags) == ("llvm.sqrt.f32", ("afn",))
    assert kernel.value("%p").type.address_space == 1
    assert made["add"].operands == [kernel.value("%n"), i64(-1)]


def test_a_copy_has_every_field():
    for instruction in parse_module(EVERY_OPCODE).kernel.instructions():
        instruction.is_nontemporal, instruction.calling_convention = True, "spir_func"
        assert repr(instruction.copy(instruction.result, instruction.operands)) == repr(instruction)


def test_named_structs_are_replaced_by_their_members():
    types = '%"an outer" = type { %inner, [2 x %inner] }\n%inner = type <{ i8, i32 }>\n'
    constant = "@c = constant [1 x %inner] [%inner <{ i8 1, i32 2 }>]"
    body = '%slot = alloca %"an outer"\n%inner = load %inner, ptr @c\nstore %inner %inner, ptr %p'
    module = parse_module(function(body, before=types + constant))
    inner = struct(I8, I32, packed=True)
    alloca, load, store, _ = module.kernel.instructions()
    assert alloca.element_type is struct(inner, ArrayType(inner, 2))
    assert load.type is inner and store.operands[0] == load.result
    assert module.constants[0].value.ref == "[<{ i8, i32 }> <{ i8 1, i32 2 }>]"


def test_constant_expressions_become_instructions_of_the_entry_block():
    address = "ptr getelementptr inbounds (i8, ptr @c, i64 4)"
    body = f"br label %next\nnext:\nstore {{ i64, ptr }} {{ i64 1, {address} }}, ptr %p"
    kernel = parse_module(function(body, before="@c = constant i64 0")).kernel
    gep, insertion, _ = kernel.entry.instructions
    assert [operand.ref for operand in gep.operands] == ["@c", "4"]
    assert (insertion.operands[1], insertion.indices) == (gep.result, (1,))
    assert kernel.blocks["next"].instructions[0].operands[0] == insertion.result


def test_hints_attributes_and_metadata_are_dropped():
    body = """
        call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
        %x = load i64, ptr %p, align 8, !range !{i64 0, i64 5}
        %y = tail call noundef range(i64 0, 9) i64 @llvm.smin.i64(i64 noundef %x, i64 %n) nounwind
        call void @llvm.memset.p0.i64(ptr nonnull align 8 dereferenceable(8) %p, i8 0, i64 8, i1 0)
    """
    assert statements(function(body, "ptr noalias readonly align 8 %p, i64 %n")) == [
        "%x = load i64, ptr %p, align 8",
        "%y = call i64 @llvm.smin.i64(i64 %x, i64 %n)",
        "call void @llvm.memset(ptr %p, i8 0, i64 8, i1 false)",
    ]


def test_an_alloca_with_a_count_is_one_of_an_array():
    assert statements(function("%a = alloca i16, i32 3")) == ["%a = alloca [3 x i16], align 2"]


@pytest.mark.parametrize("keep_names", [False, True])
def test_new_names_never_collide_with_given_ones(keep_names):
    body = "%v2 = add i64 %0, %v1\nbr label %b4\nb4:\n%2 = phi i64 [ %v2, %1 ]"
    module = read_module(llvm.parse(function(body, "i64 %0, i64 %v1")), keep_names=keep_names)
    kernel = module.kernel
    names = {value.ref for value in (*kernel.parameters, *kernel.definitions())}
    labels = set(kernel.blocks)
    assert len(names) == 4 and ("b4" in labels or not keep_names)
    assert names.isdisjoint(kernel.new_value(I64).ref for _ in range(9))
    assert labels.isdisjoint(kernel.new_block().label for _ in range(9))


@pytest.mark.parametrize(
    ("before", "body", "construct"),
    [
        ("", 'call void asm "nop", ""()', "inline assembly"),
        ('module asm "nop"', "", "inline assembly"),
        ("", "call void %p(i64 %n)", "a call through a function pointer"),
        ("", "call void inttoptr (i64 8 to ptr)()", "a call through a function pointer"),
        ("", "%a = alloca i8, i64 %n", "an alloca whose size is not a constant"),
        ("", "%a = load half, ptr %p", "half"),
        ("", "%a = load { i8, [2 x fp128] }, ptr %p", "fp128"),
        ("", "%a = sitofp i64 %n to x86_fp80", "x86_fp80"),
        ("", "%a = load <vscale x 2 x i8>, ptr %p", "vscale"),
        ("", "%a = va_arg ptr %p, i32", "va_arg"),
        ("", "indirectbr ptr %p, [label %b]\nb:", "indirectbr"),
        ("", "%a = atomicrmw nand ptr %p, i64 1 monotonic", "atomicrmw"),
        ("", 'fence syncscope("agent") acquire', "fence"),
        ("", '%a = call i64 @llvm.read_register.i64(metadata !{!"sp"})', "llvm.read_register"),
        ("@g = global i8 0", "", "g"),
        ("@g = external constant i8", "", "g"),
        ("@g = constant ptr @f", "", "g"),
        ("@g = constant i64 ptrtoint (ptr @f to i64)", "", "g"),
    ],
)
def test_what_the_model_cannot_hold_is_named(before, body, construct):
    with pytest.raises(UnsupportedIRError) as caught:
        parse_module(function(body, before=before))
    assert caught.value.construct == construct


def test_text_that_llvm_rejects():
    with pytest.raises(InvalidIRError, match="undefined value '%m'"):
        parse_module(function("%a = add i64 %m, 1"))
