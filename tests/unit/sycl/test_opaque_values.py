"""Values that a driver's optimiser cannot see through, and that change no result."""

import numpy as np
import pytest
from ir_support import ID, Piece

from numba_rt.backends.sycl.intel_cpu.opaque_values import (
    common_zero,
    opaque,
    own_zero,
    seem_to_store,
)
from numba_rt.backends.sycl.intel_cpu.private_memory import make_private_addresses_opaque
from numba_rt.ir.builtins import ID_LIMIT

LARGEST = dict.fromkeys(["numba_rt.global_id.0", "numba_rt.tile_offset.0"], lambda: ID_LIMIT - 1)


def stored(type_, emit):
    body = f"call void @hole({type_} %x, ptr %out)"
    return Piece(f"{type_} %x, ptr %out", body).fill(lambda b, x, out: b.store(emit(b, x), out))


@pytest.mark.parametrize("variant", [0, 7, 8])
def test_a_zero_is_zero_up_to_the_largest_id(variant):
    piece = stored("i64", lambda builder, x: own_zero(builder, 1, variant))
    assert "global_id" in piece.text and piece.map(np.int64, [0], externals=LARGEST) == [0]


@pytest.mark.parametrize(
    ("type_", "dtype", "value"),
    [
        ("i1", bool, True),
        ("i16", np.int16, -5),
        ("i64", np.int64, -5),
        ("float", np.float32, -0.0),
        ("double", np.float64, 2.5),
        ("ptr", np.int64, 4096),
    ],
)
def test_an_opaque_value_is_the_same(type_, dtype, value):
    piece = stored(type_, lambda builder, x: opaque(builder, x, common_zero(builder)))
    assert f"store {type_} %x" not in piece.text
    assert repr(piece.map(dtype, [value], externals=LARGEST)) == repr([value])


def test_a_seeming_store_never_happens():
    piece = Piece("i64 %x", "call void @hole(i64 %x)").fill(seem_to_store)
    assert "store" in piece.text and "store" not in str(piece.blocks["entry"])
    piece.compile()(0)


def test_a_private_arrays_address_seems_to_depend_on_the_work_item():
    body = """
        %array = alloca [2 x i64]
        store i64 %x, ptr %array
        %y = load i64, ptr %array
        store i64 %y, ptr %out
    """
    piece = Piece("i64 %x, ptr %out", body).apply(make_private_addresses_opaque, 1)
    (array,) = (line.split()[0] for line in piece.blocks["entry"] if "alloca [2 x i64]" in line)
    (use,) = (line for line in piece.blocks["entry"] if f"ptr {array}," in line)
    assert "getelementptr" in use and "global_id" in piece.text
    assert piece.map(np.int64, [7], externals=LARGEST) == [7]


def test_a_kernel_without_private_arrays_stays():
    assert Piece("", f"%i = {ID}").apply(make_private_addresses_opaque, 1).is_unchanged
