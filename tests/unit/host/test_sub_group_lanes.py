"""On the host a sub-group is a gang of lanes, and its collectives are shuffles."""

import numpy as np
import pytest
from ir_support import DTYPES, Piece, Vectorised

from numba_rt.backends.host.vectorise.sub_groups import combined, identity
from numba_rt.ir.builtins import OPERATIONS

UFUNCS = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
UFUNCS |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
VALUES = [3, -2, 7, -5, 1, 6, -1, 3]


def gangs(type_, call, width=8):
    """`call` gives `%r` from `%x`."""
    body = f"""
        %p = getelementptr {type_}, ptr %a, i64 %i
        %x = load {type_}, ptr %p
        {call}
        store {type_} %r, ptr %p
    """
    return Vectorised("ptr %a", body, width=width)


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize("kind", ["reduce", "scan"])
def test_a_collective_leaves_out_the_idle_lanes(kind, operation):
    type_ = "float" if operation[0] == "f" else "i32"
    call = f"%r = call {type_} @numba_rt.sub_group.{kind}.{operation}.{type_}({type_} %x)"
    kernel, ufunc = gangs(type_, call), UFUNCS[operation.lstrip("fsu")]
    for running in ([*range(8)], [0, 2, 5], [1, 3], [4]):
        a = np.array(VALUES, DTYPES[type_])
        a = a.view(np.uint32) if operation[0] == "u" else a
        expected = a.copy()
        scan = ufunc.accumulate(a[running])
        expected[running] = scan if kind == "scan" else scan[-1]
        kernel.run(0, a, lanes=sum(1 << lane for lane in running))
        assert a.tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("lane", "expected"), [("sub i32 7, %own", VALUES[::-1]), ("add i32 2, 0", [VALUES[2]] * 8)]
)
def test_a_shuffle(lane, expected):
    call = f"""
        %own = trunc i64 %i to i32
        %lane = {lane}
        call void @numba_rt.sub_group.barrier()
        %r = call i32 @numba_rt.sub_group.shuffle.i32(i32 %x, i32 %lane)
    """
    gangs("i32", call).run(0, a := np.int32(VALUES))
    assert a.tolist() == expected


def test_a_single_lane_keeps_its_value():
    call = "%r = call i32 @numba_rt.sub_group.reduce.add.i32(i32 %x)"
    gangs("i32", call, width=1).launch(8, a := np.int32(VALUES))
    assert a.tolist() == VALUES


def test_the_identity_of_a_float_sum_keeps_a_negative_zero():
    def emit(builder, x, out):
        builder.store(combined(builder, "fadd", x, identity("fadd", x.type)), out)

    piece = Piece("float %x, ptr %out", "call void @hole(float %x, ptr %out)").fill(emit)
    assert np.signbit(piece.map(np.float32, [-0.0, 0.0])).tolist() == [True, False]
