"""A submit by hand names each argument's type, and a wrong one must not reach the kernel."""

import numba
import numpy as np
import pytest
from llvmlite import ir
from numba.extending import intrinsic
from test_rtcontext import I32, I64, POINTER, stack, text

import numba_rt as rt

INT32, INT64, UINT64, FLOAT32, FLOAT64, POINTER_CODE = 4, 6, 7, 8, 9, 10
RIGHT = [FLOAT64, INT64, POINTER_CODE, INT64]


@rt.kernel
def product(item, factor, count, out):
    out[0] = factor * count


def submitter(compiled):
    """A function of the type codes and `out`, which submits `product(1.5, 4, out)`."""

    @intrinsic
    def submit(typing_context, codes, out):
        def lower(context, builder, signature, args):
            runtime, array = rt.RTContext(context), context.make_helper(builder, out, args[1])
            queue = runtime.array_queue(builder, out, args[1])
            with runtime.cleanup(builder, runtime.queue_release, queue):
                where = runtime.queue_context(builder, queue), runtime.queue_device(builder, queue)
                code = context.insert_const_bytes(builder.module, compiled.binary)
                names = POINTER(None), text(context, builder, compiled.entry_name)
                kernel = runtime.build_or_get_kernel(
                    builder, [*where, I64(0), code, I64(len(compiled.binary)), *names]
                )
                factor, count, one = (
                    stack(builder, [v]) for v in (ir.DoubleType()(1.5), I64(4), I64(1))
                )
                values = [builder.bitcast(v, POINTER) for v in (factor, count, array.data, one)]
                types = [builder.trunc(builder.extract_value(args[0], i), I32) for i in range(4)]
                arguments = stack(builder, values), stack(builder, types), I64(4)
                runtime.submit_range(
                    builder,
                    kernel,
                    queue,
                    *arguments,
                    one,
                    I64(1),
                    POINTER(None),
                    I64(0),
                    wait=True,
                )
            return context.get_dummy_value()

        return numba.none(codes, out), lower

    return numba.njit(lambda codes, out: submit(codes, out))


def test_type_codes_are_checked(device):
    out = rt.zeros(1, device=device)
    submit = submitter(product.compile_for(1, np.float64(1), 1, out))
    for place, code, complaint in (
        (0, FLOAT32, "float64 as argument 0, but got the type code of float32"),
        (0, INT64, "float64 as argument 0, but got the type code of int64"),
        (1, INT32, "int64 as argument 1, but got the type code of int32"),
        (1, FLOAT64, "int64 as argument 1, but got the type code of float64"),
        (2, INT64, "a pointer as argument 2, but got the type code of int64"),
        (3, POINTER_CODE, "int64 as argument 3, but got the type code of a pointer"),
    ):
        with pytest.raises(rt.LaunchError, match=f"product takes {complaint}"):
            submit((*RIGHT[:place], code, *RIGHT[place + 1 :]), out)
    assert float(out[0]) == 0
    submit((*RIGHT[:3], UINT64), out)  # the sign does not count
    assert float(out[0]) == 6
