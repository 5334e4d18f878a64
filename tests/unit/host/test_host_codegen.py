"""All the host's passes together: from a neutral module to an object file with a descriptor."""

import ctypes

import numpy as np
from ir_support import BARRIER, ID, Piece, array, entry_arguments, link

from numba_rt.backends.host.codegen import HostKernel
from numba_rt.backends.host.compiler import HostCompiler

RUN = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)


class Descriptor(ctypes.Structure):
    _fields_ = (
        ("run", RUN),
        *((name, ctypes.c_int64) for name in ("parameters", "cost", "frame", "stack", "copies")),
        *((name, ctypes.c_int64) for name in ("takes_turns", "observer", "gang_width")),
        ("types", ctypes.c_uint8 * 2),
    )


def loaded(body, **description):
    body = f"%a = addrspacecast ptr addrspace(1) %data to ptr \n %i = {ID} \n {body}"
    neutral = Piece("ptr addrspace(1) %data, i64 %n", body).neutral(array("int64"), **description)
    assert len(HostKernel(neutral).plans) == 1 + body.count(BARRIER)
    code = {"described": neutral}
    for stage in HostCompiler().stages(2):
        code = stage.run(code)
    address, tracker = link(code.binary, "described")
    descriptor = Descriptor.from_address(address)
    descriptor.keeps_alive = tracker
    return descriptor


def test_a_histogram():
    kernel = loaded("""
        %bin = urem i64 %i, %n
        %p = getelementptr i64, ptr %a, i64 %bin
        %old = atomicrmw add ptr %p, i64 1 monotonic
    """)
    assert (kernel.parameters, list(kernel.types)) == (2, [10, 6])
    assert kernel.cost > 0 and (kernel.frame, kernel.copies) == (0, 1)
    bins = np.full(3, 1000)
    values, space = entry_arguments([bins, 3], [100])
    kernel.run(values.ctypes.data, space.ctypes.data, 0, 100, None)
    assert bins.tolist() == [1034, 1033, 1033]


def test_groups_that_reverse_their_elements():
    body = f"""
        %own = getelementptr i64, ptr %a, i64 %i
        %x = load i64, ptr %own
        {BARRIER}
        %mirror = xor i64 %i, 31
        %theirs = getelementptr i64, ptr %a, i64 %mirror
        store i64 %x, ptr %theirs
    """
    kernel = loaded(body, is_grouped=True)
    assert (kernel.frame, kernel.copies) == (8, 0)
    a, frame = np.arange(64), np.zeros(64, np.int64)
    values, space = entry_arguments([a, 64], [64], [32])
    kernel.run(values.ctypes.data, space.ctypes.data, 0, 2, frame.ctypes.data)
    assert a.tolist() == [i ^ 31 for i in range(64)]
