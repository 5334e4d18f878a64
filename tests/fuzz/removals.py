"""Takes each barrier and atomic out of real kernels in turn, and holds the checker to the model.

It runs tests, examples or the benchmark's kernels, and keeps a launch of each kernel that has one.

    python tests/fuzz/removals.py [benchmark] [EXAMPLE.py ...] [TEST_FILE.py ...]
"""

import ast
import collections
import contextlib
import copy
import inspect
import runpy
import sys
import textwrap
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import race_model

import numba_rt as rt

COMBINATIONS = {
    "fetch_add": "old + v",
    "fetch_sub": "old - v",
    "fetch_min": "min(old, v)",
    "fetch_max": "max(old, v)",
    "fetch_and": "old & v",
    "fetch_or": "old | v",
    "fetch_xor": "old ^ v",
    "exchange": "v",
    "store": "v",
}
PLAIN_UPDATE = """
def plain(a, k, v):
    old, v = a[k], a.dtype.type(v)
    a[k] = {}
    return old
"""


def plain_form(method):
    source = "def plain(a, k): return a[k]" if method == "load" else PLAIN_UPDATE
    exec(source.format(COMBINATIONS.get(method)), names := {})
    return rt.device_func(names["plain"])


def called_name(node):
    callee = node.func if isinstance(node, ast.Call) else None
    return getattr(callee, "attr", None) or getattr(callee, "id", None)


def definition_of(function):
    tree = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    tree.decorator_list, tree.returns = [], None
    for parameter in tree.args.args:
        parameter.annotation = None
    return tree


def rebuilt(tree, names):
    exec(ast.unparse(tree), names := dict(names))
    return names[tree.name]


def mutants(function):
    """For each barrier and atomic in it or in what it calls: its text, and the function without."""
    try:
        tree = definition_of(function)
    except (OSError, SyntaxError, AttributeError):  # generated code, or a lambda
        return
    names = function.__globals__ | inspect.getclosurevars(function).nonlocals
    references = {
        node.targets[0].id: node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and called_name(node.value) == "AtomicRef"
    }
    for position, node in enumerate(ast.walk(tree)):
        name, mutant = called_name(node), copy.deepcopy(tree)
        call, extra = list(ast.walk(mutant))[position], {}
        if name == "group_barrier":
            call.func, call.args, call.keywords = ast.Name("abs"), [ast.Constant(0)], []
        elif name in (*COMBINATIONS, "load") and isinstance(call.func, ast.Attribute):
            made = references.get(getattr(call.func.value, "id", None), call.func.value)
            if called_name(made) != "AtomicRef":
                continue
            place, given = ([*c.args, *(k.value for k in c.keywords)] for c in (made, call))
            call.func, call.args, call.keywords = ast.Name("_plain"), [*place[:2], *given], []
            extra = {"_plain": plain_form(name)}
        else:
            continue
        yield f"{function.__name__}: {ast.unparse(node)}", rebuilt(mutant, names | extra)
    for name in sorted({called_name(node) or "" for node in ast.walk(tree)} - {tree.name}):
        if callee := getattr(names.get(name), "py_func", None):
            for text, mutant in mutants(callee):
                yield text, rebuilt(tree, names | {name: rt.device_func(mutant)})


def on_host(argument):
    if isinstance(argument, rt.USMArray):
        return argument.to_numpy()
    return argument.copy() if isinstance(argument, np.ndarray) else argument


@contextlib.contextmanager
def recorded_launches():
    """For each kernel, the first launch that ended well, with its arrays as they were before."""
    launches, call_kernel, subscript = {}, rt.call_kernel, rt.Kernel.__getitem__

    def record(launch, kernel, space, *arguments, **keywords):
        function = getattr(kernel, "py_func", None)
        is_new = function and not keywords and function.__code__ not in launches
        before = list(map(on_host, arguments)) if is_new and any(mutants(function)) else None
        launch(*arguments, **keywords)
        if before:
            launches[function.__code__] = function, space, before

    def call(kernel, space, /, *arguments, **keywords):
        launch = lambda *a, **k: call_kernel(kernel, space, *a, **k)  # noqa: E731
        record(launch, kernel, space, *arguments, **keywords)

    def with_space(kernel, space):
        is_plain = isinstance(space, int | rt.Range | rt.NdRange)
        return (
            (lambda *a, **k: call(kernel, space, *a, **k)) if is_plain else subscript(kernel, space)
        )

    with (
        mock.patch.object(rt, "call_kernel", call),
        mock.patch.object(rt.Kernel, "__getitem__", with_space),
    ):
        yield launches.values()


def is_reported(function, space, arguments, **options):
    with contextlib.suppress(rt.RaceError), rt.check_races():
        rt.call_kernel(rt.kernel(function, **options), space, *map(on_host, arguments))
        return False
    return True


def outcomes(function, space, arguments):
    """One for the kernel itself, and one for each removal, each with its text."""
    yield "REPORTED" if is_reported(function, space, arguments) else "clean", function.__name__
    for text, mutant in mutants(function):
        try:
            verdict = race_model.verdict(mutant, space, *map(on_host, arguments))
        except (IndexError, ValueError, OverflowError, rt.BarrierError):  # of reading what is unset
            verdict = race_model.Verdict.UNSURE
        if verdict is not race_model.Verdict.RACE:
            yield f"a removal that the model calls {verdict.name.lower()}", text
        elif is_reported(mutant, space, arguments, assume_no_races=True):
            yield "a race that is found", text
        else:
            yield "MISSED", text


def benchmark_launches():
    sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
    import cases
    import kernels

    for name in cases.CASES:
        case = cases.make(name, rt, 1)
        kernels.ours(case, rt.kernel(case.kernel), rt.Queue("host"))[0]()


def main(sources):
    with recorded_launches() as launches:
        if tests := [source for source in sources if Path(source).name.startswith("test_")]:
            pytest.main(["-q", "--device", "host", "--tb=no", *tests])
        for source in sorted(set(sources) - set(tests)):
            with mock.patch.object(sys, "argv", [source]):
                benchmark_launches() if source == "benchmark" else runpy.run_path(
                    source, run_name="__main__"
                )
    counts = collections.Counter()
    for launch in launches:
        for outcome, text in outcomes(*launch):
            counts[outcome] += 1
            print(f"{outcome}: {text}", flush=True)
    print(dict(counts))
    return any(outcome.isupper() for outcome in counts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
