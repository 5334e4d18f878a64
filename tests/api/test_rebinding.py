"""A launch uses the globals, closure variables and helpers that are bound when it is made."""

import pickle
import subprocess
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
    "ufunc of an njit": (
        "V = 1; g = numba.njit(lambda v: v + V); h = numba.vectorize(lambda v: g(v)); h(0)",
        "h(0)",
        "V = {}",
    ),
    "njit as an argument": (
        "V = 1; g = numba.njit(lambda: V); h = numba.njit(lambda f: f()); h(g)",
        "h(g)",
        "V = {}",
    ),
    "array's shape": ("A = np.array([[0, 0, 2], [1, 0, 0]])", "A[1, 0]", "A.shape = ({0} + 1, -1)"),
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
    for value, dtype in ((1, "f8"), (2, "f4")):
        with pytest.raises(rt.CompileError, match="'V'"):
            written(notebook["k"], dtype)
        assert value == 1 or written(notebook["k"]) == 1
        notebook.run(f"V = {value}")
        assert written(notebook["k"]) == value
        notebook.run("del V")
        assert written(notebook["k"]) == value


def test_functions_go_on_after_a_name_is_deleted():
    notebook = Notebook(
        "A = np.ones(2); f = rt.dpjit(lambda: A[0]); g = numba.njit(lambda: f())",
        kernel_of("A[0]"),
        "h = numba.njit(lambda x: (k[1](x), A[0] + x[0])[1])",
    )
    for cell in ("", "del A", "other = 1"):
        notebook.run(cell)
        assert (notebook["f"](), notebook["g"](), notebook["h"](np.zeros(1))) == (1, 1, 2)
    notebook.run("A = np.full(2, 3.0)")
    assert notebook["f"]() == 3


def test_a_deleted_name_uncovers_a_builtin():
    notebook = Notebook("abs = rt.device_func(lambda v: 5)", kernel_of("abs(-1)"))
    assert written(notebook["k"]) == 5
    notebook.run("del abs")
    assert written(notebook["k"]) == 1


def test_an_exception_class_that_is_defined_again():
    notebook = Notebook("@rt.kernel\ndef k(item, x):\n    raise Bad")
    for _ in range(2):
        notebook.run("class Bad(Exception): ...")
        with pytest.raises(notebook["Bad"]):
            written(notebook["k"])


@pytest.mark.parametrize("size", [9000, 2_200_000])
def test_a_large_array_keeps_the_contents_that_a_kernel_first_read(size):
    notebook = Notebook(
        f"A = np.ones({size}); V = 0; h = rt.device_func(lambda: A[2])", kernel_of("h() + V")
    )
    first = notebook["k"]
    assert written(first) == 1
    notebook.run(f"A[2] = 2\n{kernel_of('h()')}")
    assert written(notebook["k"]) == 2
    assert [written(first, dtype) for dtype in ("f4", "f8")] == [1, 1]
    notebook.run("V = 10")
    assert written(first) == 11
    notebook.run("A = A.copy()")
    assert written(first) == 12


@pytest.mark.parametrize("size", [9000, 2_200_000])
def test_a_large_array_keeps_the_contents_that_a_dpjit_function_first_read(size):
    function = """
        @rt.dpjit
        def f(x):
            for i in rt.prange(x.size):
                x[i] = A[2] + h()
            return A[2] + h()
        """
    notebook = Notebook(f"A = np.ones({size}); h = numba.njit(lambda: A[2])", function)

    def results(f, dtype):
        return f(x := rt.zeros(1, dtype, device="host")), x.to_numpy()[0]

    first = notebook["f"]
    assert results(first, "f8") == (2, 2)
    notebook.run("A[2] = 2")
    notebook.run(function)
    assert results(notebook["f"], "f8") == (4, 4)
    assert results(first, "f4") == results(first, "f8") == (2, 2)


@pytest.mark.filterwarnings("ignore:First-class function")
def test_first_class_functions_compile_and_follow():
    notebook = Notebook(
        """
        V = 2
        times = numba.njit("f8(f8)")(lambda v: v * V)
        plus = numba.njit("f8(f8)")(lambda v: v + V)
        function = numba.types.FunctionType(numba.f8(numba.f8))
        apply = numba.njit(numba.f8(function, numba.f8))(lambda g, v: g(v))

        @numba.njit
        def table(v):
            total = 0.0
            for g in (times, plus):
                total += g(v)
            return total

        f = rt.dpjit(lambda: (table(5.0), apply(times, 5.0)))
        """
    )
    assert notebook["f"]() == (17, 10)
    notebook.run("V = 3")
    assert notebook["f"]() == (23, 15)


def test_what_objmode_changes_compiles_nothing():
    notebook = Notebook(
        """
        __name__ = None  # else numba looks for these names in the real __main__
        history, direct, count = np.zeros(3), np.zeros(3), 0

        def make():
            def report(step):
                global count
                count += 1
                history[step] = count

            @rt.dpjit
            def f(step):
                with numba.objmode():
                    report(step)
                    direct[step] = count

            return f

        f = make()
        f(0)
        """
    )
    with compilations() as compiled:
        notebook.run("f(1); f(2)")
    assert not compiled.buffer
    assert list(notebook["history"]) == list(notebook["direct"]) == [1, 2, 3]


@pytest.mark.parametrize("argument", ["", "C()"])
def test_a_jitclass_that_has_frozen_the_old_value_is_refused(argument):
    class_ = """
        @numba.experimental.jitclass([])
        class C:
            def __init__(self):
                pass

            def value(self):
                return V
        """
    body = "lambda c: c.value()" if argument else "lambda: C().value()"
    notebook, call = Notebook("V = 1", class_, f"f = rt.dpjit({body})"), f"result = f({argument})"
    notebook.run(call)
    assert notebook["result"] == 1
    with pytest.raises(rt.CompileError, match=r"C\.value reads 'V'"):
        notebook.run(f"V = 2; {call}")
    notebook.run(class_)
    notebook.run(call)
    assert notebook["result"] == 2


def test_njit_code_that_has_linked_an_old_dpjit_function_is_refused():
    caller = "g = numba.njit(lambda: f())"
    notebook = Notebook("V = 1; f = rt.dpjit(lambda: V)", caller)
    assert notebook["g"]() == 1
    notebook.run("V = 2")
    with pytest.raises(rt.LaunchError, match="reads 'V'"):
        notebook["g"]()
    notebook.run("V = 1")
    assert notebook["g"]() == 1
    notebook.run(f"V = 2; {caller}")
    assert notebook["g"]() == 2


def test_a_parallel_loop_does_not_hide_an_old_dpjit_function():
    notebook = Notebook(
        """
        V = 1
        f = rt.dpjit(lambda: V)

        @numba.njit(parallel=True)
        def g(x):
            for i in numba.prange(x.size):
                x[i] = f()
            return x.sum()
        """
    )
    assert notebook["g"](np.zeros(8)) == 8
    notebook.run("V = 2")
    with pytest.raises(rt.LaunchError, match="reads 'V'"):
        notebook["g"](np.zeros(8))


def test_an_njit_function_that_is_defined_again_gets_no_old_helper():
    function = "f = numba.njit(lambda x: (k[1](x), h() + 10 * x[0])[1])"
    notebook = Notebook("V = 1; h = numba.njit(lambda: V); h()", kernel_of("V"), function)
    assert notebook["f"](np.zeros(1)) == 11
    notebook.run("V = 2")
    with pytest.raises(rt.LaunchError, match="both read 'V'"):
        notebook["f"](np.zeros(1))
    notebook.run(function)
    assert notebook["f"](np.zeros(1)) == 22


CACHED = """
import sys
import numba, numpy as np, numba_rt as rt

V = int(sys.argv[1])

@numba.njit(cache=True)
def helper():
    return V

@rt.kernel
def k(item, x):
    x[0] = V

@numba.njit(cache=True)
def launch(x):
    k[1](x)
    return helper() + 10 * int(x[0])

@rt.dpjit(cache=True)
def inner():
    return V

@numba.njit(cache=True)
def outer():
    return inner()

helper()
print(launch(np.zeros(1)), outer(), len(launch.stats.cache_hits), len(outer.stats.cache_hits))
V = 9
try:
    outer()
except rt.LaunchError:
    print("refused")
"""


@pytest.mark.slow
def test_cached_njit_functions_agree_with_their_callees(tmp_path):
    (script := tmp_path / "script.py").write_text(CACHED)
    for value, expected in (("1", "11 1 0 0"), ("2", "22 2 0 0"), ("2", "22 2 1 1")):
        output = subprocess.check_output([sys.executable, script, value], text=True, timeout=120)
        assert output.splitlines() == [expected, "refused"]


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
    notebook.run("V = -1")  # the kernel now takes a fault buffer for its exception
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


def test_an_executable_keeps_what_it_captured():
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
