"""The disk cache. What a process has compiled affects its keys, so most tests start their own."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.base import disk_cache

PRELUDE = """
import collections, enum, json, math, operator, os, sys, types
import numba, numpy as np, numba_rt as rt
from numba.extending import intrinsic, lower_builtin, overload, overload_attribute
from numba.extending import overload_method, register_jitable, type_callable

V = int(os.environ.get("V", 1))

def report(*kernels):
    '''For each kernel, what it writes and whether numba compiled it.'''
    results = {}
    for k in kernels:
        x = rt.zeros(1, device=os.environ.get("DEVICE", "host"))
        k[1](x)
        was_compiled = k._specialiser.function.overloads
        results[k.__name__] = [x.to_numpy()[0], "compiled" if was_compiled else "hit"]
    print(json.dumps(results))
"""
SIMPLE = """
@rt.kernel
def k(item, x):
    x[0] = V
report(k)
"""


@pytest.fixture
def run(python):
    def run(source, **settings):
        settings = {name: str(value) for name, value in settings.items()}
        # Python's own cache misses an edit that keeps the size, within one second.
        done = python(PRELUDE + textwrap.dedent(source), PYTHONDONTWRITEBYTECODE="1", **settings)
        return json.loads(done.stdout)

    return run


def everywhere(results, *outcome):
    return {name: list(outcome) for name in results}


CALLEES = """
import numba, numba_rt as rt
from numba.extending import intrinsic, overload, register_jitable
import package.inner

CONSTANT = {0}

@rt.device_func
def helper():
    return {0}

@numba.njit
def jitted():
    return {0}

@numba.njit
def indirect():
    return jitted()

@register_jitable
def jitable():
    return {0}

@numba.vectorize
def vectorised(x):
    return x + {0}

def overloaded(): ...

@overload(overloaded)
def _():
    return lambda: {0}

@intrinsic
def emitted(typing_context):
    return numba.int64(), lambda context, *_: context.get_constant(numba.int64, {0})
"""
# Each expression must come to V.
EXPRESSIONS = {
    "a_global": "V",
    "a_closure": "from_closure()",
    "a_default": "with_default()",
    "an_inner_function": "(lambda: V)()",
    "an_array": "TABLE[1, 1]",
    "a_record": "RECORDS[0].a",
    "a_scalar": "SCALAR",
    "a_tuple": "NESTED[1][0]",
    "a_named_tuple": "PAIR.b",
    "its_fields": "Swapped(1, 2).a",
    "an_enum": "Level.TOP.value",
    "a_dtype": "1 + (DTYPE(1 + 1e-10) > 1)",
    "a_sign_of_zero": "1.5 + math.copysign(0.5, ZERO)",
    "a_signature": "1 + (narrowed(1 + 1e-10) > 1)",
    "a_local_type": "1 + (with_locals(1 + 1e-10) > 1)",
    "a_list_in_an_overload": "from_list()",
    "a_library_attribute": "math.tau",
    "a_module_attribute": "callees.CONSTANT",
    "a_nested_attribute": "callees.package.inner.CONSTANT",
    "a_module_as_an_argument": "read(callees)",
    "a_device_func": "callees.helper()",
    "an_njit": "callees.indirect()",
    "a_jitable": "callees.jitable()",
    "a_ufunc": "callees.vectorised(0)",
    "an_overload": "callees.overloaded()",
    "an_intrinsic": "callees.emitted()",
}
VALUES = """
import callees

def closing_over(value):
    return rt.device_func(lambda: value)

from_closure = closing_over(V)
with_default = rt.device_func(lambda value=V: value)
read = rt.device_func(lambda module: module.CONSTANT)
TABLE = np.array([[0, 0], [0, V]])
RECORDS = np.array([(V, 0)], [("a", "i4"), ("b", "i4")])
SCALAR, NESTED, ZERO, LIST = np.float32(V), (0, (V, 0)), [-0.0, 0.0][V - 1], [V]
PAIR = collections.namedtuple("Pair", "a b")(0, V)
Swapped = collections.namedtuple("Swapped", ["a b", "b a"][V - 1])
Level = enum.Enum("Level", {"TOP": V})
DTYPE, TYPE = [(np.float32, numba.float32), (np.float64, numba.float64)][V - 1]
narrowed = numba.njit(TYPE(TYPE))(lambda value: value)
math.tau = V

@numba.njit(locals={"kept": TYPE})
def with_locals(value):
    kept = value
    return kept

def from_list(): ...

@overload(from_list)
def _():
    value = LIST[0]
    return lambda: value
"""


def kernels_of(expressions):
    definitions = (
        f"@rt.kernel\ndef {name}(item, x):\n    x[0] = {expression}\n"
        for name, expression in expressions.items()
    )
    return "".join(definitions) + f"report({', '.join(expressions)})\n"


def test_an_edit_is_never_served_stale(run, tmp_path):
    (tmp_path / "package").mkdir()

    def outcomes(version):
        (tmp_path / "callees.py").write_text(CALLEES.format(version))
        (tmp_path / "package" / "inner.py").write_text(f"CONSTANT = {version}")
        return run(VALUES + kernels_of(EXPRESSIONS), V=version)

    assert outcomes(1) == everywhere(EXPRESSIONS, 1, "compiled")
    assert outcomes(2) == everywhere(EXPRESSIONS, 2, "compiled")
    assert outcomes(1) == everywhere(EXPRESSIONS, 1, "hit")


EXTENSIONS = {
    "x.version()": "overload_method(numba.types.Array, 'version')(lambda x: lambda x: V)",
    "x.version": "overload_attribute(numba.types.Array, 'version')(lambda x: lambda x: V)",
    "math.prod(x)": "overload(math.prod)(lambda x: lambda x: V)",
    "x @ None": "overload(operator.matmul)(lambda a, b: lambda a, b: V)",
    "own()": """
def own(): ...
type_callable(own)(lambda context: lambda: numba.int64)
lower_builtin(own)(lambda context, *_: context.get_constant(numba.int64, V))""",
}


@pytest.mark.parametrize("expression", EXTENSIONS)
def test_an_extension_is_part_of_the_key(run, expression):
    source = f"{EXTENSIONS[expression]}\n{kernels_of({'k': expression})}"
    outcomes = [run(source, V=version)["k"] for version in (1, 2, 1)]
    assert outcomes == [[1, "compiled"], [2, "compiled"], [1, "hit"]]


def test_options_signatures_and_argument_types_are_part_of_the_key(run):
    source = """
        def k(item, x, a):
            x[0] = x[-1] + a

        def outcome(kernel, dtype="f8"):
            x = np.arange(10, 16, dtype=dtype)[2:5]
            kernel[1](x, 0.5)
            return [float(x[0]), bool(kernel._specialiser.function.overloads)]

        print(json.dumps([
            outcome(rt.kernel(k)),
            outcome(rt.kernel(k, wraparound=False, boundscheck=False)),
            outcome(rt.kernel(k, fastmath=True)),
            outcome(rt.kernel(k, boundscheck=False)),
            outcome(rt.kernel("void(f8[::1], i8)")(k)),
            outcome(rt.kernel(k), "i4"),
        ]))
    """
    values = [14.5, 11.5, 14.5, 14.5, 14, 14]
    assert run(source) == [[value, True] for value in values]
    assert run(source) == [[value, False] for value in values]


def test_what_is_stored_after_a_change_has_no_older_value_in_it(run):
    """numba would keep a compiled callee, and what an overload returned."""
    source = """
        settings = types.ModuleType("settings")
        G = settings.G = V
        TABLE = np.array([V])
        helper = rt.device_func(lambda: G)
        jitted = numba.njit(lambda: TABLE[0])
        read = rt.device_func(lambda module: module.G)

        def typed(): ...

        @overload(typed)
        def _():
            value = G
            return lambda: value

        def a(item, x): x[0] = helper()
        def b(item, x): x[0] = jitted()
        def c(item, x): x[0] = read(settings)
        def d(item, x): x[0] = typed()

        if V == 1:
            for function in a, b, c, d:
                rt.kernel(function, cache=False)[1](np.zeros(1))
            G = settings.G = TABLE[0] = 2
        report(*map(rt.kernel, (a, b, c, d)))
    """
    assert run(source, V=1) == everywhere("abcd", 2, "compiled")
    assert run(source, V=2) == everywhere("abcd", 2, "hit")


def test_what_cannot_be_known_is_compiled(run, tmp_path):
    source = """
        class Settings:
            value = V

        def overloaded(compute):
            def function(): ...

            @overload(function)
            def _():
                value = compute()
                return lambda: value

            return function

        def imported():
            import os
            return int(os.environ["V"])

        G = V
        jitted = numba.njit(lambda: G)
        jitted()
        G = 0
        lazy = types.ModuleType("lazy")
        hidden = types.SimpleNamespace(value=V)
        lazy.__getattr__ = lambda name: getattr(hidden, name)
        a = overloaded(lambda: int(os.environ["V"]))
        b = overloaded(lambda: Settings.value)
        c = overloaded(lambda: globals()["V"])
        d = overloaded(lambda: int(np.loadtxt(PATH)))
        e = overloaded(imported)
        f = overloaded(lambda: jitted())
    """
    expressions = {f"k{name}": f"{name}()" for name in "abcdef"} | {"kg": "lazy.value"}
    path = tmp_path / "value.txt"
    source = f"PATH = {str(path)!r}\n{textwrap.dedent(source)}\n{kernels_of(expressions)}"
    for version in (1, 2):
        path.write_text(str(version))
        assert run(source, V=version) == everywhere(expressions, version, "compiled")


def test_only_what_is_known_to_be_pure_may_run_while_an_overload_types(run):
    source = """
        from numba_rt.frontend.fingerprint.digests import fingerprint

        def is_cached(compute):
            def function(): ...

            @overload(function)
            def _():
                value = compute()
                return lambda: value

            return bool(fingerprint(lambda: function()))

        np.set_printoptions(precision=V)
        random_bytes = np.random.bytes  # it has the name of a pure builtin
        impure = [
            lambda: hash("text"),
            lambda: np.get_printoptions()["precision"],
            lambda: np.lib.format.open_memmap("file.npy")[0],
            lambda: len(np.geterr()),
            lambda: np.random.rand(),
            lambda: random_bytes(1)[0],
            lambda: numba.get_thread_id(),
            lambda: len(rt.devices()),
        ]
        pure = [lambda: max(len("text"), math.sqrt(V)), lambda: np.sqrt(np.float32(V))]
        print(json.dumps([list(map(is_cached, impure)), list(map(is_cached, pure))]))
    """
    assert run(source) == [[False] * 8, [True] * 2]


def test_fingerprints_of_recursive_generated_and_unusual_functions(run):
    source = """
        from numba_rt.frontend.fingerprint.digests import fingerprint

        def even(n): return n == 0 or odd(n - 1)
        def odd(n): return n != 0 and even(n - V)
        def generated(text):
            exec(text, namespace := {"__name__": "numba_rt"})
            return namespace["f"]
        def capturing(value):
            return fingerprint(lambda: value)
        class Touchy:
            def __getattribute__(self, name): raise RuntimeError(name)
        cycle = []
        cycle.append(cycle)

        assert fingerprint(generated("f = lambda: 1")) != fingerprint(generated("f = lambda: 2"))
        assert capturing(cycle) is capturing(Touchy()) is capturing(np.array([None])) is None
        square = np.eye(2)
        values = [1, True, 1.0, "1", (1,), np.int64(1), square, square.T, square.view("i8")]
        assert len({capturing(value) for value in values} - {None}) == len(values)
        print(json.dumps([fingerprint(even), capturing({"a", "b", "c", "d"})]))
    """
    first = run(source, PYTHONHASHSEED=1)
    assert None not in first and first == run(source, PYTHONHASHSEED=2)
    assert run(source, V=2)[0] not in (first[0], None)


def test_a_hit_behaves_the_same_and_starts_no_compiler(run, device):
    source = """
        import contextlib, io
        from numba.core.registry import cpu_target
        from numba_rt.backends.sycl.trial_builds import trial_builder
        from numba_rt.backends.sycl.workers import emitter

        def make():
            class TooLarge(ArithmeticError): ...

            @rt.kernel("void(f4[:], f4)")
            def k(item, x, a):
                print("a is", a, (1, 2j), None)
                if a > 5:
                    raise TooLarge("limit", 5)  # a remark
                for i in range(0, 1, int(a)):
                    x[i] = a
            return k, TooLarge

        k, TooLarge = make()
        x = rt.zeros(1, "f4", device=os.environ["DEVICE"])
        seen = []
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            k[1](x, 3)
            for a, expected in (6, TooLarge), (0, ValueError):
                try:
                    k[1](x, a)
                except expected as error:
                    seen.append([repr(error), *getattr(error, "__notes__", [])])
        device_context = k._specialiser.function.typingctx
        started = [
            bool(device_context._functions or cpu_target.typing_context._functions),
            bool(emitter.process or trial_builder.process),
        ]
        k.inspect_types(typed := io.StringIO())
        seen += [printed.getvalue(), x.to_numpy().tolist(), typed.getvalue()]
        compiled = k.compile_for(1, x, 3)
        seen += [compiled.stages, *k.inspect_llvm().values(), *k.inspect_asm().values()]
        assert "numba_rt_submit_range" in compiled.launcher_ir
        with contextlib.redirect_stdout(io.StringIO()):
            numba.njit(lambda x: rt.call_kernel(k, 1, x, 4))(x)
        assert x.to_numpy()[0] == 4
        print(json.dumps([started, seen]))
    """
    (was_started, cold), (started, warm) = (run(source, DEVICE=device.name) for _ in range(2))
    assert was_started == [True, device.name != "host"] and started == [False, False]
    assert warm == cold
    own, numbas, printed, values, types, *_ = warm
    assert own[0] == "TooLarge('limit', 5)" and 'TooLarge("limit", 5)  # a remark' in own[1]
    assert "must not be zero" in numbas[0] and "for i in range" in numbas[0]
    assert printed == "".join(f"a is {a} (1, 2j) None\n" for a in (3.0, 6.0, 0.0))
    assert values == [3] and "array(float32, 1d, A)" in types


def test_each_device_has_its_own_code(run, sycl, cache_dir):
    counts = []
    for settings in ({}, {"NUMBA_RT_HOST_CPU": "x86-64"}, {"DEVICE": sycl.name}, {}):
        assert run(SIMPLE, **settings)["k"] == [1, "hit" if counts else "compiled"]
        counts.append(len(os.listdir(cache_dir)))
    assert counts == [2, 3, 4, 4]


def test_an_edit_of_the_package_changes_the_stamp(tmp_path):
    copy = shutil.copytree(os.path.dirname(rt.__file__), tmp_path / "numba_rt")
    script = "from numba_rt.frontend.fingerprint.digests import *; print(toolchain_stamp())"

    def stamp():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    first = stamp()
    assert stamp() == first
    with open(copy / "backends" / "host" / "codegen.py", "a") as file:
        file.write("\n")
    assert stamp() != first


def test_damaged_entries_are_replaced(run, cache_dir):
    run(SIMPLE)
    for path in cache_dir.iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert [run(SIMPLE)["k"] for _ in range(2)] == [[1, "compiled"], [1, "hit"]]


def test_any_damage_is_a_miss(cache_dir):
    disk_cache.store("other", "other data")
    (other,) = cache_dir.iterdir()
    disk_cache.store("key", {"some": "data"})
    (path,) = set(cache_dir.iterdir()) - {other}
    good = path.read_bytes()
    assert disk_cache.load("key") == {"some": "data"}
    cut = [good[:length] for length in range(len(good))]
    flipped = [good[:i] + bytes([good[i] ^ 1]) + good[i + 1 :] for i in range(len(good))]
    for damaged in [*cut, *flipped, good + b"\0", other.read_bytes()]:
        path.write_bytes(damaged)
        assert disk_cache.load("key") is None


def fill(item, x):
    x[0] = 7


def launch_fill(**options):
    rt.kernel(fill, **options)[1](x := np.zeros(1))
    assert x[0] == 7


def test_it_can_be_turned_off(cache_dir, monkeypatch):
    launch_fill(cache=False)
    pickle.loads(pickle.dumps(rt.kernel(fill, cache=False)))[1](np.zeros(1))
    with monkeypatch.context() as patch:
        patch.setenv("NUMBA_RT_CACHE_SIZE", "0")
        launch_fill()
    assert not os.listdir(cache_dir)
    launch_fill()
    assert os.listdir(cache_dir)


@pytest.mark.parametrize("setting", ["-1", "1G", "nan", "inf"])
def test_a_bad_limit_is_named(monkeypatch, setting):
    monkeypatch.setenv("NUMBA_RT_CACHE_SIZE", setting)
    with pytest.raises(ValueError, match="NUMBA_RT_CACHE_SIZE must be a number of MiB"):
        launch_fill()


def test_a_folder_that_cannot_be_made_is_no_error(cache_dir, monkeypatch):
    (cache_dir / "file").touch()
    monkeypatch.setenv("NUMBA_RT_CACHE_DIR", str(cache_dir / "file" / "folder"))
    launch_fill()


def test_a_failed_write_leaves_nothing(run, cache_dir):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert run(limit + SIMPLE) == {"k": [1, "compiled"]}
    assert not os.listdir(cache_dir)


def test_the_default_folder(run, tmp_path):
    run(SIMPLE, NUMBA_RT_CACHE_DIR="", XDG_CACHE_HOME="", HOME=tmp_path)
    folder = tmp_path / ".cache" / "numba_rt"
    assert os.listdir(folder) and folder.stat().st_mode & 0o077 == 0


def test_the_least_recently_used_entries_make_room(cache_dir, monkeypatch):
    monkeypatch.setenv("NUMBA_RT_CACHE_SIZE", "0.125")
    (foreign := cache_dir / "notes.txt").write_bytes(bytes(1 << 18))
    for number in range(100):
        for path in cache_dir.iterdir():  # the clock of files is too coarse to order these
            os.utime(path, (0, path.stat().st_mtime - 1))
        disk_cache.store(str(number), os.urandom(4000).hex())
        assert disk_cache.load("0")
        assert sum(p.stat().st_size for p in cache_dir.iterdir() if p != foreign) <= 1 << 17
    disk_cache.store("too large", os.urandom(1 << 17).hex())
    kept = [number for number in range(1, 100) if disk_cache.load(str(number))]
    assert len(kept) > 15 and kept == list(range(kept[0], 100))
    assert foreign.exists() and disk_cache.load("too large") is None


def test_processes_share_a_folder(tmp_path, cache_dir):
    (script := tmp_path / "a script.py").write_text(
        PRELUDE
        + textwrap.dedent("""
            from numba_rt.base import disk_cache

            print(flush=True), input()
            for step in range(300):
                disk_cache.store("shared", [V] * 20_000)
                assert disk_cache.load("shared") in [[v] * 20_000 for v in (1, 2)]
        """)
        + SIMPLE
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [
        (v, subprocess.Popen([sys.executable, script], env=os.environ | {"V": str(v)}, **pipes))
        for v in (1, 2, 1, 2)
    ]
    for _, process in processes:
        process.stdout.readline()
    for _, process in processes:
        print(file=process.stdin, flush=True)
    outputs = [(version, process.communicate()[0]) for version, process in processes]
    assert [json.loads(text)["k"][0] for _, text in outputs] == [v for v, _ in outputs]
    assert all(path.suffix == ".numba_rt" for path in cache_dir.iterdir())


def test_the_command_reports_and_clears_only_our_entries(cache_dir):
    def command(*options):
        return subprocess.check_output([sys.executable, "-m", "numba_rt", "cache", *options])

    for key in "abc":
        disk_cache.store(key, key)
    foreign = {cache_dir / name for name in ("notes.txt", "mine.numba_rt", "0" * 64)}
    for path in foreign:
        path.touch()
    assert str(cache_dir).encode() in (report := command()) and b"Entries  3," in report
    assert b"Removed 3 entries" in command("--clear")
    assert set(cache_dir.iterdir()) == foreign


def test_the_code_for_each_extent_of_a_small_array_is_kept(run):
    source = """
        @rt.kernel
        def k(item, n, x):
            v = np.ones(n)
            x[0] = v @ v

        sums = []
        for n in (V, 7):
            k[1](n, x := np.zeros(1))
            sums.append(x[0])
        print(json.dumps([sums, "numba_rt.ir.finishing" in sys.modules]))
    """
    assert [run(source, V=v) for v in (3, 3, 4)] == [
        [[3, 7], True],
        [[3, 7], False],
        [[4, 7], True],
    ]


def test_a_function_that_has_moved_is_a_hit_and_names_its_new_line(run):
    """Unless it shared its line with another, and either may be to blame."""
    source = """
        def outcome(gap):
            helpers = "a = rt.device_func(lambda x: x[5]); b = rt.device_func(lambda x: x[0])"
            a, b = {"rt": rt}, {"rt": rt}
            exec(compile("\\n" * V + helpers, "helpers.py", "exec"), a)
            exec(compile("\\n" * (V + gap) + helpers, "helpers.py", "exec"), b)
            first, second = a["a"], b["b"]

            @rt.kernel
            def k(item, x):
                x[0] = first(x) + second(x)

            try:
                k[1](np.zeros(1))
            except IndexError as error:
                return [str(error).split("\\n")[1].strip(), bool(k._specialiser.function.overloads)]

        print(json.dumps([outcome(gap) for gap in json.loads(os.environ["GAPS"])]))
    """
    lines = ['File "helpers.py", line 2, in <lambda>', 'File "helpers.py", line 8, in <lambda>']
    assert run(source, V=1, GAPS=[0]) == [[lines[0], True]]
    assert run(source, V=7, GAPS=[0, 3]) == [[lines[1], False], [lines[1], True]]
