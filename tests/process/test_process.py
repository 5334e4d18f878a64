"""First contact, and leaving the user's process as it was."""

import textwrap

import pytest
from framework_support import require

import numba_rt as rt

WITHOUT_DPCTL = "import sys; sys.modules['dpctl'] = None\n"


def command(*words):
    run = "runpy.run_module('numba_rt', run_name='__main__')"
    return f"import runpy, sys; sys.argv[1:] = {words}; {run}"


def test_info_lists_every_device(python):
    printed = python(command("info")).stdout
    assert all(device.name in printed for device in rt.devices())
    assert rt.__version__ in printed


def test_info_says_why_a_device_is_missing(python):
    printed = python(WITHOUT_DPCTL + command("info")).stdout
    assert "There is no SYCL device" in printed and "The default is host" in printed


def test_demo(python):
    assert python(command("demo")).stdout.count("correct") == len(rt.devices())


def test_the_default_device(python, sycl):
    script = "import numba_rt as rt; print(rt.zeros(1).device)"
    assert python(script).stdout.strip() != "host"
    assert python(script, NUMBA_RT_DEVICE="host").stdout.strip() == "host"
    assert "NUMBA_RT_DEVICE = 'tpu'" in python(script, check=False, NUMBA_RT_DEVICE="tpu").stderr


def test_the_cpu_device_is_found_after_importing_dpnp(python, sycl):
    python("import dpnp, numba_rt as rt; assert rt.asarray(dpnp.ones(1)).device.name != 'host'")


@pytest.mark.parametrize("selector", ["*:*", "opencl:cpu"])
def test_importing_too_late_is_never_silent(python, sycl, tmp_path, selector):
    script = """
        import dpctl
        dpctl.get_devices()
        import numba_rt as rt
        print(rt.zeros(1).device)
        rt.Device("opencl:cpu")
    """
    no_drivers = {"OCL_ICD_VENDORS": str(tmp_path), "ONEAPI_DEVICE_SELECTOR": selector}
    done = python(script, check=False, **no_drivers)
    warning, error = (line for line in done.stderr.splitlines() if "Import numba_rt before" in line)
    assert done.stdout == "host\n" and "RuntimeWarning" in warning and "DeviceError" in error
    done = python("import numba_rt\n" + textwrap.dedent(script), **no_drivers)
    assert (done.stdout, done.stderr) == (f"{sycl}\n", "")


@pytest.mark.parametrize("selector", ["level_zero:*", "*:gpu", "!opencl:*", "*:*;!*:cpu"])
def test_a_device_that_the_user_hid_is_not_missed(python, sycl, selector):
    script = "import dpctl, numba_rt as rt; print(rt.Device())"
    done = python(script, ONEAPI_DEVICE_SELECTOR=selector)
    assert "opencl:cpu" not in done.stdout + done.stderr


def test_signal_handlers_survive_a_queue_that_dpctl_makes(python, sycl):
    script = """
        import signal, numba_rt, dpctl

        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        dpctl.SyclQueue("opencl:cpu").submit_barrier().wait()
        signal.raise_signal(signal.SIGUSR1)
    """
    assert python(script).stdout == "handled\n"


CHILDS_WORK = """
import multiprocessing, os, sys
import numpy as np
if os.environ["IMPORTER"] == "parent":
    import numba_rt

def work():
    import numba_rt as rt

    @rt.kernel
    def slow(item, x, n):
        s = 0.0
        for _ in range(n):
            s = s * 0.5 + 1.0
        x[0] = s
        print("printed", n)

    @rt.kernel
    def fail(item, x):
        raise ValueError("reported")

    x = rt.zeros(1)
    slow.compile_for(1, x, 1), fail.compile_for(1, x)
    rt.call_kernel_async(slow, 1, [], x, 50_000_000)
    rt.copy(np.memmap(os.environ["FILE"], "f8", "r+"), x)
    rt.call_kernel_async(fail, 1, [], x)

if __name__ == "__main__":
    np.zeros(1).tofile(os.environ["FILE"])
    child = multiprocessing.get_context(os.environ["METHOD"]).Process(target=work)
    child.start(), child.join()
    print(child.exitcode, np.fromfile(os.environ["FILE"]))
"""


@pytest.mark.parametrize(
    ("method", "importer"),
    [
        ("fork", "parent"),
        ("fork", "child"),
        ("forkserver", "parent"),
        pytest.param("forkserver", "child", marks=pytest.mark.slow),
        pytest.param("spawn", "parent", marks=pytest.mark.slow),
    ],
)
def test_a_multiprocessing_child_finishes_its_work(python, device, tmp_path, method, importer):
    settings = {"METHOD": method, "IMPORTER": importer, "FILE": str(tmp_path / "result")}
    done = python(CHILDS_WORK, NUMBA_RT_DEVICE=device.name, **settings)
    assert done.stdout == "printed 50000000\n0 [2.]\n"
    assert done.stderr.count("ValueError: reported") == 1


def test_import_leaves_the_compiler_and_executables_for_later(python):
    python(
        """
        import importlib.util, sys, numba_rt as rt

        later = {"dpctl", "proclimits", "tqdm"} | {
            f"numba_rt.{name}"
            for name in (
                "backends.host.codegen backends.sycl.codegen frontend.whole_kernel "
                "frontend.builtins ir.parser offload.pipeline executable compat"
            ).split()
        }
        assert not later & set(sys.modules)
        assert all(importlib.util.find_spec(name) for name in later if "." in name)
        assert set(rt.__all__) <= set(dir(rt))
        from numba_rt import *
        assert capture is rt.capture is sys.modules["numba_rt.executable.capture"].capture
        """
    )


@pytest.mark.parametrize("before", ["pass", "gc.disable()", "gc.freeze()"])
def test_import_leaves_the_garbage_collector_as_it_was(python, before):
    python(
        f"""
        import gc
        {before}
        state = gc.isenabled(), gc.get_freeze_count() > 0
        import numba_rt
        assert (gc.isenabled(), gc.get_freeze_count() > 0) == state
        """
    )


@pytest.mark.parametrize("absent", [("torch", "jax"), ()], ids=["alone", "with frameworks"])
def test_no_import_takes_the_compilers_lock(python, absent):
    """A thread that compiles holds it, and may be waiting for that import."""
    for name in {"torch", "jax"}.difference(absent):
        require(name)
    python(
        f"""
        import importlib, pkgutil, numba_rt as rt
        from numba.core import event

        with event.install_recorder("numba:compiler_lock") as recorder:
            for module in pkgutil.walk_packages(rt.__path__, "numba_rt."):
                if "._" not in module.name and module.name.split(".")[1] not in {absent}:
                    importlib.import_module(module.name)
            assert not recorder.buffer
            rt.kernel(lambda item: None)
            assert recorder.buffer
        """
    )


def test_the_host_needs_no_dpctl_and_no_compiler(python):
    python(
        """
        import sys, numpy as np, numba_rt as rt

        @rt.kernel
        def k(item, x):
            x[item.get_id(0)] = 1

        k[4](x := np.zeros(4))
        assert x.all() and "dpctl" not in sys.modules
        """,
        PATH="",
    )


def test_other_numba_code_is_unchanged(python):
    python("""
        import numba, numpy as np, numba_rt as rt

        def compute(x):
            return x[0] * 0.1 + 1 // int(x[1])

        helper = numba.njit(compute)

        @rt.kernel
        def k(item, x, out):
            out[0] = helper(x)

        x, out = np.float32([3, 2]), np.zeros(1)
        k[1](x, out)
        assert out[0] == np.float32(3) * np.float32(0.1)
        assert helper(x) == 3 * 0.1
        assert numba.njit(lambda: np.ones(3).sum())() == 3
        try:
            helper(np.float32([3, 0]))
        except ZeroDivisionError:
            pass
        else:
            raise SystemExit("njit no longer raises")
    """)
