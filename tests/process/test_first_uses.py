"""What is imported or made on first use must not hang another thread, or a forked child."""

from pathlib import Path

import pytest

BUNDLE = Path(__file__).parents[1] / "bundles" / "version_1"
START = """
import os, signal, sys, threading, time, warnings
import numba, numba_rt as rt
from numba.core.compiler_lock import global_compiler_lock

warnings.filterwarnings("ignore", "This process .* is multi-threaded")
signal.alarm(60)

def add(item, x):
    x[item.get_id(0)] += 1

def loop(x):
    for i in rt.prange(x.size):
        x[i] += 1

def launch(kernel):
    kernel[4](x := rt.zeros(4, device="host"))
    assert x.to_numpy().tolist() == [1] * 4

def in_child(function):
    if not (child := os.fork()):
        signal.alarm(30)
        function()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_first_compilation_beside_numbas_first_decorator(python):
    script = """
kernel = rt.kernel(add, cache=False)
with global_compiler_lock:
    threading.Thread(target=numba.njit, args=[loop]).start()
    time.sleep(0.2)
    launch(kernel)
"""
    assert python(START + script).stderr == ""


def test_a_fork_beside_a_first_kernel(python):
    script = """
def decorate_meanwhile():
    threading.Thread(target=rt.kernel, args=[add]).start()
    time.sleep(0.2)

# Hooks that were registered earlier run later, so this one has the compiler's lock.
during_fork.append(decorate_meanwhile)
in_child(lambda: launch(rt.kernel(add, cache=False)))
"""
    hook = "import os; during_fork = []; os.register_at_fork(before=lambda: during_fork.pop()())"
    assert python(hook + START + script).stderr == ""


@pytest.mark.parametrize(
    "use",
    [
        "rt.device_func('i8(i8)')(lambda a: a)",
        "rt.dpjit(loop)(rt.zeros(4))",
        "rt.USMNdArray",
        f"rt.Executable.load({str(BUNDLE)!r}, device=rt.Device()).replay()",
        "rt.copy(rt.zeros((4, 4))[:, ::2], rt.ones((4, 2))).wait()",
    ],
    ids=["device_func", "dpjit", "old name", "bundle", "copy"],
)
def test_numbas_context_is_never_made_under_the_compilers_lock(python, device, use):
    """Another thread's first decorator takes the context's lock and that one in reverse order."""
    script = f"""
from numba.core.cpu import CPUContext

init, was_locked = CPUContext.init, []
CPUContext.init = lambda self: was_locked.append(global_compiler_lock.is_locked()) or init(self)
{use}
numba.njit(loop)
assert was_locked == [False]
"""
    python(START + script, NUMBA_RT_DEVICE=device.name)


def test_a_fork_waits_for_a_call_of_llvm(python):
    script = """
from llvmlite.binding import ffi

def call_slowly():
    with ffi.lib._lock:
        is_inside.set()
        time.sleep(0.3)

is_inside, kernel = threading.Event(), rt.kernel(add, cache=False)
threading.Thread(target=call_slowly).start()
is_inside.wait()
in_child(lambda: launch(kernel))
"""
    assert python(START + script).stderr == ""


def test_late_imports_are_under_the_lock_that_a_fork_waits_for(python, device, tmp_path):
    """The second process finds its kernel on disk, and so has not imported the front end."""
    script = """
class Watcher:
    def find_spec(name, path=None, target=None):
        if name.startswith("numba_rt."):
            (guarded if global_compiler_lock.is_locked() else unguarded).append(name)

guarded, unguarded = [], []
sys.meta_path.insert(0, Watcher)
kernel, x = rt.kernel(add), rt.zeros(4)
kernel[4](x)
exec(os.environ["USES"])
assert guarded and not unguarded, unguarded
"""
    bundle = repr(str(tmp_path / "bundle"))
    for uses in (
        f"kernel.bind(4, x).save({bundle}); rt.dpjit(loop); rt.USMNdArray",
        f"rt.Executable.load({bundle}).replay(); kernel.overloads; rt.compile_batch([])",
        "kernel.inspect_types(); kernel.compile_for(4, x).speed_report",
    ):
        python(START + script, NUMBA_RT_DEVICE=device.name, USES=uses)


def test_a_forked_child_starts_no_workers_for_a_device_that_it_cannot_use(python, sycl):
    script = f"""
import pytest

def compile_for_the_host():
    launch(rt.kernel(add, cache=False))
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)

rt.Queue({sycl.name!r})
in_child(compile_for_the_host)
"""
    assert python(START + script).stderr == ""


@pytest.mark.parametrize(
    ("use", "slow"),
    [
        ("rt.devices", "dpctl"),
        ("rt.devices", "proclimits._sensor"),
        ("lambda: __import__('dpctl')", "dpctl._sycl_queue"),
    ],
)
def test_a_fork_waits_for_the_import_of_another_library(python, sycl, use, slow):
    script = f"""
import importlib.machinery

class Slow(importlib.machinery.SourceFileLoader):
    def exec_module(self, module):
        is_inside.set()
        time.sleep(0.3)
        self.loader.exec_module(module)

    def create_module(self, spec):
        return self.loader.create_module(spec)

class Finder:
    def find_spec(name, path=None, target=None):
        if name == {slow!r}:
            spec = importlib.machinery.PathFinder.find_spec(name, path)
            spec.loader, real = Slow(name, spec.origin), spec.loader
            spec.loader.loader = real
            return spec

is_inside = threading.Event()
sys.meta_path.insert(0, Finder)
threading.Thread(target={use}).start()
is_inside.wait()
in_child(lambda: (rt.Device("host"), __import__("dpctl").SyclQueue))
"""
    assert python(START + script).stderr == ""


def test_looking_for_an_old_module_imports_nothing(python):
    """A finder runs under the lock of all imports, so it must not wait for another thread's."""
    script = """
from importlib.util import find_spec

assert find_spec("numba_rt.core") and not find_spec("numba_rt.no_such_module")
assert "numba_rt.compat" not in sys.modules

from numba_rt import _late_names
from numba_rt.compat import paths
assert set(_late_names.OLD_MODULES) == set(paths._OLD_MODULES)
"""
    python(START + script)
