"""A launch uses the globals, closure variables and helpers that are bound when it is made."""

import pickle
import sys
import textwrap
import threading
import types

import numba
import numpy as np
import pytest
from numba.core import event
from numba.extending import intrinsic, overload, register_jitable

import numba_rt as rt


class Notebook:
    """Globals, which cells bind anew."""

    def __init__(self, *cells):
        self.names = {"rt": rt, "np": np, "numba": numba, "types": types, "__name__": "__main__"}
        self.names |= {f.__name__: f for f in (intrinsic, overload, register_jitable)}
        for cell in cells:
            self.run(cell)

    def run(self, cell):
        exec(textwrap.dedent(cell), self.names)

    def __getitem__(self, name):
        return self.names[name]


@pytest.fixture(autouse=True)
def no_disk_cache(monkeypatch):
    monkeypatch.setenv("NUMBA_RT_CACHE_SIZE", "0")


def written(kernel, dtype="f8", device="host"):
    kernel[1](x := rt.zeros(1, dtype, device=device))
    return x.to_numpy()[0]


def kernel_of(expression):
    return f"@rt.kernel\ndef k(item, x):\n    x[0] = {expression}"


def compilations():
    return event.install_recorder("numba:compile")


OVERLOADED = """
def h(): ...

@overload(h)
def _():
    value = V
    return lambda: value
"""
INTRINSIC = """
@intrinsic
def h(typing_context):
    value = V
    return numba.int64(), lambda context, *_: context.get_constant(numba.int64, value)
"""
SUBROUTINE = """
def body():
    return V

@intrinsic
def h(typing_context):
    return numba.int64(), lambda c, builder, sig, args: c.compile_internal(builder, body, sig, args)
"""
CLOSURE = """
def make(value):
    def change(new):
        nonlocal value
        value = new
    return rt.device_func(lambda: value), change

h, change = make(1)
"""
MODULE = "m = types.ModuleType('m'); m.V = 1"
# The first cell, an expression that comes to 1, and a cell that makes it come to {}.
CHANGES = {
    "global": ("V = 1", "V", "V = {}"),
    "tuple": ("T = (0, 1)", "T[1]", "T = (0, {})"),
    "array": ("A = np.ones(3)", "A[2]", "A = np.full(3, {})"),
    "large array": ("A = np.ones(9000)", "A[2]", "A = np.full(9000, {}.0)"),
    "array's element": ("A = np.ones((2, 3), order='F')", "A[0, 1]", "A[0, 1] = {}"),
    "view's element": ("B = np.ones((3, 9000)); A = B[::-1, 5:7]", "A[0, 1]", "B[2, 6] = {}"),
    "shadowed builtin": ("", "abs(-1)", "abs = rt.device_func(lambda v: {})"),
    "closure": (CLOSURE, "h()", "change({})"),
    "module's attribute": (MODULE, "m.V", "m.V = {}"),
    "module as an argument": (f"{MODULE}; h = rt.device_func(lambda m: m.V)", "h(m)", "m.V = {}"),
    "helper": ("h = rt.device_func(lambda: 1)", "h()", "h = rt.device_func(lambda: {})"),
    "helper's code": (
        "h = numba.njit(lambda: 1)",
        "h()",
        "h.py_func.__code__ = (lambda: {}).__code__",
    ),
    "helper's helper": (
        "g = numba.njit(lambda: 1); h = rt.device_func(lambda: g())",
        "h()",
        "g = numba.njit(lambda: {})",
    ),
    "helper as an argument": (
        "V = 1; g = rt.device_func(lambda: V); h = rt.device_func(lambda f: f())",
        "h(g)",
        "V = {}",
    ),
    "declared helper": ("V = 1; h = rt.device_func('i8()')(lambda: V)", "h()", "V = {}"),
    "declared njit": ("V = 1; h = numba.njit('i8()')(lambda: V)", "h()", "V = {}"),
    "njit": ("V = 1; h = numba.njit(lambda: V); h()", "h()", "V = {}"),
    "inlined njit": ("V = 1; h = numba.njit(inline='always')(lambda: V)", "h()", "V = {}"),
    "jitable": ("V = 1; h = register_jitable(lambda: V)", "h()", "V = {}"),
    "njit of a jitable of an njit": (
        "V = 1; e = numba.njit(lambda: V); g = register_jitable(lambda: e());"
        "h = numba.njit(lambda: g()); h()",
        "h()",
        "V = {}",
    ),
    "vectorised": ("V = 1; h = numba.vectorize(lambda v: v + V); h(0)", "h(0)", "V = {}"),
    "declared ufunc": ("V = 1; h = numba.vectorize(['i8(i8)'])(lambda v: V)", "h(0)", "V = {}"),
    "overload": (f"V = 1{OVERLOADED}", "h()", "V = {}"),
    "intrinsic": (f"V = 1{INTRINSIC}", "h()", "V = {}"),
    "subroutine": (f"V = 1{SUBROUTINE}", "h()", "V = {}"),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_kernel_follows(name):
    first, expression, change = CHANGES[name]
    notebook = Notebook(first, kernel_of(expression))
    assert written(notebook["k"]) == 1
    notebook.run(change.format(2))
    assert [written(notebook["k"], dtype) for dtype in ("f4", "f8")] == [2, 2]
    notebook.run(change.format(1))
    assert written(notebook["k"], "f4") == 1


@pytest.mark.parametrize("name", CHANGES)
def test_a_dpjit_function_follows_in_its_loops_and_its_host_code(name):
    first, expression, change = CHANGES[name]
    on_host = 0 if "device_func" in first + change else expression
    notebook = Notebook(
        first,
        f"""
        @rt.dpjit
        def f(x):
            for i in rt.prange(x.size):
                x[i] = {expression}
            return {on_host}
        """,
    )
    for value in (1, 2):
        result = notebook["f"](x := rt.zeros(1, device="host"))
        assert (x.to_numpy()[0], result) == (value, value if on_host else 0)
        notebook.run(change.format(2))


def test_every_device_follows(device):
    notebook = Notebook("V = 1", kernel_of("V"))
    for value in (1, 2.5, 1):
        notebook.run(f"V = {value}")
        assert written(notebook["k"], device=device) == value


def test_equal_and_earlier_values_compile_nothing():
    cell = "V = float('{}'); A = np.arange(3); h = rt.device_func(lambda: V * A[1])"
    notebook = Notebook(kernel_of("h()"), "f = rt.dpjit(lambda: V)")
    for value in (1, 2):
        notebook.run(cell.format(value))
        assert written(notebook["k"]) == notebook["f"]() == value
    with compilations() as compiled:
        for value in (2, 1, 2):
            notebook.run(cell.format(value))
            assert written(notebook["k"]) == notebook["f"]() == value
    assert not compiled.buffer


def test_values_that_only_compare_equal_are_told_apart():
    notebook = Notebook("V = 0.0", kernel_of("np.copysign(1, V)"))
    assert written(notebook["k"]) == 1
    notebook.run("V = -0.0")
    assert written(notebook["k"]) == -1


def test_a_launch_runs_no_python_when_other_names_change():
    notebook = Notebook("V = 1; A = np.ones(2)", kernel_of("V + A[0] + abs(np.pi)"))
    k, x, calls = notebook["k"], np.zeros(1), []
    launch = numba.njit(lambda x: k[1](x), nogil=True)
    k[1](x), launch(x)
    notebook.run("other = 2")
    sys.setprofile(lambda frame, kind, _: kind == "call" and calls.append(frame.f_code.co_name))
    try:
        k[1](x), launch(x)
    finally:
        sys.setprofile(None)
    assert set(calls) <= {"<lambda>"}  # which numba reports for a compiled function


def test_an_overload_that_keeps_notes_does_not_compile_for_ever():
    notebook = Notebook(
        """
        count, seen = 0, []
        def h(v): ...

        @overload(h)
        def _(v):
            global count
            count += 1
            seen.append(v)
            return lambda v: 1
        """,
        kernel_of("h(x[0])"),
    )
    assert [written(notebook["k"], dtype) for dtype in ("f4", "f8")] == [1, 1]
    with compilations() as compiled:
        assert [written(notebook["k"], dtype) for dtype in ("f4", "f8")] == [1, 1]
    assert not compiled.buffer


def test_an_overload_that_keeps_notes_in_a_dpjit_function():
    notebook = Notebook(
        """
        seen = []
        def h(v): ...

        @overload(h)
        def _(v):
            seen.append(v)
            return lambda v: v

        helper = numba.njit(lambda v: h(v))

        @rt.dpjit
        def f(x):
            total = helper(1) + h(True) + helper(0.5)
            for i in rt.prange(x.size):
                x[i] = helper(i) + h(0.25)
            for i in rt.prange(x.size):
                total += helper(x[i])
            return total
        """
    )
    assert notebook["f"](rt.zeros(2, device="host")) == 4


def test_a_new_kernel_gets_no_old_callee():
    notebook = Notebook("V = 1; h = rt.device_func(lambda: V)", kernel_of("h()"))
    assert written(notebook["k"]) == 1
    notebook.run(f"del k; V = 2\n{kernel_of('h()')}")
    assert written(notebook["k"]) == 2


def test_a_name_that_comes_and_goes():
    notebook = Notebook("h = rt.device_func(lambda: V)", kernel_of("h()"))
    for value in (1, 2):
        with pytest.raises(rt.CompileError, match="'V'"):
            written(notebook["k"])
        notebook.run(f"V = {value}")
        assert written(notebook["k"]) == value
        notebook.run("del V")


def test_an_exception_class_that_is_defined_again():
    notebook = Notebook("@rt.kernel\ndef k(item, x):\n    raise Bad")
    for _ in range(2):
        notebook.run("class Bad(Exception): ...")
        with pytest.raises(notebook["Bad"]):
            written(notebook["k"])


def test_all_dtypes_agree_on_a_large_array_that_has_changed_in_place():
    notebook = Notebook("A = np.ones(9000)", kernel_of("A[2]"))
    assert written(notebook["k"]) == 1
    notebook.run("A[2] = 2")
    assert [written(notebook["k"], dtype) for dtype in ("f4", "f8")] == [2, 2]


def test_declared_and_nested_dpjit_functions_follow():
    notebook = Notebook(
        "V = 1; inner = rt.dpjit('(i8,)')(lambda n: n * V); outer = rt.dpjit(lambda: inner(2))"
    )
    for value in (1, 2.25, 1):
        notebook.run(f"V = {value}")
        assert (notebook["outer"](), notebook["inner"](1)) == (2 * value, value)
    with pytest.raises(TypeError, match="No matching definition"):
        notebook["inner"]("text")


def test_a_dpjit_function_takes_a_kernel_that_is_defined_again():
    notebook = Notebook("f = rt.dpjit(lambda x: k[1](x))")
    for value in (1, 2):
        notebook.run(kernel_of(value))
        notebook["f"](x := np.zeros(1))
        assert x[0] == value


def test_a_dpjit_function_follows_a_helper_that_it_is_passed():
    notebook = Notebook(
        """
        V = 1
        h = numba.njit(lambda: V)

        @rt.dpjit
        def f(x, helper):
            for i in rt.prange(x.size):
                x[i] = helper()
            return helper()
        """
    )
    for value in (1, 2):
        notebook.run(f"V = {value}")
        x = rt.zeros(1, device="host")
        assert notebook["f"](x, notebook["h"]) == x.to_numpy()[0] == value


def test_a_dpjit_function_leaves_its_njit_helper_alone():
    notebook = Notebook("V = 1; h = numba.njit(lambda: V); h(); f = rt.dpjit(lambda: h()); V = 2")
    assert (notebook["f"](), notebook["h"]()) == (2, 1)


@pytest.mark.parametrize("nogil", [False, True])
def test_a_launch_under_njit_follows(nogil, device):
    notebook = Notebook(
        """
        V = 1

        @rt.kernel
        def k(item, x):
            if V < 0:
                raise ValueError("negative")
            x[0] = V
        """,
        f"f = numba.njit(lambda x: k[1](x), nogil={nogil})",
    )
    for value in (1, 2, 1):
        notebook.run(f"V = {value}")
        notebook["f"](x := rt.zeros(1, device=device))
        assert x.to_numpy()[0] == value
    notebook.run("V = -1")  # the kernel now takes a record for its exception
    with pytest.raises(ValueError, match="negative"):
        notebook["f"](x)


def test_njit_code_that_has_frozen_the_old_value_is_refused():
    function = "outer = numba.njit(lambda: inner(np.zeros(N)))"
    notebook = Notebook(
        """
        N = 1000

        @rt.kernel
        def k(item, x):
            x[:N] = 1

        @numba.njit
        def inner(x):
            k[1](x)
            return x.sum()
        """,
        function,
    )
    assert notebook["outer"]() == 1000
    notebook.run("N = int('1000')")
    assert notebook["outer"]() == 1000
    notebook.run("N = 2000")
    with pytest.raises(rt.LaunchError, match="both read 'N'"):
        notebook["outer"]()
    notebook.run(function)
    assert notebook["outer"]() == 2000


def test_an_executable_keeps_what_it_recorded():
    notebook = Notebook("V = 1", kernel_of("V"))
    k, x = notebook["k"], rt.zeros(4, device="host")
    bound = k.bind(1, x)
    notebook.run("V = 2")
    assert written(k) == 2
    bound.run()
    assert x.to_numpy()[0] == 1
    with pytest.raises(rt.ArgumentError, match="has changed"):
        bound.run(x=rt.zeros(8, device="host")[::2])


def test_inspection_follows():
    notebook = Notebook("V = 1234", kernel_of("V"))
    k, x = notebook["k"], np.zeros(1, "i8")
    earlier = k.compile_for(1, x)
    notebook.run("V = 5678")
    assert "5678" in k.inspect_llvm(k.signatures[0])
    assert "5678" in k.compile_for(1, x).stages["optimised_llvm"]
    assert "1234" in earlier.stages["optimised_llvm"]
    with pytest.raises(rt.CompileError, match="has changed"):
        earlier.speed_report  # noqa: B018


def test_a_pickle_has_the_bindings_of_its_moment():
    notebook = Notebook(
        "V = 1; g = numba.njit(lambda: V); h = rt.device_func('i8()')(lambda: g())",
        kernel_of("h()"),
        "f = rt.dpjit(lambda: g())",
    )
    pickles = []
    for value in (1, 2):
        notebook.run(f"V = {value}")
        pickles.append(pickle.dumps((notebook["k"], notebook["f"])))
    assert [(written(k), f()) for k, f in map(pickle.loads, pickles)] == [(1, 1), (2, 2)]


def test_a_change_during_a_compilation_leaves_nothing_stale():
    notebook = Notebook("V = 1; h = rt.device_func(lambda: V)", kernel_of("h()"))

    class Meddler(event.Listener):
        def on_start(self, started):
            notebook.run("V = 2")

        def on_end(self, ended):
            pass

    with event.install_listener("numba:compile", Meddler()):
        assert written(notebook["k"]) == 2
    notebook.run("V = 1")
    assert written(notebook["k"]) == 1


def test_threads_launch_while_another_rebinds():
    notebook = Notebook("V = 0", kernel_of("V"), "f = numba.njit(lambda x: k[1](x), nogil=True)")
    done, seen = threading.Event(), []

    def work(launch):
        x = np.zeros(1)
        while not done.wait(0.001):
            earliest = notebook["V"]
            launch(x)
            seen.append(earliest <= x[0] <= notebook["V"])

    launches = notebook["k"][1], notebook["f"]
    threads = [threading.Thread(target=work, args=[launch]) for launch in launches]
    for thread in threads:
        thread.start()
    try:
        for value in range(1, 12):
            notebook.run(f"V = {value}")
            assert written(notebook["k"]) == value
    finally:
        done.set()
        for thread in threads:
            thread.join()
    assert seen and all(seen)
