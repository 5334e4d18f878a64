"""First contact, and the manners of a guest in the user's process."""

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


def test_importing_too_late_is_explained(python, sycl):
    script = (
        "import dpctl; print(len(dpctl.get_devices())); import numba_rt as rt; rt.Device('cpu')"
    )
    done = python(script, check=False)
    assert done.stdout.strip() != "0" or "Import numba_rt before" in done.stderr


def test_import_leaves_the_compiler_and_executables_for_later(python):
    python(
        """
        import sys, numba_rt as rt

        later = ("codegen", "front_end", "language", "executable", "compat")
        assert not [n for n in sys.modules if n.startswith("numba_rt.") and n.endswith(later)]
        assert set(rt.__all__) <= set(dir(rt))
        from numba_rt import *
        assert capture is rt.capture is sys.modules["numba_rt.executable.binding"].capture
        """
    )


def test_no_import_takes_the_compilers_lock(python):
    """A thread that compiles holds it, and may be waiting for that import."""
    python(
        """
        import importlib, pkgutil, numba_rt as rt
        from numba.core import event

        with event.install_recorder("numba:compiler_lock") as recorder:
            for module in pkgutil.walk_packages(rt.__path__, "numba_rt."):
                if "._" not in module.name:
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
