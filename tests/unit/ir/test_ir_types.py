"""Types, constants and the typed fields, against LLVM's own layout and Python's comparisons."""

import copy
import itertools
import operator
import pickle

import numpy as np
import pytest

from numba_rt.ir import constants, llvm
from numba_rt.ir.attributes import IntPredicate
from numba_rt.ir.parser import parse_module
from numba_rt.ir.types import (
    F32,
    I1,
    I8,
    I32,
    I64,
    PTR,
    ArrayType,
    IntType,
    PointerType,
    VectorType,
    struct,
)

TYPES = [
    *"i1 i8 i16 i24 i32 i64 i65 i128 float double ptr {}".split(),
    "ptr addrspace(3)",
    "<3 x float>",
    "<4 x i1>",
    "<8 x double>",
    "[0 x i64]",
    "[5 x [3 x i16]]",
    "{ i8, i64, i16 }",
    "<{ i8, i64, i16 }>",
    "{ i8, <{ i8, i32 }>, [2 x { i16, i8 }], <3 x i32>, ptr }",
]


def constant_of(text):
    return parse_module(f"@c = constant {text}").constants[0].value


@pytest.mark.parametrize("text", TYPES)
def test_text_and_layout_are_llvms(text):
    ours = constant_of(f"{text} zeroinitializer").type
    module = llvm.parse(f"@c = constant {text} zeroinitializer")
    theirs, layout = (
        module.get_global_variable("c").global_value_type,
        llvm.generic_machine().target_data,
    )
    assert str(ours) == text
    assert (ours.size, ours.alignment) == (
        layout.get_abi_size(theirs),
        layout.get_abi_alignment(theirs),
    )
    if text.lstrip("<").startswith("{"):
        members = range(len(ours.members))
        assert [ours.offset_of(i) for i in members] == [
            layout.get_element_offset(theirs, i) for i in members
        ]


def test_each_type_exists_once():
    assert IntType(32) is I32 and PointerType(0) is PTR
    assert struct(I8, ArrayType(F32, 2)) is struct(I8, ArrayType(F32, 2))
    distinct = [struct(I8, I8), struct(I8, I8, packed=True), ArrayType(I8, 2), VectorType(I8, 2)]
    assert len(set(distinct)) == len(distinct)
    for type_ in distinct:
        assert copy.deepcopy(type_) is type_ is pickle.loads(pickle.dumps(type_))


def test_vectors_and_their_scalars():
    quad = VectorType(F32, 4)
    assert (quad.scalar, quad.with_scalar(I1)) == (F32, VectorType(I1, 4))
    assert (I64.scalar, I64.with_scalar(I1)) == (I64, I1)
    assert struct(I8, ArrayType(quad, 2)).holds_vector
    assert not struct(I8, ArrayType(F32, 4)).holds_vector


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("<2 x i32> splat (i32 7)", ["i32 7", "i32 7"]),
        ("{ i8, ptr } zeroinitializer", ["i8 0", "ptr zeroinitializer"]),
        ("[2 x i64] undef", ["i64 undef", "i64 undef"]),
        ('[3 x i8] c"\\\\\\22\\FF"', ["i8 92", "i8 34", "i8 255"]),
        ("<{ i8, [1 x i16] }> <{ i8 1, [1 x i16] [i16 2] }>", ["i8 1", "[1 x i16] [i16 2]"]),
    ],
)
def test_members_of_each_form_of_constant(text, members):
    assert list(map(str, constants.members_of(constant_of(text)))) == members


def test_bytes_of_a_constant_are_numpys():
    value = constant_of(
        "{ i1, <2 x float>, i16, double } "
        "{ i1 true, <2 x float> <float 1.5, float 0x3FB99999A0000000>, i16 -2, double 0.25 }"
    )
    layout = {"names": [*"abcd"], "formats": ["?", "2f4", "i2", "f8"], "offsets": [0, 8, 16, 24]}
    expected = np.zeros(1, layout)
    expected[0] = True, [1.5, 0.1], -2, 0.25
    assert constants.bytes_of(value) == expected.tobytes()
    assert constants.bytes_of(constant_of("<3 x i1> <i1 1, i1 0, i1 1>")) == b"\x05"
    assert constants.bytes_of(constants.string(b'\\"\0')) == b'\\"\0'


def holds(predicate, a, b):
    a, b = (n % 256 if predicate.startswith("u") else n for n in (a, b))
    return getattr(operator, predicate[-2:])(a, b)


@pytest.mark.parametrize("predicate", IntPredicate)
def test_mirrored_and_negated_predicates(predicate):
    for a, b in itertools.product((-1, 0, 1), repeat=2):
        assert holds(predicate.mirrored, b, a) == holds(predicate, a, b)
        assert holds(predicate.negated, a, b) != holds(predicate, a, b)
    assert (predicate.is_signed, predicate.is_unsigned) == (
        predicate[0] == "s",
        predicate[0] == "u",
    )
