"""`numba.njit(cache=True)` around launches. Each step is a new process."""

import importlib
import textwrap

import pytest

KERNELS = """
    import numba, numba_rt as rt
    from constants import term

    @rt.kernel
    def add(item, x, scale=1):
        x[item.get_id(0)] += scale * term()

    @rt.kernel
    def negate(item, x):
        x[item.get_id(0)] *= -1

    def multiplier(factor):
        @rt.kernel
        def multiply(item, x):
            x[item.get_id(0)] *= factor
        return multiply

    def launcher(kernel):
        return numba.njit(lambda x: kernel[4](x))

    chosen, made = add, multiplier(2)
    launch = launcher(negate)
"""
CONSTANTS = """
    import numba_rt as rt

    @rt.device_func
    def term():
        return 1
"""
HOST = """
    import numba, numba_rt as rt, kernels
    from kernels import chosen

    @numba.njit(cache=True, nogil=True)
    def by_global(queue):
        x = rt.ones(4, queue=queue)
        rt.call_kernel(chosen, 4, x)
        kernels.made[4](x)
        return x

    @numba.njit(cache=True)
    def by_argument(queue, kernel):
        x = rt.ones(4, queue=queue)
        rt.call_kernel(kernel, 4, x)
        return x

    def enclosing(kernel):
        @numba.njit(cache=True)
        def by_closure(queue):
            x = rt.ones(4, queue=queue)
            kernel[4](x)
            return x
        return by_closure

    @numba.njit(cache=True)
    def by_closure_elsewhere(queue):
        x = rt.ones(4, queue=queue)
        kernels.launch(x)
        return x

    @numba.njit(cache=True)
    def caller(queue):
        return by_global(queue)
"""
MAIN = """
    import warnings
    warnings.simplefilter("error")
    import numba_rt as rt, host, kernels
    queue, closure = rt.Queue(), host.enclosing(kernels.add)
    for function, args in CALLS:
        print(int(function(queue, *args)[3]), "hit" if function.stats.cache_hits else "miss")
"""


@pytest.fixture
def project(tmp_path, python):
    class Project:
        def __init__(self):
            for name, source in (("kernels", KERNELS), ("constants", CONSTANTS), ("host", HOST)):
                (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))

        def edit(self, name, old, new):
            path = tmp_path / f"{name}.py"
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))

        def run(self, calls, device="host"):
            source = MAIN.replace("CALLS", f"[{calls}]")
            done = python(source, NUMBA_RT_DEVICE=device, PYTHONDONTWRITEBYTECODE="1")
            return done.stdout.splitlines()

    return Project()


def test_a_new_process_hits_and_an_edited_callee_is_never_stale(project, device):
    calls = "(host.by_global, ()), (host.by_argument, (kernels.add,)), (closure, ())"
    assert project.run(calls) == ["4 miss", "2 miss", "2 miss"]
    assert project.run(calls, device.name) == ["4 hit", "2 hit", "2 hit"]
    project.edit("constants", "return 1", "return 5")
    assert project.run(calls, device.name) == ["12 miss", "6 miss", "6 miss"]


def test_data_from_a_version_with_other_modules_is_a_miss(project, tmp_path):
    call = "(host.by_global, ())"
    assert project.run(call) == ["4 miss"]
    (path,) = tmp_path.glob("__pycache__/*.nbc")
    data = path.read_bytes()
    assert b"numba_rt.njit." in data
    path.write_bytes(data.replace(b"numba_rt.njit.", b"numba_rt.gone."))
    assert [project.run(call) for _ in range(2)] == [["4 miss"], ["4 hit"]]


def test_a_missing_module_is_otherwise_an_import_error():
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("numba_rt.gone")


def test_other_edits_in_other_files(project):
    call = "(host.by_global, ())"
    assert project.run(call) == ["4 miss"]
    project.edit("kernels", "scale=1", "scale=3")
    assert project.run(call) == ["8 miss"]
    project.edit("kernels", "multiplier(2)", "multiplier(3)")
    assert project.run(call) == ["12 miss"]
    project.edit("kernels", "made = add,", "made = negate,")
    assert project.run(call) == ["-3 miss"]


def test_a_closure_of_another_file_that_takes_another_kernel(project):
    call = "(host.by_closure_elsewhere, ())"
    assert project.run(call) + project.run(call) == ["-1 miss", "-1 hit"]
    project.edit("kernels", "launcher(negate)", "launcher(add)")
    assert project.run(call) == ["2 miss"]


def test_a_caller_of_a_function_from_the_cache(project):
    assert project.run("(host.by_global, ())") == ["4 miss"]
    assert project.run("(host.caller, ())") == ["4 miss"]
    assert project.run("(host.caller, ())") == ["4 hit"]
    project.edit("constants", "return 1", "return 2")
    assert project.run("(host.caller, ())") == ["6 miss"]


CHOOSERS = """
    import os, numba, numpy as np, numba_rt as rt, kernels
    from numba.extending import intrinsic, overload
    from constants import term

    NEGATES = os.environ["NEGATES"] == "yes"
    SIGN = -1 if NEGATES else 2

    @numba.njit
    def by_helper(x):
        if NEGATES:
            kernels.negate[4](x)
        else:
            kernels.add[4](x)

    @intrinsic
    def by_intrinsic(typing_context, x):
        def lower(context, builder, signature, args):
            kernel = kernels.negate if NEGATES else kernels.add
            size = context.get_constant(numba.int64, 4)
            runtime = rt.RTContext(context)
            runtime.call_kernel(builder, kernel, [numba.int64, x], [size, *args], wait=True)
            return context.get_dummy_value()
        return numba.none(x), lower

    def by_impure_overload(x): ...

    @overload(by_impure_overload)
    def _(x):
        kernel = kernels.negate if os.environ["NEGATES"] == "yes" else kernels.add
        return lambda x: kernel[4](x)

    @numba.njit(cache=True)
    def sign():
        return SIGN
"""
CALLERS = """
    import numba, numpy as np, numba_rt as rt, choosers

    @numba.njit(cache=True)
    def by_helper(x):
        choosers.by_helper(x)
        np.random.rand()

    @numba.njit("void(f8[::1])", cache=True)
    def by_intrinsic(x):
        choosers.by_intrinsic(x)

    @numba.njit(cache=True)
    def by_declared_callee(x):
        by_intrinsic(x)

    @numba.njit(cache=True)
    def by_impure_overload(x):
        choosers.by_impure_overload(x)

    @rt.dpjit(cache=True)
    def in_a_loop(x):
        for i in rt.prange(x.size):
            x[i] = choosers.sign()

    @rt.dpjit(cache=True)
    def in_host_code(x):
        x[3] = choosers.sign()
"""


def test_a_choice_that_another_file_makes_is_never_stale(project, python, tmp_path):
    for name, source in (("choosers", CHOOSERS), ("callers", CALLERS)):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
    source = """
        import numpy as np
        from callers import *

        for f in (by_helper, by_intrinsic, by_declared_callee, in_a_loop, in_host_code,
                  by_impure_overload):
            f(x := np.ones(4))
            print(int(x[3]), "hit" if f.stats.cache_hits else "miss")
    """
    outcomes = [python(source, NEGATES=n).stdout.splitlines() for n in ("no", "yes", "yes")]
    assert outcomes == [["2 miss"] * 6, ["-1 miss"] * 6, ["-1 hit"] * 5 + ["-1 miss"]]


def test_a_cached_loop_can_still_turn_serial(python, tmp_path):
    module = """
        import numba, numba_rt as rt

        @numba.njit
        def twice(v):
            return v[0] * 2

        @rt.dpjit(cache=True)
        def first_column(a):
            for i in rt.prange(len(a)):
                row = a[i] + 1
                a[i, 0] = twice(row)
    """
    (tmp_path / "rows.py").write_text(textwrap.dedent(module))
    source = """
        import numpy as np
        from rows import first_column

        first_column(a := np.ones((2, LENGTH)))
        print(a[1, 0], "hit" if first_column.stats.cache_hits else "miss")
    """
    outcomes = [python(source.replace("LENGTH", n)).stdout for n in ("3", "6000")]
    assert outcomes == ["4.0 miss\n", "4.0 hit\n"]
