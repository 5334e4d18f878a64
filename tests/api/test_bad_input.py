"""Each mistake gets a short error with its cause, and leaves the queue usable."""

import inspect
import math
import operator
import pickle
import random
import types

import numba
import numpy as np
import pytest

import numba_rt as rt


@rt.kernel
def double(item, x, y):
    y[item.get_id(0)] = 2 * x[item.get_id(0)]


@pytest.fixture
def refused(device):
    """Checks an error, then that the device still works."""

    def check(error, words, function, *args, **kwargs):
        with pytest.raises(error, match=words) as caught:
            function(*args, **kwargs)
        assert len(str(caught.value).splitlines()) <= 12
        y = rt.zeros(3, device=device)
        double[3](rt.ones(3, device=device), y)
        assert y.to_numpy().tolist() == [2, 2, 2]
        return str(caught.value)

    return check


@pytest.fixture
def x(device):
    return rt.ones(4, device=device)


def test_argument_count(refused, x):
    refused(rt.ArgumentError, r"double takes 2 arguments \(x, y\).*got 1", double[4], x)
    refused(rt.ArgumentError, "got 3", double[4], x, x, x)
    refused(rt.ArgumentError, "'z'", double[4], x, x, z=x)
    refused(rt.ArgumentError, "index_space", rt.call_kernel, double)
    refused(rt.ArgumentError, r"double\[n\]", double, x, x)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ([1.0, 2.0], "list.*to_device"),
        (np.array([None, 1]), "dtype object"),
        (np.ones(4, ">f8"), "byte-swapped"),
        (np.ones(4, ">f2"), "byte-swapped"),
        (np.ones(4, np.longdouble), "float128"),
        (np.array(["a"]), "dtype <U1"),
        (np.ones(4, "M8[10s]"), "datetime64"),
        (np.ma.ones(4), "masked"),
        (np.longdouble(1), "float128"),
        ("text", "str"),
        (None, "NoneType"),
        ({}, "dict"),
        (np.zeros(2, [("name", "U3")]), "dtype <U3"),
        (np.zeros(2, [("a", ">i4")]), "byte-swapped"),
        (2**64, "64 bits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_argument(refused, x, value, words):
    refused(rt.ArgumentError, f"double: argument 'x'.*{words}", double[4], value, x)


def test_too_many_slots(refused, device):
    wide = rt.ones((2,) * 7 + (1,) * 57, device=device)[..., ::-1, :][::-1]
    refused(rt.ArgumentError, "more than 247 parameter slots", double[1], wide, wide)


def test_not_a_kernel(refused, x):
    refused(rt.ArgumentError, "not a kernel", rt.call_kernel, double.py_func, rt.Range(4), x, x)
    refused(TypeError, "Python function", rt.kernel, math.sin)
    refused(TypeError, "work-item as its first", rt.kernel, lambda *args: None)


def test_index_space(refused, x):
    refused(rt.LaunchError, "negative extent -1", rt.Range, 4, -1)
    refused(rt.LaunchError, "negative extent -4", lambda: double[-4](x, x))
    refused(rt.LaunchError, "negative extent -4", rt.call_kernel, double, -4, x, x)
    refused(rt.ArgumentError, "integers, not float", rt.Range, 4.0)
    refused(rt.LaunchError, "1 to 3 dimensions, not 4", rt.Range, (1, 2, 3, 4))
    refused(rt.ArgumentError, "Range or an integer, not str", rt.call_kernel, double, "4", x, x)
    refused(rt.LaunchError, r"fewer than 2\*\*56", double[rt.Range(2**40, 2**40)], x, x)
    refused(rt.LaunchError, r"double\[numba_rt.Range\(m, n\)\]", lambda: double[3, 4](x, x))


def test_work_groups(refused, x, device):
    @rt.kernel
    def k(item, local, x):
        local[0] = 1
        x[0] = local[item.get_local_id(0)]

    small, huge = rt.LocalAccessor(4, "f8"), rt.LocalAccessor(2**40, "f8")
    refused(rt.LaunchError, "extent of zero", rt.NdRange, (4, 4), (2, 0))
    refused(
        rt.LaunchError,
        r"local size \(3,\) does not divide the global size \(4,\)",
        rt.NdRange,
        4,
        3,
    )
    refused(rt.LaunchError, "differ in rank", rt.NdRange, (4, 4), 2)
    refused(
        rt.LaunchError,
        f"at most {device.max_work_group_size} work-items",
        k[2**16, 2**16],
        small,
        x,
    )
    refused(
        rt.LaunchError,
        rf"needs {2**43} bytes of local memory.*{device} has {device.local_memory_size}",
        k[1, 1],
        huge,
        x,
    )
    refused(rt.ArgumentError, "'local' is a LocalAccessor.*NdRange", k[4], small, x)
    refused(rt.CompileError, r"get_local_id[\s\S]*needs a launch with an NdRange", k[4], x, x)
    refused(rt.CompileError, r"2-D range is double\[numba_rt.Range\(m, n\)\]", double[4, 2], x, x)
    refused(rt.LaunchError, "positive extents", rt.LocalAccessor, (2, 0), "f4")
    refused(rt.ArgumentError, "integers", rt.LocalAccessor, 2.5, "f4")
    refused(rt.ArgumentError, "dtype object", rt.LocalAccessor, 2, object)


def test_a_captured_device_array(refused, x):
    refused(
        rt.CompileError,
        "capture a USMArray: pass it",
        rt.kernel(lambda item: print(x[0]))[1],
    )


def test_missing_dimension(refused, x):
    @rt.kernel
    def k(item, x):
        x[item.get_id(1)] = 1

    refused(IndexError, r"range is 1-D[\s\S]*x\[item.get_id\(1\)\]", k[4], x)


def test_dependencies(refused, x):
    refused(rt.ArgumentError, "list of events.*USMArray", rt.call_kernel_async, double, 4, x, x)
    refused(rt.ArgumentError, "list of events.*int", rt.call_kernel_async, double, 4, [1], x, x)


def test_write_to_a_read_only_array():
    frozen = np.ones(4)
    frozen.flags.writeable = False
    with pytest.raises(rt.CompileError, match=r"read-only.*'y'[\s\S]*y\[item"):
        double[4](np.ones(4), frozen)
    with pytest.raises(rt.CompileError, match="read-only"):
        double[4](np.ones(4), rt.asarray(frozen))
    result = np.zeros(4)
    double[4](frozen, result)
    assert (result == 2).all()


def test_arrays_on_different_devices(sycl):
    y = rt.zeros(4, device=sycl)
    fix = r"numba_rt.to_device\(x, queue=y.queue\)"
    with pytest.raises(rt.LaunchError, match=f"'x' is a NumPy array but 'y' is on {sycl}.*{fix}"):
        double[4](np.ones(4), y)
    with pytest.raises(rt.LaunchError, match=f"'y' is on {sycl} but 'x' is on host"):
        double[4](rt.ones(4, device="host"), y)
    double[4](rt.to_device(np.ones(4), queue=y.queue), y)
    assert (y.to_numpy() == 2).all()


@pytest.mark.parametrize("selector", ["tpu", "opencl:cpu:99", "", "host:1", 3], ids=repr)
def test_unknown_device(refused, selector):
    refused(rt.DeviceError, "no device matches.*'host'", rt.Device, selector)


def test_allocation(refused, device):
    refused(
        MemoryError, f"cannot allocate {2**50} bytes on {device}", rt.empty, 2**47, device=device
    )
    refused(MemoryError, "overflows", rt.zeros, (2**40, 2**40), device=device)
    refused(MemoryError, "overflows", rt.zeros, 2**70, device=device)
    refused(ValueError, "negative extent", rt.empty, (2, -1), device=device)
    refused(ValueError, "usm_type", rt.empty, 2, usm_type="pinned", device=device)
    refused(rt.ArgumentError, "dtype object", rt.empty, 2, object, device=device)


def plain_python(value):
    return value


@rt.device_func
def allocating_helper(n):
    return np.linspace(0, 1, n)[n // 2]


@rt.device_func
def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def allocates(item, x):
    x[0] = np.sort(x)[1]  # here: allocates


def allocates_in_a_helper(item, x):
    x[0] = allocating_helper(len(x))  # here: allocates


def makes_a_list(item, x):
    x[0] = [1.0, x[1]][item.get_id(0)]  # here: allocates


def makes_a_dict(item, x):
    x[0] = {1: 2.0}[item.get_id(0)]  # here: .


def calls_plain_python(item, x):
    x[0] = plain_python(1)  # here: plain_python.*@numba_rt.device_func


helpers = types.ModuleType("helpers")
helpers.plain = lambda value: value


def calls_plain_python_of_a_module(item, x):
    x[0] = helpers.plain(1)  # here: plain Python function.*@numba_rt.device_func


def sorts_a_number(item, x):
    x[0] = np.sort(x[0])  # here: 'sort'.*in a kernel: of NumPy's functions, use ufuncs


def finds_eigenvalues(item, x):
    x[0] = np.linalg.eigvalsh(np.diag(x))[0]  # here: host (library|function)


def calls_random(item, x):
    x[0] = random.random()  # here: random|host


def misspells_a_method(item, x):
    x[item.get_idx(0)] = 1  # here: get_idx


def uses_an_undefined_name(item, x):
    x[0] = undefined  # noqa: F821  # here: undefined


def indexes_with_a_float(item, x):
    x[1] = x[item.get_id(0) / 2]  # here: getitem


def indexes_too_deeply(item, x):
    x[0, 0] = 1  # here: setitem


def stores_a_complex(item, x):
    x[0] = 1j  # here: setitem


def returns_a_value(item, x):
    return x[0]  # here: cannot return


def recurses(item, x):
    x[0] = factorial(item.get_id(0))  # here: recursion


def private_array_of_a_run_time_size(item, x):
    x[0] = rt.PrivateArray(len(x), np.float32, True)[item.get_id(0)]  # here: must be a constant


def too_much_private_memory(item, x):
    table = rt.PrivateArray((64, 65), np.float64, True)  # here: 33280 bytes.*32768
    x[0] = table[item.get_id(0), 0]


def overflowing_private_memory(item, x):
    x[0] = rt.PrivateArray((2**32, 2**32), np.int8)[item.get_id(0), 0]  # here: huge


def atomic_on_a_narrow_type(item, x):
    rt.AtomicRef(rt.PrivateArray(1, np.int16), 0).fetch_add(1)  # here: AtomicRef.*32- or 64-bit


def atomic_with_a_short_index(item, x):
    rt.AtomicRef(x.reshape(2, 2), 0).fetch_add(1)  # here: one for each axis


def bitwise_atomic_on_floats(item, x):
    rt.AtomicRef(x, 0).fetch_or(1)  # here: fetch_or.*integers


def atomic_with_swapped_enums(item, x):
    rt.AtomicRef(x, 0, rt.MemoryScope.DEVICE).load()  # here: expected a MemoryOrder


def makes_local_memory(item, x):
    x[0] = rt.LocalAccessor(4, np.float32)[0]  # here: LocalAccessor: pass it as an argument


def draws_from_a_float_stream(item, x):
    x[0] = rt.random_float32(1, x[0])  # here: random_float32


def barrier_without_a_group(item, x):
    rt.group_barrier(item)  # here: group_barrier.*get_group


def prints_an_array(item, x):
    print(x)  # here: print takes


def catches(item, x):
    try:
        x[0] = 1  # here: try
    except Exception:
        x[0] = 2


def imports(item, x):
    import os  # here: IMPORT_NAME

    x[0] = os.R_OK


def indexes_a_mixed_tuple(item, x):
    i = item.get_id(0)
    x[0] = (i, 0.5 * i)[i]  # here: Tuple.int64, float.*differ in type


def stores_a_tuple(item, x):
    x[0] = (1, 0.5)  # here: Tuple.int64, float.*one element


def makes_a_plain_object(item, x):
    x[0] = Plain().a  # here: 'Plain' is a plain class.*dataclass


def calls_a_library(item, x):
    x[0] = inspect.isclass(1)  # here: cannot call inspect.isclass: call it before the launch


def formats_by_hand(item, x):
    print("{}".format(x[0]))  # noqa: UP032  # here: f-strings: write one


def opens(item, x):
    with open("a file") as file:  # here: with are not supported
        x[0] = file


class Plain:
    a = 1


def launches(item, x):
    rt.call_kernel(double, 1, x, x)  # here: host


UNSUPPORTED = [
    f
    for f in list(globals().values())
    if inspect.isfunction(f) and "# here:" in inspect.getsource(f)
]


@pytest.mark.parametrize("function", UNSUPPORTED, ids=lambda function: function.__name__)
def test_unsupported_construct(refused, x, function):
    lines, first = inspect.getsourcelines(function)
    offset, line = next((i, line) for i, line in enumerate(lines) if "# here:" in line)
    cause = line.partition("# here: ")[2].strip()
    message = refused(rt.CompileError, f"^.*({cause})", rt.kernel(function)[1], x)
    assert f'"{__file__}", line {first + offset}' in message


def test_a_compile_error_under_njit_is_short_too(x):
    k = rt.kernel(allocates)
    with pytest.raises(numba.TypingError, match="allocates memory") as caught:
        numba.njit(lambda x: rt.call_kernel(k, 1, x))(x)
    assert "candidate" not in str(caught.value)


def test_a_plain_function_in_a_closure(refused, x):
    def helper(value):
        return value

    @rt.kernel
    def k(item, x):
        x[0] = helper(1)

    refused(rt.CompileError, "'helper' is a plain Python.*@numba_rt.device_func", k[1], x)


def test_all_reduce_of_a_bare_array(refused, device):
    for matrix in (rt.ones((2, 3), device=device), np.ones((2, 3))):
        refused(rt.ArgumentError, r"list of arrays: pass \[array\]", rt.all_reduce, matrix)
        assert rt.asarray(matrix).to_numpy().tolist() == [[1] * 3] * 2
        rt.all_reduce(list(matrix))
        assert rt.asarray(matrix).to_numpy().tolist() == [[2] * 3] * 2


def test_an_unnamed_operand_on_another_device(refused, x, device):
    if x.queue.sycl_queue is None:
        pytest.skip("NumPy arrays are at home on the host")
    add = rt.dpjit(lambda x, y: x + y[::-1])
    words = rf"mixes a NumPy array with an array on {device}.*\(<the first>, queue=x.queue\)"
    assert "_operand" not in refused(rt.LaunchError, words, add, x, np.ones(4))
    add = rt.dpjit(lambda x, y: x[::-1] + y)
    refused(rt.LaunchError, r"to_device\(y, queue=<the second>.queue\)", add, x, np.ones(4))
    mended = rt.dpjit(lambda x: x + rt.to_device(np.arange(4.0), queue=x.queue))
    assert mended(x).to_numpy().tolist() == [1, 2, 3, 4]


def test_other_operands_still_compute_with_an_array():
    x, y = rt.full(3, 2.0, device="host"), np.arange(1.0, 4.0)
    for function in (operator.sub, operator.pow, operator.lt, operator.ge):
        for other in (y, np.float64(3)):
            assert function(x, other).tolist() == function(x.to_numpy(), other).tolist()
            assert function(other, x).tolist() == function(other, x.to_numpy()).tolist()
    assert (x @ y, np.sum(x)) == (12, 6)
    assert operator.add([1, 2, 3], x).tolist() == [3, 4, 5]
    with pytest.raises(AttributeError, match="not SYCL memory"):
        _ = x.__sycl_usm_array_interface__


def test_a_method_of_the_other_kind_of_item(refused, x):
    refused(rt.CompileError, "NdRange, so use get_global_id", double[rt.NdRange(4, 2)], x, x)
    square = double[rt.NdRange((2, 2), (1, 1))]
    assert "[a, b]" not in refused(rt.CompileError, "use get_global_id", square, x, x)
    k = rt.kernel(lambda item, x: x.fill(item.get_global_linear_id()))
    refused(rt.CompileError, "With a Range, use get_linear_id", k[1], x)


def test_a_wrong_number_of_extents(refused):
    refused(rt.LaunchError, "1 to 3 dimensions, not 4: merge", rt.Range, 1, 2, 3, 4)
    refused(rt.LaunchError, "1 to 3 dimensions, not 0", rt.Range)
    refused(rt.ArgumentError, "not 4 arguments: group the extents", rt.NdRange, 8, 8, 2, 2)


def test_pickling_an_executable(refused, x):
    refused(TypeError, r"save\(path\).*Executable.load", pickle.dumps, double.bind(4, x, x))
    refused(TypeError, r"save\(path\)", pickle.dumps, rt.compile_batch([(double, 4, x, x)]))
