"""The passes that bring a user's IR into the subset. The oracle is the original's result."""

import ctypes
import re

import llvmlite.binding as binding
import numpy as np
import pytest

from numba_rt.ir import llvm
from numba_rt.ir.analysis import portability
from numba_rt.ir.analysis.addresses import offset_terms
from numba_rt.ir.errors import UnsupportedIRError
from numba_rt.ir.parser import parse_module
from numba_rt.ir.passes.aggregates import split_aggregates
from numba_rt.ir.passes.allocas import hoist_allocas
from numba_rt.ir.passes.vectors import scalarise_vectors
from numba_rt.ir.pipeline import on_kernel, on_module, run_passes
from numba_rt.ir.printer import print_module

TABLE = """@table = constant [2 x { i8, <3 x i16> }] [
    { i8, <3 x i16> } { i8 1, <3 x i16> <i16 2, i16 -3, i16 4> },
    { i8, <3 x i16> } { i8 5, <3 x i16> splat (i16 6) }]"""


def source(body):
    """`body` has two vectors `%a` and `%b`, and `%k` from 0 to 3."""
    return f"""{TABLE}
    define void @f(ptr %in, ptr %out) {{
    entry:
      %a = load <4 x i32>, ptr %in, align 1
      %second = getelementptr <4 x i32>, ptr %in, i64 1
      %b = load <4 x i32>, ptr %second, align 1
      %byte = load i8, ptr %in
      %k = and i8 %byte, 3
      {body}
      ret void
    }}"""


def scalarised(text):
    module = parse_module(text)
    run_passes(module, [on_kernel(split_aggregates), on_module(scalarise_vectors)])
    return print_module(module)


def outputs(text):
    machine = binding.Target.from_default_triple().create_target_machine()
    engine = binding.create_mcjit_compiler(llvm.parse(text), machine)
    engine.finalize_object()
    run = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(engine.get_function_address("f"))
    inputs, out = (
        np.random.default_rng(0).integers(0, 256, (24, 32), "u1"),
        np.zeros((24, 32), "u1"),
    )
    for given, result in zip(inputs, out, strict=True):
        run(given.ctypes.data, result.ctypes.data)
    return out


FLOATS = "%x = sitofp <4 x i32> %a to <4 x float>\n%y = uitofp <4 x i32> %b to <4 x float>\n"
CASES = {
    "arithmetic": ("<4 x i32>", "%c = mul <4 x i32> %a, %b\n%r = ashr <4 x i32> %c, splat (i32 3)"),
    "select": (
        "<4 x i32>",
        "%c = icmp slt <4 x i32> %a, %b\n%d = select <4 x i1> %c, <4 x i32> %a, <4 x i32> %b\n"
        "%e = icmp eq i8 %k, 1\n%r = select i1 %e, <4 x i32> zeroinitializer, <4 x i32> %d",
    ),
    "shuffle": (
        "<3 x i32>",
        "%r = shufflevector <4 x i32> %a, <4 x i32> %b, <3 x i32> <i32 7, i32 0, i32 4>",
    ),
    "broadcast": (
        "<8 x i32>",
        "%r = shufflevector <4 x i32> %b, <4 x i32> poison, <8 x i32> zeroinitializer",
    ),
    "variable lanes": (
        "<4 x i32>",
        "%c = extractelement <4 x i32> %a, i8 %k\n%r = insertelement <4 x i32> %b, i32 %c, i8 %k",
    ),
    "narrower elements": ("<16 x i8>", "%r = bitcast <4 x i32> %a to <16 x i8>"),
    "wider elements": ("<2 x double>", "%r = bitcast <4 x i32> %a to <2 x double>"),
    "elements that straddle": (
        "<3 x i32>",
        "%c = trunc <4 x i32> %a to <4 x i24>\n%r = bitcast <4 x i24> %c to <3 x i32>",
    ),
    "bits": (
        "i8",
        "%c = bitcast i8 %byte to <8 x i1>\n"
        "%d = xor <8 x i1> %c, <i1 1, i1 0, i1 0, i1 1, i1 1, i1 1, i1 0, i1 0>\n"
        "%r = bitcast <8 x i1> %d to i8",
    ),
    "intrinsic": ("<4 x i32>", "%r = call <4 x i32> @llvm.ctlz(<4 x i32> %a, i1 false)"),
    "ordered sum": (
        "float",
        FLOATS + "%r = call float @llvm.vector.reduce.fadd(float 1.0, <4 x float> %x)",
    ),
    "float minimum": ("float", FLOATS + "%r = call float @llvm.vector.reduce.fmin(<4 x float> %y)"),
    **{
        f"reduce {name}": ("i32", f"%r = call i32 @llvm.vector.reduce.{name}(<4 x i32> %a)")
        for name in "add mul and or xor smin smax umin umax".split()
    },
    "loop": (
        "<4 x i32>",
        """br label %loop
        loop:
          %v = phi <4 x i32> [ %a, %entry ], [ %r, %loop ]
          %i = phi i32 [ 0, %entry ], [ %lane, %loop ]
          %r = add <4 x i32> %v, <i32 1, i32 2, i32 3, i32 4>
          %lane = extractelement <4 x i32> %r, i64 0
          %stops = trunc i32 %i to i1
          br i1 %stops, label %end, label %loop
        end:""",
    ),
    "pointers": (
        "i8",
        "%c = and <4 x i32> %a, splat (i32 31)\n%p = getelementptr i8, ptr %in, <4 x i32> %c\n"
        "%q = extractelement <4 x ptr> %p, i8 %k\n%r = load i8, ptr %q",
    ),
    "constant and stack": (
        "<3 x i16>",
        """%slots = alloca [2 x { i8, <3 x i16> }]
        %all = load [2 x { i8, <3 x i16> }], ptr @table
        store [2 x { i8, <3 x i16> }] %all, ptr %slots
        %which = and i8 %k, 1
        %p = getelementptr { i8, <3 x i16> }, ptr %slots, i8 %which, i32 1
        %r = load <3 x i16>, ptr %p""",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_scalar_code_gives_the_vectors_answer(name):
    type_, body = CASES[name]
    original = source(f"{body}\nstore {type_} %r, ptr %out, align 1")
    text = scalarised(original)
    assert not re.search(r"<\d+ x", text)
    expected = outputs(original)
    assert expected.any() and (outputs(text) == expected).all()


def test_no_element_keeps_its_vectors_alignment():
    body = """
        %s = alloca <4 x i32>
        store <4 x i32> %a, ptr %s, align 16
        store <4 x i32> %a, ptr %out, align 2
    """
    assert re.findall(r"store .* align (\d+)", scalarised(source(body))) == [*"44442222"]


def test_the_members_of_a_packed_struct_are_not_taken_for_aligned():
    body = "store <{ i8, i64, i8, i16 }> zeroinitializer, ptr %out, align 8"
    stores = re.findall(r"store (\w+) 0, ptr %\w+(.*)", scalarised(source(body)))
    assert stores == [("i8", ""), ("i64", ", align 1"), ("i8", ""), ("i16", "")]


def test_offsets_through_arrays_structs_and_vectors():
    gep = "%p = getelementptr [2 x { i8, <3 x i16> }], ptr %in, i64 5, i8 %k, i32 1, i64 2"
    kernel = parse_module(source(gep)).kernel
    terms = offset_terms(kernel.definitions()[kernel.value("%p")])
    assert [(index.ref, size) for index, size in terms] == [
        ("5", 32),
        ("%k", 16),
        ("1", 8),
        ("2", 2),
    ]


def test_allocas_go_to_the_entry_block():
    module = parse_module(source("br label %b1\nb1:\n%s = alloca i8\nstore i8 %k, ptr %s"))
    run_passes(module, [on_kernel(hoist_allocas)])
    assert module.kernel.entry.instructions[0].opcode == "alloca"
    assert [i.opcode for i in module.kernel.blocks["b1"].instructions] == ["store", "ret"]


@pytest.mark.parametrize(
    ("access", "construct"),
    [
        ("%r = load atomic i16, ptr %in monotonic, align 2", "load atomic"),
        ("store atomic float 0.0, ptr %out monotonic, align 4", "store atomic"),
        ("%r = atomicrmw add ptr %out, i8 1 monotonic", "atomicrmw"),
        ("%r = atomicrmw fadd ptr %out, <2 x float> zeroinitializer monotonic", "atomicrmw"),
        ("%r = cmpxchg ptr %out, ptr null, ptr %in monotonic monotonic", "cmpxchg"),
    ],
)
def test_atomics_on_other_types_are_refused(access, construct):
    with pytest.raises(UnsupportedIRError) as caught:
        portability.check_atomics(parse_module(source(access)).kernel)
    assert caught.value.construct == construct


def test_what_belongs_to_a_target_and_what_a_back_end_may_lack():
    body = """
        %wide = zext i8 %k to i128
        %count = call i128 @llvm.ctpop(i128 %wide)
        %time = call i64 @llvm.readcyclecounter()
        %sum = atomicrmw fadd ptr %out, double 1.0 monotonic
    """
    kernel = parse_module(source(body)).kernel
    portability.check_atomics(kernel)
    assert portability.target_intrinsics(kernel) == ["llvm.readcyclecounter"]
    count = kernel.definitions()[kernel.value("%count")]
    assert set(portability.optional_constructs(count)) == {"llvm.ctpop", "i128"}
