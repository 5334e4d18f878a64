"""Takes each barrier and atomic out of real kernels in turn, and holds the checker to the model.

It runs tests, examples or the benchmark's kernels under the checker, which must report none of
them, and keeps a launch of each kernel that has a barrier or an atomic.

    NUMBA_RT_DEVICE=host python tests/fuzz/removals.py [benchmark] [EXAMPLE_OR_TEST.py ...]
"""

import ast
import collections
import contextlib
import copy
import ctypes
import inspect
import runpy
import sys
import textwrap
from pathlib import Path
from unittest import mock

import numba
import numpy as np
import pytest
import race_model

import numba_rt as rt
from numba_rt.program.races import checking
from numba_rt.program.races.arrays import arrays_of

MISSED = "MISSED"
COMBINATIONS = {
    "fetch_add": "old + v",
    "fetch_sub": "old - v",
    "fetch_min": "min(old, v)",
    "fetch_max": "max(old, v)",
    "fetch_and": "old & v",
    "fetch_or": "old | v",
    "fetch_xor": "old ^ v",
    "exchange": "v",
}
PLAIN_ACCESSES = {"load": "def plain(a, k): return a[k]", "store": "def plain(a, k, v): a[k] = v"}
PLAIN_UPDATE = """
def plain(a, k, v):
    old, v = a[k], a.dtype.type(v)
    a[k] = {}
    return old
"""


def plain_form(method):
    source = PLAIN_ACCESSES.get(method, PLAIN_UPDATE)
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
    makers = {"AtomicRef", *(name for name, value in names.items() if value is rt.AtomicRef)}
    references = {
        node.targets[0].id: node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign) and called_name(node.value) in makers
    }
    for position, node in enumerate(ast.walk(tree)):
        name, mutant = called_name(node), copy.deepcopy(tree)
        call, extra = list(ast.walk(mutant))[position], {}
        if name == "group_barrier":
            call.func, call.args, call.keywords = ast.Name("abs"), [ast.Constant(0)], []
        elif name in (*COMBINATIONS, *PLAIN_ACCESSES) and isinstance(call.func, ast.Attribute):
            made = references.get(getattr(call.func.value, "id", None), call.func.value)
            if called_name(made) not in makers:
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


def copied(argument):
    return argument.copy(order="K") if isinstance(argument, np.ndarray) else argument


def arguments_of(program, slots):
    """Copies, from a launch's flat values. None unless all are arrays and plain numbers."""
    parameters, values = program.module.parameters, np.frombuffer(slots, np.int64)
    arrays, arguments, slot = arrays_of(parameters, values.tolist()), [], 0
    for type_ in program.signature[1:]:
        if isinstance(type_, numba.types.Integer | numba.types.Float):
            value = values[slot:].view(parameters[slot].dtype)[0]
            arguments.append(value.item() if value.itemsize == 8 else value)
        elif isinstance(type_, numba.types.BaseTuple) or slot not in arrays:
            return None
        elif (array := arrays[slot]).parameter.kind == "local":
            arguments.append(rt.LocalAccessor(array.shape, array.parameter.dtype))
        else:
            memory = bytearray(ctypes.string_at(array.span.start, len(array.span)))
            layout = array.data - array.span.start, array.strides
            arguments.append(np.ndarray(array.shape, array.parameter.dtype, memory, *layout))
        slot += 1 + parameters[slot].extent_count
    return arguments


class Recorder:
    """Stands in front of the checker, and keeps the first clean launch of each kernel."""

    def __init__(self):
        self.launches, self.checked, self.reports = {}, set(), []
        self._check_launch = checking.check_launch

    def __call__(self, program, queue, slots, extents, group):
        function = program.origin and program.origin.versions.kernel.py_func
        is_new = function and function.__code__ not in self.checked and queue.device.name == "host"
        before = arguments_of(program, slots) if is_new and any(mutants(function)) else None
        try:
            self._check_launch(program, queue, slots, extents, group)
        except rt.RaceError as error:
            self.reports.append(str(error))
            raise
        self.checked.add(function.__code__ if function else program.module.optimised)
        if before and len(before) < function.__code__.co_argcount:  # so it takes the work-item
            extents, group = (sizes[: program.module.ndim] for sizes in (extents, group))
            space = rt.NdRange(extents, group) if group[0] else rt.Range(extents)
            self.launches[function.__code__] = function, space, before


def is_reported(function, space, arguments):
    with contextlib.suppress(rt.RaceError), rt.check_races():
        rt.call_kernel(rt.kernel(function, assume_no_races=True), space, *map(copied, arguments))
        return False
    return True


def outcomes(function, space, arguments):
    """One for each removal, with its text."""
    for text, mutant in mutants(function):
        try:
            verdict = race_model.verdict(mutant, space, *map(copied, arguments))
        except (IndexError, TypeError, ValueError, OverflowError, rt.BarrierError):
            # It has read what is unset, or uses a spelling that the simulator lacks.
            verdict = race_model.Verdict.UNSURE
        if verdict is not race_model.Verdict.RACE:
            yield f"the model says {verdict.name.lower()}", text
        else:
            yield "found" if is_reported(mutant, space, arguments) else MISSED, text


def benchmark_launches():
    sys.path.insert(0, str(Path(__file__).parents[2] / "benchmarks"))
    import cases
    import kernels

    for name in cases.CASES:
        case = cases.make(name, rt, 1)
        kernels.ours(case, rt.kernel(case.kernel), rt.Queue("host"))[0]()


def run(sources):
    if tests := [source for source in sources if Path(source).name.startswith("test_")]:
        pytest.main(["-q", "--device", "host", "--tb=no", *tests])
    for source in sorted(set(sources) - set(tests)):
        if source == "benchmark":
            benchmark_launches()
        else:
            with mock.patch.object(sys, "argv", [source]):
                runpy.run_path(source, run_name="__main__")


def main(sources):
    recorder, counts = Recorder(), collections.Counter()
    with mock.patch.object(checking, "check_launch", recorder), rt.check_races():
        run(sources)
    print(*recorder.reports, sep="\n\n")
    for launch in recorder.launches.values():
        for outcome, text in outcomes(*launch):
            counts[outcome] += 1
            print(f"{outcome}: {text}", flush=True)
    print(f"{len(recorder.checked)} clean; {len(recorder.reports)} reports; {dict(counts)}")
    return bool(recorder.reports or counts[MISSED])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
