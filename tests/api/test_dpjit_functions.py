"""@dpjit itself: its options, dpnp's objects, extensions, the cache, and what it leaves alone."""

import gc
import os
import pickle

import numba
import pytest
from numba.extending import intrinsic, overload, register_jitable
from numpy.testing import assert_array_equal

import numba_rt as rt


def describe(array):
    return type(array), array.shape, array.strides, array.dtype, array.usm_type, array.sycl_queue


@pytest.mark.slow
def test_dpnps_constructors(dpnp):
    import dpctl

    def make(a, q):
        return (
            dpnp.zeros(3),
            dpnp.ones((2, 3), dtype=dpnp.int32, order="F", device="opencl:cpu", usm_type="shared"),
            dpnp.full((2, 2), 7, usm_type="host", sycl_queue=q),
            dpnp.full(2, 2.5, dtype=a.dtype, sycl_queue=a.sycl_queue),
            dpnp.zeros_like(a),
            dpnp.ones_like(a, dtype=dpnp.float64, shape=(4,), usm_type="device"),
            dpnp.full_like(a, 3, order="F", device="opencl:cpu"),
            dpnp.empty(0, device=q),
            dpnp.empty_like(a, subok=False)[:0],
        )

    a = dpnp.ones((2, 3), dtype="f4", usm_type="shared", sycl_queue=dpctl.SyclQueue("opencl:cpu"))
    queue = dpctl.SyclQueue("opencl:cpu")
    for ours, theirs in zip(rt.dpjit(make)(a, queue), make(a, queue), strict=True):
        assert describe(ours) == describe(theirs)
        assert_array_equal(ours.asnumpy(), theirs.asnumpy())
    with pytest.raises(numba.TypingError, match="exclude each other"):
        rt.dpjit(lambda q: dpnp.empty(1, device="cpu", sycl_queue=q))(queue)
    with pytest.raises(rt.DeviceError, match="no device matches"):
        rt.dpjit(lambda: dpnp.empty(1, device="abacus"))()


def test_what_dpnp_cannot_do_here_is_said_briefly(dpnp):
    for function, words in [
        (lambda a: dpnp.random.rand(a), "compiled code cannot use dpnp.random.rand"),
        (lambda a: dpnp.ones_like(a), "dpnp.ones_like .*: expected a dpnp array"),
        (lambda a: dpnp.zeros(3, colour=1), "dpnp.zeros cannot take these arguments"),
    ]:
        with pytest.raises(rt.CompileError, match=words) as refusal:
            rt.dpjit(function)(7)
        assert __file__ in str(refusal.value) and str(refusal.value).count("\n") == 2


def test_numbas_diagnostics_print_the_report(capsys):
    function = rt.dpjit(lambda a: a + 1)
    function(rt.ones(1, device="host"))
    function.parallel_diagnostics(level=4)
    assert "a kernel of 1 operation" in capsys.readouterr().out


def test_results_are_of_their_operands_class(dpnp):
    add = rt.dpjit(lambda a, b: (a + b)[::-1])
    theirs = dpnp.arange(4.0, usm_type="shared")
    inner, ours = theirs.get_array(), rt.asarray(theirs)
    for a, b in ((theirs, ours), (inner, inner), (ours, ours)):
        result = add(b, a)
        assert type(result) is type(a) and result.usm_type == "shared"
        assert rt.asarray(result).to_numpy().tolist() == [6, 4, 2, 0]
    assert (add(theirs, theirs) + theirs).asnumpy().tolist() == [6, 5, 4, 3]


def test_a_dpnp_result_owns_its_memory(dpnp, sycl):
    increment, a = rt.dpjit(lambda a: a + 1), dpnp.zeros(1000)
    gc.collect()
    before = sycl.memory_pool.statistics().used_bytes
    view = increment(a)[10:]
    increment(a + 5)
    assert sycl.memory_pool.statistics().used_bytes > before and (view.asnumpy() == 1).all()
    del view
    assert sycl.memory_pool.statistics().used_bytes == before


def test_dpctls_objects_and_dpnps_functions_on_scalars(dpnp):
    import dpctl
    from dpnp import sqrt

    @rt.dpjit
    def function(a):
        for i in rt.prange(a.size):
            a[i] = sqrt(a[i]) + dpnp.floor(dpnp.pi)
        event = dpctl.SyclEvent()
        event.wait()
        return a.sycl_queue, event, dpnp.sum(dpnp.scipy.special.erf(a - a))

    a = dpnp.asarray([4.0, 9.0])
    queue, event, zero = function(a)
    assert queue == a.sycl_queue and type(event) is dpctl.SyclEvent
    assert a.asnumpy().tolist() == [5, 6] and zero == 0


def test_options_and_signatures():
    for option in ({"forceobj": True}, {"nopython": False}, {"pipeline_class": None}):
        with pytest.warns(RuntimeWarning, match="is ignored"):
            assert rt.dpjit(**option)(lambda: 1)() == 1
    array = rt.types.USMArrayType(numba.float64, 1, "C")
    total = rt.dpjit(numba.float64(array), parallel=True, nogil=True, fastmath=True)(
        lambda a: a.sum()
    )
    assert len(total.signatures) == 1 and total(rt.ones(5, device="host")) == 5
    assert pickle.loads(pickle.dumps(total))(rt.ones(3, device="host")) == 3


@pytest.mark.slow
def test_helpers_and_extensions_for_the_dpex_target(device):
    @intrinsic(target="dpex")
    def seven(typing_context):
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, 7)

    def shifted(a): ...

    overload(shifted, target="dpex")(lambda a: lambda a: a + seven())
    doubled, negated = register_jitable(lambda a: a * 2), rt.dpjit(lambda a: -a)
    x = rt.ones(2, device=device)
    assert rt.dpjit(lambda a: negated(doubled(shifted(a))).sum())(x) == -32
    assert numba.njit(lambda a: negated(a)[0])(x) == -1
    for function in (lambda a: shifted(a), lambda a: doubled(a)):
        with pytest.raises(numba.NumbaError):
            numba.njit(function)(x)


CACHED = """
    import numba, numba_rt as rt, dpnp

    class Negative(Exception):
        pass

    @rt.dpjit(cache=True)
    def inner(a):
        total = 0.0
        for i in rt.prange(a.size):
            if a[i] < 0:
                raise Negative()
            total += a[i]
        return total

    @rt.dpjit(cache=True)
    def outer(a):
        return dpnp.ones_like(a) * inner(a + 1)

    print(repr(outer(dpnp.arange(3.0))), len(outer.stats.cache_hits))
    print(outer.offload_report().count("a kernel"))
    try:
        outer(rt.full(3, -2.0, device="host"))
    except Negative:
        print("raised")
"""


@pytest.mark.slow
def test_the_cache(python, dpnp, tmp_path):
    cached = "\n    import os; os.utime(__file__, (0, 0))" + CACHED  # the fixture rewrites it
    for hits in (0, 1):
        done = python(cached)
        assert done.stdout.split("\n") == [f"array([6., 6., 6.]) {hits}", "2", "raised", ""]
        assert done.stderr == ""


OTHERS = """
    import os, numba, numpy as np
    if os.environ["WITH"]:
        import numba_rt as rt
    import dpnp

    @numba.extending.register_jitable
    def helper(a):
        return a * 0.1

    def function(a):
        total = 0
        for i in numba.prange(a.size):
            total += helper(a[i]) > 1
        return total, helper(a) + np.sqrt(a), a.max()

    x = np.arange(20, dtype=np.float32)
    if os.environ["WITH"]:
        rt.dpjit(function)(dpnp.asarray(x))
    compiled = numba.njit(parallel=True)(function)
    total, array, top = compiled(x)
    print(total, array.tobytes(), top, compiled.nopython_signatures)
    print(len(compiled.get_metadata(compiled.signatures[0])["parfors"]))
    theirs = dpnp.sqrt(dpnp.asarray(x)) * 0.1
    print(type(theirs), theirs.dtype, theirs.asnumpy().tobytes(), dpnp.sqrt, dpnp.empty.__module__)
"""


@pytest.mark.slow
def test_numba_and_dpnp_do_the_same_with_and_without_us(python, dpnp):
    driver = {"OCL_ICD_FILENAMES": os.environ.get("OCL_ICD_FILENAMES", "")}
    without, with_ = (python(OTHERS, WITH=flag, **driver).stdout for flag in ("", "1"))
    assert without == with_ and "float32" in without


def test_dpnp_is_not_imported(python):
    script = """
        import sys, numba_rt as rt
        print(rt.dpjit(lambda a: a.sum())(rt.ones(3, device="host")), "dpnp" in sys.modules)
    """
    assert python(script).stdout == "3.0 False\n"
