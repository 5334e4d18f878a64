"""numba-dpex's names, import paths, types and exceptions."""

import importlib
import pickle

import numba
import numpy as np
import pytest
from numba.extending import intrinsic, overload

import numba_rt as rt
from numba_rt import config, kernel_api
from numba_rt.core import exceptions
from numba_rt.core.targets.dpjit_target import DPEX_TARGET_NAME
from numba_rt.kernel_api.flag_enum import FlagEnum
from numba_rt.kernel_api_impl.spirv.target import SPIRV_TARGET_NAME

SCALARS = "none void boolean bool_ b1 int32 int64 uint32 uint64 i4 i8 u4 u8 float32 float64 f4 f8"
TYPES = (
    "USMNdArray usm_ndarray DpnpNdArray DpctlSyclQueue DpctlSyclEvent RangeType NdRangeType "
    "IntEnumLiteral KernelDispatcherType"
)
PATHS = {
    "core.types": "USMNdArray",
    "core.types.kernel_api.index_space_ids": "ItemType NdItemType GroupType",
    "core.types.kernel_api.local_accessor": "LocalAccessorType",
    "kernel_api.flag_enum": "FlagEnum",
    "core.exceptions": "InternalError",
    "core.runtime.context": "DpexRTContext",
    "core.targets.dpjit_target": "DPEX_TARGET_NAME",
    "kernel_api_impl.spirv.target": "SPIRV_TARGET_NAME",
}


def test_top_level_names():
    functions = "kernel device_func dpjit call_kernel call_kernel_async Range NdRange"
    assert all(callable(getattr(rt, name)) for name in functions.split())
    assert rt.prange is numba.prange
    assert (rt.kernel_api, rt.config, rt.types) == (kernel_api, config, rt.core.types)
    assert rt.__version__[0].isdigit()


def test_type_names():
    for name in [*SCALARS.split(), "double"]:
        assert getattr(rt, name) is getattr(rt.types, name) is getattr(numba.types, name)
    assert rt.float_ is rt.types.float_ is numba.float32
    for name in TYPES.split():
        assert issubclass(getattr(rt, name), numba.types.Type)
        assert getattr(rt, name) is getattr(rt.types, name)
    assert rt.usm_ndarray is rt.USMNdArray
    old = {*SCALARS.split(), *TYPES.split(), "core", "config"}
    assert not old & {*rt.__all__, *dir(rt.types)} - {"RangeType", "NdRangeType"}


def test_kernel_api_names():
    names = (
        "Item NdItem Group Range NdRange AtomicRef LocalAccessor PrivateArray group_barrier "
        "atomic_fence MemoryOrder MemoryScope AddressSpace"
    )
    assert all(getattr(kernel_api, name) is getattr(rt, name) for name in names.split())
    assert kernel_api.call_kernel is not rt.call_kernel


@pytest.mark.parametrize("how", ["", "import numba_rt.{path}; ", "from numba_rt.{path} import *; "])
def test_deep_paths_in_a_new_process(python, how):
    lines = [
        how.format(path=path) + f"numba_rt.{path}.{name}"
        for path, names in PATHS.items()
        for name in names.split()
    ]
    python("\n".join(["import numba_rt", *lines]))


def test_deep_paths_hold_our_own_classes():
    from numba_rt.core.types.kernel_api.index_space_ids import GroupType, ItemType, NdItemType
    from numba_rt.core.types.kernel_api.local_accessor import LocalAccessorType

    assert (ItemType, NdItemType, GroupType(2).ndim) == (rt.types.ItemType, rt.types.NdItemType, 2)
    assert LocalAccessorType(2, rt.int32) == numba.typeof(rt.LocalAccessor((2, 3), np.int32))
    assert (DPEX_TARGET_NAME, SPIRV_TARGET_NAME) == ("dpex", "spirv")


@pytest.mark.parametrize("name", ["experimental", "func", "get_global_id", "core.nothing"])
def test_absent_names(name):
    with pytest.raises(AttributeError, match=name.split(".")[-1]):
        eval(f"rt.{name}")
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module(f"numba_rt.{name}")


def test_nothing_old_is_loaded_until_it_is_asked_for(python):
    python("""
        import sys, numpy as np, numba, numba_rt as rt

        def answer(): ...

        numba.extending.overload(answer, target="spirv")(lambda: lambda: 42)

        @rt.kernel
        def k(item, x):
            x[0] = answer()

        k[1](x := np.zeros(1))
        assert x[0] == 42
        assert not [name for name in sys.modules if name.startswith("numba_rt.compat")]
        rt.float32, rt.DpnpNdArray, rt.core.exceptions
        assert "dpctl" not in sys.modules
    """)


def test_the_late_names_import_without_dpctl(python):
    python("""
        import sys; sys.modules["dpctl"] = None
        from numba_rt import USMNdArray
        from numba_rt.core.runtime.context import DpexRTContext
        assert USMNdArray(1).device == "host"
    """)


# Types


def test_array_type_defaults(sycl):
    plain = rt.USMNdArray(2)
    assert (plain.ndim, plain.layout, plain.dtype, plain.usm_type) == (2, "C", rt.f8, "device")
    assert (plain.mutable, plain.aligned, plain.addrspace) == (True, True, 1)
    assert plain.device == plain.queue.sycl_device == rt.Device().name
    assert issubclass(rt.DpnpNdArray, rt.USMNdArray) and plain != rt.DpnpNdArray(2)
    assert not isinstance(plain, rt.DpnpNdArray)


def test_array_type_arguments(sycl):
    import dpctl

    queue = rt.DpctlSyclQueue(dpctl.SyclQueue(sycl.name))
    full = rt.DpnpNdArray(1, "A", rt.i4, "host", None, queue, True, "mine", False, 3)
    assert (full.layout, full.dtype, full.usm_type, full.queue) == ("A", rt.i4, "host", queue)
    assert (full.mutable, str(full), full.aligned, full.addrspace) == (False, "mine", False, 3)
    assert rt.USMNdArray(1, device="cpu").device == full.device == sycl.name
    assert pickle.loads(pickle.dumps(full)) == full
    with pytest.raises(TypeError, match="exclude each other"):
        rt.USMNdArray(1, device="cpu", queue=queue)
    with pytest.raises(TypeError, match="must be a DpctlSyclQueue"):
        rt.USMNdArray(1, queue=dpctl.SyclQueue(sycl.name))
    with pytest.raises(TypeError, match="must be a filter string"):
        rt.USMNdArray(1, device=0)
    with pytest.raises(ValueError, match="usm_type"):
        rt.USMNdArray(1, usm_type="managed")
    with pytest.raises(TypeError, match="SyclQueue, not str"):
        rt.DpctlSyclQueue("cpu")


def test_typeof_passes_for_the_old_types(dpnp):
    import dpctl

    a, k = dpnp.ones(2), rt.kernel(lambda item: None)
    assert isinstance(numba.typeof(a), rt.DpnpNdArray)
    assert isinstance(numba.typeof(a.get_array()), rt.USMNdArray)
    assert not isinstance(numba.typeof(np.ones(2)), rt.USMNdArray)
    assert isinstance(numba.typeof(a.sycl_queue), rt.DpctlSyclQueue)
    assert not isinstance(numba.typeof(dpctl.SyclEvent()), rt.DpctlSyclQueue)
    assert numba.typeof(dpctl.SyclEvent()) == rt.DpctlSyclEvent()
    assert numba.typeof(k) == rt.KernelDispatcherType(k)
    assert numba.typeof(rt.Range(1, 2)) == rt.RangeType(2)
    assert numba.typeof(rt.NdRange((2,), (1,))) == rt.NdRangeType(1)


def test_the_old_types_in_a_dpjit_signature(dpnp):
    a = dpnp.arange(4.0)
    array, queue = rt.DpnpNdArray(1, "C", rt.f8), rt.DpctlSyclQueue(a.sycl_queue)

    @rt.dpjit(array(array, queue))
    def doubled(a, queue):
        result = dpnp.empty(a.size, sycl_queue=queue)
        for i in rt.prange(a.size):
            result[i] = 2 * a[i]
        return result + a[:]

    result = doubled(a, a.sycl_queue)
    assert isinstance(result, dpnp.ndarray) and result.tolist() == [0, 3, 6, 9]
    with pytest.raises(TypeError, match="No matching definition"):
        doubled(a.astype("f4"), a.sycl_queue)


def test_int_enum_literal():
    assert rt.IntEnumLiteral(rt.MemoryScope).literal_value is rt.MemoryScope
    with pytest.raises(exceptions.IllegalIntEnumLiteralValueError):
        rt.IntEnumLiteral(int)


def test_enumerations():
    members = {
        rt.MemoryOrder: "RELAXED ACQUIRE CONSUME_UNSUPPORTED RELEASE ACQ_REL SEQ_CST",
        rt.MemoryScope: "WORK_ITEM SUB_GROUP WORK_GROUP DEVICE SYSTEM",
        rt.AddressSpace: "PRIVATE GLOBAL CONSTANT LOCAL GENERIC",
    }
    for enumeration, names in members.items():
        assert issubclass(enumeration, FlagEnum)
        assert [(member, member.name) for member in enumeration] == list(enumerate(names.split()))


# Targets


def where():
    """Says which overload was chosen."""


overload(where)(lambda: lambda: 1)
overload(where, target=DPEX_TARGET_NAME)(lambda: lambda: 2)
overload(where, target=SPIRV_TARGET_NAME)(lambda: lambda: 3)


def seven_on(target):
    @intrinsic(target=target)
    def seven(typing_context):
        return numba.int64(), lambda context, *_: context.get_constant(numba.int64, 7)

    return seven


def test_each_target_has_its_overloads_and_intrinsics(launch):
    on_host, on_device = seven_on("dpex"), seven_on("spirv")

    @rt.kernel
    def k(item, x):
        x[0] = 10 * where() + on_device()

    assert numba.njit(lambda: where())() == 1
    assert rt.dpjit(lambda: 10 * where() + on_host())() == 27
    assert launch(k, 1, np.zeros(1))[0] == 37
    with pytest.raises(rt.CompileError):
        launch(rt.kernel(lambda item, x: print(on_host())), 1, np.zeros(1))
    with pytest.raises(numba.core.errors.NumbaError):
        rt.dpjit(lambda: on_device())()


def test_overloads_recognise_arrays_by_the_old_types(launch, device):
    def first(a): ...

    @overload(first)
    def _(a):
        return (lambda a: a[0]) if isinstance(a, rt.DpnpNdArray) else (lambda a: -1)

    assert launch(rt.kernel(lambda item, a: a.fill(first(a))), 1, np.array([5, 0]))[1] == 5
    assert rt.dpjit(lambda a: first(a))(rt.ones(1, device=device)) == 1
    assert rt.dpjit(lambda a: first(a))(np.ones(1)) == -1


def test_methods_and_attributes_for_one_target(python):
    python("""
        import operator, numba, numpy as np, numba_rt as rt
        from numba.extending import overload, overload_attribute, overload_method

        item = rt.core.types.kernel_api.index_space_ids.ItemType
        overload_method(item, "twice", target="spirv")(lambda i: lambda i: 2 * i.get_id(0))
        overload_attribute(rt.DpctlSyclEvent, "five", target="dpex")(lambda e: lambda e: 5)
        overload_method(rt.RangeType, "half", target="dpex")(lambda r: lambda r: r[0] // 2)
        is_range = lambda r: isinstance(r, rt.RangeType) or None
        overload(operator.neg, target="dpex")(lambda r: is_range(r) and (lambda r: -r[0]))
        both = rt.dpjit(lambda: (rt.Range(8).half(), -rt.Range(3)))
        assert numba.njit(lambda: both())() == (4, -3)

        @rt.kernel
        def k(item, x):
            x[item.get_id(0)] = item.twice()

        done, _ = rt.call_kernel_async(k, 3, (), x := np.zeros(3))
        done.wait()
        assert x.tolist() == [0, 2, 4] and rt.dpjit(lambda e: e.five)(done) == 5
        try:
            numba.njit(lambda e: e.five)(done)
        except numba.TypingError:
            pass
        else:
            raise SystemExit("njit has an attribute of dpjit's")
    """)


# Exceptions and settings


def test_every_exception_class_is_one_of_ours():
    names = """
        KernelHasReturnValue InvalidKernelSpecialization MissingSpecialization
        ExecutionQueueInference UnsupportedKernelArgument UnmatchedNumberOfRangeDims
        UnsupportedGroupWorkItemSize IllegalIntEnumLiteralValue UnsupportedParfor
        InvalidKernelLaunchArgs UnknownGlobalRange IllegalRangeValue UnsupportedNumberOfRangeDims
        UnsupportedWorkItemSize UnsupportedBackend UncompiledKernel Unreachable SUAIProtocol
        UnsupportedCompilationMode Internal
    """
    for name in names.split():
        class_ = getattr(exceptions, f"{name}Error")
        assert issubclass(class_, rt.Error)
        assert str(pickle.loads(pickle.dumps(class_("why")))) == "why"
