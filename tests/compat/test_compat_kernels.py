"""Kernels, launches and the simulator, in the forms that numba-dpex's users write."""

import math
import pickle
import warnings

import numpy as np
import pytest
from numba.core.errors import TypingError
from numba.extending import register_jitable

import numba_rt as rt
from numba_rt import kernel_api as kapi
from numba_rt.core import exceptions
from numba_rt.core.types.kernel_api.index_space_ids import ItemType, NdItemType
from numba_rt.core.types.kernel_api.local_accessor import LocalAccessorType
from numba_rt.kernel_api.flag_enum import FlagEnum


def add(item, a, b):
    b[item.get_id(0)] += a[item.get_id(0)]


add_kernel = rt.kernel(add)


def vector(dtype, layout="C"):
    return rt.DpnpNdArray(ndim=1, dtype=dtype, layout=layout, device="host")


def works(kernel):
    b = np.ones(3)
    rt.call_kernel(kernel, rt.Range(3), np.arange(3.0), b)
    return b.tolist() == [1, 2, 3]


# Decorators

OPTIONS = {
    **dict.fromkeys("debug boundscheck fastmath forceinline nogil parallel".split(), True),
    **dict.fromkeys("forceobj looplift no_rewrites no_compile no_cfunc_wrapper".split(), True),
    **dict.fromkeys("no_cpython_wrapper experimental release_gil".split(), True),
    "nopython": False,
    "inline_threshold": 3,
    "error_model": "python",
    "inline": "always",
    "target_backend": "spirv",
}


def test_decorator_forms():
    signature = (ItemType(1), vector(rt.f8), vector(rt.f8))
    assert works(rt.kernel()(add)) and works(rt.kernel(function_or_signature=add))
    for given in (signature, rt.void(*signature), [signature]):
        assert works(rt.kernel(given)(add))


def test_options():
    helper = rt.device_func(**OPTIONS)(add)
    k = rt.kernel(**OPTIONS)(lambda item, a, b: helper(item, a, b))
    assert works(k) and k.targetoptions == OPTIONS
    for decorator in (rt.kernel, rt.device_func):
        with pytest.warns(UserWarning, match="ignores _compilation_mode"):
            decorator(_compilation_mode=1)(add)
        with pytest.raises(TypeError, match="no option 'fastmaths'"):
            decorator(fastmaths=True)


def test_boundscheck_of_a_device_func():
    helper = rt.device_func(boundscheck=True)(add)
    with pytest.raises(IndexError):
        rt.kernel(lambda item, a, b: helper(item, a, b))[2](np.ones(2)[:1], np.ones(2))


def test_signatures_compile_at_once_and_close_the_kernel(dpnp):
    signatures = [(ItemType(1), vector(t, "A"), vector(t, "A")) for t in (rt.i8, rt.f4)]
    k = rt.kernel(signatures)(add)
    assert [result.signature.args[1].dtype for result in k.overloads.values()] == [rt.i8, rt.f4]
    assert list(k.inspect_llvm(device="host")) == k.signatures == list(k.overloads)
    a = dpnp.ones(4, dtype="f4", usm_type="shared")
    rt.call_kernel(k, rt.Range(4), a.get_array(), a)
    assert a.tolist() == [2] * 4 and len(k.overloads) == 2
    with pytest.raises(TypingError, match="no signature takes"):
        rt.call_kernel(k, rt.Range(4), a.astype("i4"), a)


def test_signatures_with_local_memory_and_device_funcs(launch):
    @rt.device_func([rt.f4(vector(rt.f4), rt.i8), (LocalAccessorType(1, rt.i4), rt.i8)])
    def element(a, i):
        return a[i]

    @rt.kernel((NdItemType(1), LocalAccessorType(1, rt.i4), vector(rt.f4)))
    def k(item, local, a):
        kapi.AtomicRef(local, 0, address_space=kapi.AddressSpace.LOCAL).store(2)
        a[0] = element(a, 1) * element(local, 0)

    assert len(element.overloads) == 2 and k.inspect_llvm(k.signatures[0], device="host")
    space, local = rt.NdRange((1,), (1,)), kapi.LocalAccessor(1, np.int32)
    assert launch(k, space, local, np.float32([0, 1.5]))[0] == 3


def test_a_kernel_has_no_result():
    with pytest.raises(exceptions.KernelHasReturnValueError):
        rt.kernel(rt.i8(ItemType(1), vector(rt.i8)))(lambda item, a: a[0])
    with pytest.raises(exceptions.KernelHasReturnValueError):
        rt.kernel((ItemType(1), vector(rt.i8)))(lambda item, a: a[0])
    with pytest.raises(TypingError, match="KernelHasReturnValueError") as caught:
        rt.call_kernel(rt.kernel(lambda item, a: a[0]), rt.Range(1), np.ones(1))
    assert caught.type is exceptions.KernelHasReturnValueError


def test_dispatcher_attributes(capsys):
    k = rt.kernel(debug=True)(add)
    assert (k.py_func, k.signatures, k.overloads) == (add, [], {})
    for kernel in (k, copy := pickle.loads(pickle.dumps(k))):  # the copy's is from the disk cache
        assert works(kernel)
        ((signature, result),) = kernel.overloads.items()
        assert kernel.signatures == [signature] and result.signature.args == signature
    assert copy.targetoptions == {"debug": True}
    assert "fadd" in k.inspect_llvm()[signature]
    k.inspect_types()
    assert "Item(1)" in capsys.readouterr().out


def test_a_kernel_is_pickled_across_processes(python):
    k = rt.kernel((ItemType(1), vector(rt.f8)))(lambda item, a: a.fill(5))
    python(f"""
        import pickle, numpy as np
        pickle.loads({pickle.dumps(k)})[1](a := np.zeros(1))
        assert a[0] == 5
    """)


@pytest.mark.parametrize("option", ["forceobj", "pipeline_class", "nopython"])
def test_options_that_dpjit_ignores(option):
    with pytest.warns(RuntimeWarning, match=option):
        assert rt.dpjit(**{option: False})(lambda: 1)() == 1


# Kernels with no item


def test_a_kernel_with_no_item(launch):
    @rt.kernel
    def k(a, b):
        kapi.AtomicRef(b, 0).fetch_add(a[0])

    with pytest.warns(DeprecationWarning, match="k has no parameter for the work-item") as seen:
        assert launch(k, rt.Range(5), np.full(1, 2), np.zeros(1, int))[0] == 10
    assert seen[0].filename == __file__


def test_a_kernel_with_no_item_can_be_bound(device):
    @rt.kernel
    def k(total, term):
        kapi.AtomicRef(total, 0).fetch_add(term)

    total = rt.zeros(1, int, device=device)
    with pytest.warns(DeprecationWarning):
        bound = k.bind(rt.Range(5), total, 2)
    bound.run()
    bound.run(term=10)
    assert total.to_numpy()[0] == 60


def test_other_launches_of_a_kernel_with_no_item(dpnp):
    def body(a):
        a[0] += 1

    a, k = dpnp.zeros(1), rt.kernel(body)
    with pytest.warns(DeprecationWarning):
        rt.dpjit(lambda a: rt.call_kernel(k, rt.Range(1), a))(a)
        rt.call_kernel(rt.kernel((vector(rt.f8),))(body), rt.NdRange((1,), (1,)), a)
        rt.call_kernel(rt.kernel(lambda: None), rt.Range(1))
    assert a[0] == 2


@pytest.mark.parametrize(
    "body",
    [
        lambda item, a: a.fill(item.get_id(0)),
        lambda item, a: a.fill(item.get_local_id(0)),
        lambda unused, a: a.fill(1),
    ],
)
def test_one_argument_too_many_is_not_taken_for_a_missing_item(body):
    a = np.zeros(1)
    with warnings.catch_warnings(action="error"), pytest.raises(TypingError, match="but got 2"):
        rt.call_kernel(rt.kernel(body), rt.Range(1), a, a)
    assert a[0] == 0


# Launching


def test_asynchronous_launches(dpnp):
    import dpctl

    queue = dpctl.SyclQueue(property="enable_profiling")
    a, b = dpnp.ones(8, sycl_queue=queue), dpnp.zeros(8, usm_type="host", sycl_queue=queue)
    events = rt.call_kernel_async(add_kernel, rt.Range(8), (), a, b)
    host_event, device_event = rt.call_kernel_async(add_kernel, rt.Range(8), events, a, b)
    assert all(isinstance(event, dpctl.SyclEvent) for event in (*events, host_event))
    dpctl.SyclEvent.wait_for([device_event, host_event])
    assert device_event.profiling_info_end > device_event.profiling_info_start > 0
    assert rt.call_kernel(add_kernel, rt.Range(0), a, b) is None
    assert b.tolist() == [2] * 8


def test_launches_ranges_and_events_inside_dpjit(dpnp):
    import dpctl

    enclosed = rt.kernel(add)

    @rt.kernel
    def in_groups(item, a, b):
        b[item.get_global_id(0)] += 10 * item.get_local_range(0)

    @rt.dpjit
    def run(passed, space, event, a, b):
        rt.call_kernel(add_kernel, rt.Range(a.size), a, b)
        rt.call_kernel(enclosed, space, a, b)
        groups = rt.NdRange(space, rt.Range(2))
        host, device = rt.call_kernel_async(passed, groups, (event, dpctl.SyclEvent()), a, b)
        host.wait()
        return device, space, groups, a.sycl_queue, (passed, enclosed)

    a, b = dpnp.ones(4), dpnp.zeros(4)
    event, space, groups, queue, kernels = run(in_groups, rt.Range(4), dpctl.SyclEvent(), a, b)
    assert kernels == (in_groups, enclosed)
    assert b.tolist() == [22] * 4 and isinstance(event, dpctl.SyclEvent) and queue == a.sycl_queue
    assert (type(space), space, groups) == (rt.Range, (4,), rt.NdRange((4,), (2,)))
    with pytest.raises(exceptions.UnsupportedGroupWorkItemSizeError):
        run(in_groups, rt.Range(3), event, a, b)


def test_views_and_scalars_as_arguments(dpnp):
    @rt.kernel
    def k(item, a, out, s0, s1, s2, s3, s4, s5, s6, s7, s8):
        i, j = item.get_id(0), item.get_id(1)
        out[i, j] = a[i, j] + s0 + s1 + s2 + s3 + s4 + s5 + s6 + s7 + s8

    scalars = [np.dtype(code).type(1) for code in "? i4 u4 i8 u8 f4 f8 c8 c16".split()]
    a = (1j * dpnp.arange(24).reshape(4, 6)).T[::-2]
    out = dpnp.tensor.empty((3, 4), dtype="c16")
    rt.call_kernel(k, rt.Range(3, 4), a, out, *scalars)
    assert (dpnp.asnumpy(out) == dpnp.asnumpy(a) + 9).all()


def test_refused_launches_are_typing_errors_too(dpnp):
    a = dpnp.ones(2)
    for arguments in ((a,), (a, [1.0]), (a, np.ones(2, "U1")), (a, kapi.LocalAccessor(2, a.dtype))):
        with pytest.raises(exceptions.UnsupportedKernelArgumentError) as caught:
            rt.call_kernel(add_kernel, rt.Range(2), *arguments)
        assert isinstance(caught.value, TypingError)
    with pytest.raises(exceptions.ExecutionQueueInferenceError):
        rt.call_kernel(add_kernel, rt.Range(2), a, np.ones(2))


# Index spaces


def test_range():
    space = rt.Range(4, 0)
    assert isinstance(space, tuple) and space == (4, 0)
    assert (space.ndim, space.dim0, space.dim1, space.dim2) == (2, 4, 0, -1)
    assert (rt.Range(dim0=2, dim1=3, dim2=4).size(), rt.Range(2, 3).get(1)) == (24, 3)
    for extents in (("4",), (4, 2.0), (4, None, 2)):
        with pytest.raises(TypeError):
            rt.Range(*extents)


def test_nd_range():
    space = rt.NdRange(global_size=np.array([4, 6]), local_size=iter((2, 3)))
    assert space == rt.NdRange(rt.Range(4, 6), [2, 3]) != rt.NdRange((4, 6), (2, 2))
    assert space.global_range == space.get_global_range() == (4, 6)
    assert space.local_range == space.get_local_range() == (2, 3)
    assert str(space) == repr(space) == "((4, 6), (2, 3))"
    with pytest.raises(TypeError):
        rt.NdRange(None, (1,))
    with pytest.raises(exceptions.UnmatchedNumberOfRangeDimsError):
        rt.NdRange((4, 4), (2,))
    with pytest.raises(exceptions.UnsupportedGroupWorkItemSizeError):
        rt.NdRange((4,), (3,))


@rt.device_func
def describe(item, group, row):
    ids = (item.get_global_id(0), item.get_local_id(1), item.get_local_linear_id())
    ranges = (item.get_global_range(1), item.get_local_range(0), item.get_global_linear_range())
    of_group = (group.get_group_id(1), group.get_group_range(1), group.get_local_range(1))
    linear = (group.get_group_linear_id(), group.get_group_linear_range())
    sizes = (item.get_local_linear_range(), group.get_local_linear_range())
    for i, value in enumerate((*ids, *ranges, *of_group, *linear, *sizes)):
        row[i] = value
    row[-1] = 10 * item.dimensions + group.dimensions


def test_items(anywhere):
    @rt.kernel
    def plain(item, out):
        i, j = item.get_id(0), item.get_id(1)
        out[i, j] = item.get_linear_id() + 10 * item.get_range(1) + 100 * item.get_linear_range()
        out[i, j] *= item.dimensions

    @rt.kernel
    def grouped(item, out):
        describe(item, item.get_group(), out[item.get_global_linear_id()])

    assert anywhere(plain, rt.Range(2, 3), np.zeros((2, 3), int))[1, 1] == 2 * 634
    rows = anywhere(grouped, rt.NdRange((4, 9), (2, 3)), np.zeros((36, 14), int))
    assert rows[3 * 9 + 5].tolist() == [3, 2, 5, 9, 2, 36, 1, 3, 3, 4, 6, 6, 6, 22]


def test_items_made_by_hand():
    whole, local = kapi.Item(extent=rt.Range(8), index=[5]), kapi.Item(rt.Range(4), [1])
    group = kapi.Group(global_range=rt.Range(8), local_range=(4,), group_range=(2,), index=[1])
    item = kapi.NdItem(global_item=whole, local_item=local, group=group)
    assert (item.get_global_id(idx=0), item.get_local_id(0), group.get_group_id(dim=0)) == (5, 1, 1)
    assert not hasattr(item, "get_id")
    for value in (False, True):
        group.leader = value
        assert item.get_group().leader is value


# The simulator


def test_the_simulator_takes_anything_indexable(dpnp):
    def body(item, order, a, olds):
        order.append(item.get_global_id(0))
        olds[item.get_global_id(0)] = kapi.AtomicRef(a, 0).fetch_add(a[1])
        kapi.atomic_fence(kapi.MemoryOrder.SEQ_CST, kapi.MemoryScope.DEVICE)

    order, a, olds = [], dpnp.array([0, 3]), dpnp.zeros(4)
    kapi.call_kernel(body, rt.NdRange((4,), (2,)), order, a, olds)
    assert (order, a.tolist(), olds.tolist()) == ([0, 1, 2, 3], [12, 3], [0, 3, 6, 9])
    ref = kapi.AtomicRef(a, 0, address_space=kapi.AddressSpace.GLOBAL)
    assert not ref.compare_exchange(olds, 5) and olds[0] == 12
    assert ref.ref is a
    assert (ref.memory_order, ref.memory_scope, ref.address_space) == (0, 3, 1)


def test_the_simulators_errors():
    a = np.ones(2)
    for call in ((None, rt.Range(2), a, a), (add, range(2), a, a), (add, rt.Range(2), a)):
        with pytest.raises(ValueError):
            kapi.call_kernel(*call)
    with pytest.raises(TypeError):
        kapi.call_kernel(add, rt.Range(2), kapi.LocalAccessor(2, a.dtype), a)


# Memory and synchronisation


class Flags(FlagEnum):
    FIRST = 1
    SECOND = 2


def test_flags_are_constants(launch):
    chosen, either = Flags.SECOND, rt.device_func(lambda a, b: a | b)

    @rt.kernel
    def k(item, out):
        private = kapi.PrivateArray((Flags.SECOND, chosen), out.dtype, fill_zeros=True)
        out[0], out[Flags.FIRST] = Flags.SECOND, either(Flags.FIRST, chosen)
        out[2] = private.size + private[1, 1] + (True, 0.5)[Flags.FIRST]
        out[3] = (chosen == Flags.SECOND) + (Flags.FIRST < Flags.SECOND) + -Flags.FIRST
        out[4] = kapi.MemoryScope.DEVICE

    assert launch(k, 1, np.zeros(5)).tolist() == [2, 3, 4.5, 1, 3]


def test_atomics_with_every_argument(launch):
    @rt.kernel
    def k(item, local, expected, a):
        local[0] = 3
        kapi.group_barrier(group=item.get_group(), fence_scope=kapi.MemoryScope.DEVICE)
        near = kapi.AtomicRef(local, index=0, address_space=kapi.AddressSpace.LOCAL)
        far = kapi.AtomicRef(
            ref=a,
            index=(0, 1),
            memory_order=kapi.MemoryOrder.ACQ_REL,
            memory_scope=kapi.MemoryScope.SYSTEM,
            address_space=kapi.AddressSpace.GLOBAL,
        )
        far.store(val=near.fetch_add(val=1) + near.load())
        kapi.atomic_fence(
            memory_order=kapi.MemoryOrder.RELEASE, memory_scope=kapi.MemoryScope.DEVICE
        )
        a[0, 0] = far.compare_exchange(expected_ref=expected, desired=1, expected_idx=1)
        a[0, 2] = far.compare_exchange(expected=expected, desired=9, expected_idx=1)

    local, expected = kapi.LocalAccessor(1, np.int32), np.int32([0, 0])
    result = launch(k, rt.NdRange((1,), (1,)), local, expected, np.full((1, 3), -1, np.int32))
    assert (result.tolist(), expected.tolist()) == ([[0, 9, 1]], [0, 7])


@pytest.mark.parametrize(
    ("space", "memory"), [("LOCAL", "global"), ("PRIVATE", "global"), ("GLOBAL", "local")]
)
def test_a_wrong_address_space(space, memory):
    named = kapi.AddressSpace[space]

    @rt.kernel
    def k(item, a):
        kapi.AtomicRef(a, 0, address_space=named).fetch_add(1)

    a = np.zeros(1) if memory == "global" else kapi.LocalAccessor(1, np.float64)
    with pytest.raises(TypingError, match=rf"is {space}, .* in {memory} m[\s\S]*=named\)"):
        rt.call_kernel(k, rt.NdRange((1,), (1,)), a)


def test_atomics_on_a_private_array():
    k = rt.kernel(lambda item: kapi.AtomicRef(kapi.PrivateArray(1, np.int32), 0).store(1))
    with pytest.raises(TypingError, match="this array is private"):
        k[1]()


def test_bitwise_atomics_need_integers():
    with pytest.raises(TypingError, match="integers"):
        rt.kernel(lambda item, a: print(kapi.AtomicRef(a, 0).fetch_or(1)))[1](np.zeros(1))


def test_local_accessor(dpnp):
    for shape in ([2, 3], (2, 3), np.array([2, 3]), dpnp.array([2, 3])):
        assert kapi.LocalAccessor(shape=shape, dtype=dpnp.uint8).shape == (2, 3)
    for shape, dtype in ((0, "f4"), ((2, -1), "f4"), ((), "f4"), (1.5, "f4"), (1, str)):
        with pytest.raises(TypeError):
            kapi.LocalAccessor(shape, dtype)
    with pytest.raises(NotImplementedError):
        kapi.LocalAccessor(1, np.int8)[0]
    with pytest.raises(NotImplementedError):
        kapi.LocalAccessor(1, np.int8)[0] = 1
    with pytest.raises(TypingError, match="cannot make"):
        rt.kernel(lambda item: print(kapi.LocalAccessor(1, np.int8)))[1]()


def test_private_array_dtypes(launch, dpnp):
    @rt.kernel
    def k(item, out):
        out[0] = kapi.PrivateArray(2, np.int8).itemsize
        out[1] = kapi.PrivateArray(shape=(2, 2), dtype=dpnp.float32).itemsize
        out[2] = kapi.PrivateArray(2, rt.int64).itemsize
        out[3] = kapi.PrivateArray(2, out.dtype, fill_zeros=True).itemsize

    assert launch(k, 1, np.zeros(4, "i2")).tolist() == [1, 4, 8, 2]


# The language


def test_dpnps_functions_on_scalars(launch, dpnp):
    from dpnp import sqrt
    from dpnp.scipy.special import erf

    helper = register_jitable(lambda x: dpnp.maximum(dpnp.abs(x), 2))

    @rt.kernel
    def k(item, a):
        a[0], a[1], a[2], a[3] = dpnp.sin(a[0]), sqrt(a[1]), helper(a[2]), erf(a[3])
        a[4] = dpnp.scipy.special.erf(a[4]) + dpnp.pi + dpnp.erf(a[1])

    expected = [math.sin(1), 3, 4, math.erf(1), math.erf(2) + math.pi + math.erf(3)]
    assert launch(k, 1, np.array([1.0, 9, -4, 1, 2])) == pytest.approx(expected)


def test_the_listed_math_functions(launch):
    unary = (
        "acos asin asinh atan atanh ceil cos cosh erf erfc exp expm1 fabs floor gamma isinf isnan "
        "lgamma log log10 log1p sin sinh sqrt tan tanh trunc"
    )
    values = [f"math.{name}(x)" for name in unary.split()]
    values += [f"math.{name}(x, -3.0)" for name in ("atan2", "copysign", "fmod", "pow")]
    values += ["math.acosh(1 + x)", "math.pi", "math.e", "math.inf", "np.int32(5 * x)"]
    values += ["min(x, 1)", "max(x, 1)", "abs(-x)", "round(x)", "int(x)"]
    body = "".join(f"\n    out[{i}] = {value}" for i, value in enumerate(values))
    scope = {"math": math, "np": np, "__name__": __name__}
    exec(f"def k(item, x, out):{body}", scope)
    scope["k"](None, 0.75, expected := np.zeros(len(values)))
    assert launch(rt.kernel(scope["k"]), 1, 0.75, np.zeros(len(values))) == pytest.approx(expected)
