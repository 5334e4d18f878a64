"""Structs and arrays in registers become their scalars."""

import re

import numpy as np
import pytest
from ir_support import Piece

from numba_rt.ir.passes.aggregates import split_aggregates


def split(parameters, body):
    piece = Piece(parameters, body).apply(split_aggregates)
    assert not re.search(r"(phi|load|store|freeze) [{\[]|(insert|extract)value", piece.text)
    return piece


def test_a_loop_carries_each_member_in_its_own_phi():
    body = """
          br label %loop
        loop:
          %pair = phi { i64, i64 } [ { i64 0, i64 1 }, %entry ], [ %following, %loop ]
          %a = extractvalue { i64, i64 } %pair, 0
          %b = extractvalue { i64, i64 } %pair, 1
          %sum = add i64 %a, %b
          %half = insertvalue { i64, i64 } poison, i64 %b, 0
          %following = insertvalue { i64, i64 } %half, i64 %sum, 1
          %more = icmp slt i64 %a, %limit
          br i1 %more, label %loop, label %end
        end:
          store i64 %a, ptr %out
    """
    fibonacci = split("i64 %limit, ptr %out", body)
    assert fibonacci.map(np.int64, [0, 4, 9, 100]) == [0, 5, 13, 144]


def test_nested_members_are_loaded_chosen_and_stored_past_their_padding():
    record = "{ i8, [2 x i16], double }"
    body = f"""
        %old = load {record}, ptr %src
        %new = insertvalue {record} %old, [2 x i16] [i16 7, i16 8], 1
        %chosen = select i1 %c, {record} %new, {record} %old
        %frozen = freeze {record} %chosen
        store {record} %frozen, ptr %dst
    """
    copy = split("i1 %c, ptr %src, ptr %dst", body).compile()
    dtype = np.dtype("i1, (2,)i2, f8", align=True)
    src, dst = np.array([(1, [2, 3], 4.5)], dtype), np.zeros(1, dtype)
    copy(False, src, dst)
    assert dst == src
    copy(True, src, dst)
    assert dst == np.array([(1, [7, 8], 4.5)], dtype)


def test_zeroinitializer_has_members_too():
    out = np.ones(3)
    split("ptr %out", "store [2 x double] zeroinitializer, ptr %out").compile()(out)
    assert out.tolist() == [0, 0, 1]


@pytest.mark.parametrize("alignment", [1, 2, 4])
def test_no_member_is_more_aligned_than_the_whole(alignment):
    body = f"""
        %z = load {{ double, double }}, ptr %src, align {alignment}
        store {{ double, double }} %z, ptr %dst, align {alignment}
    """
    text = split("ptr %src, ptr %dst", body).text
    assert re.findall(r"align (\d+)", text) == [str(alignment)] * 4


def test_the_pair_that_a_call_gives_is_taken_apart_at_once():
    body = """
        %pair = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 %x, i8 100)
        %safe = select i1 true, { i8, i1 } %pair, { i8, i1 } zeroinitializer
        %overflows = extractvalue { i8, i1 } %safe, 1
        store i1 %overflows, ptr %out
    """
    piece = Piece("i8 %x, ptr %out", body).apply(split_aggregates)
    assert all("extractvalue" in line for line in piece.blocks["entry"][1:3])
    assert not any("{" in line for line in piece.blocks["entry"][3:])
    assert piece.map(bool, [27, 28]) == [False, True]


def test_arrays_in_memory_stay():
    body = """
        %array = alloca [4 x i64]
        %p = getelementptr [4 x i64], ptr %array, i64 0, i64 %i
        store i64 1, ptr %p
    """
    assert Piece("i64 %i", body).apply(split_aggregates).is_unchanged
