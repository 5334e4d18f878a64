import collections
import compileall
import gc
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import numpy as np
import pytest

import numba_rt as rt
from numba_rt.backends.sycl.workers import emitter

SYCL = "opencl:cpu"
SHARED_CACHE = "CONFORMANCE_CACHE_DIR"
QUICK_CASES = 2  # of a parametrised test, for each device
# This process's import of numba_rt has set these; a user's shell has not.
SET_BY_IMPORT = ("OCL_ICD_FILENAMES", "CL_DISABLE_STACK_TRACE")


def pytest_addoption(parser):
    parser.addoption(
        "--device",
        action="append",
        help="run only the tests that take any device, on this one; it may be given again",
    )


def pytest_generate_tests(metafunc):
    devices = metafunc.config.getoption("--device") or ["host", SYCL]
    simulator = [] if metafunc.config.getoption("--device") else ["simulator"]
    chosen = [mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")]
    for fixture, values in (("device", devices), ("anywhere", devices + simulator)):
        if fixture in metafunc.fixturenames and fixture not in chosen:
            metafunc.parametrize(fixture, values, indirect=True)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(config, items):
    mark_slow(items)
    if devices := config.getoption("--device"):
        kept = [item for item in items if device_of(item) in devices]
        config.hook.pytest_deselected(items=[i for i in items if device_of(i) not in devices])
        items[:] = kept


def mark_slow(items):
    """The tests of processes and frameworks are slow, and so is a sweep after its first cases."""
    cases = collections.Counter()
    for item in items:
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        cases[sweep := (item.path, item.originalname, device_of(item))] += 1
        if folder in ("process", "frameworks") or (folder != "unit" and cases[sweep] > QUICK_CASES):
            item.add_marker(pytest.mark.slow)


def device_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return parameters.get("device", parameters.get("anywhere"))


def pytest_configure(config):
    # Hundreds of tests start a process, and PYTHONDONTWRITEBYTECODE may be set.
    compileall.compile_dir(Path(rt.__file__).parent, quiet=2)
    gc.set_threshold(50_000)  # numba makes many objects, and keeps most
    folder = tempfile.TemporaryDirectory(prefix="numba_rt-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ["NUMBA_RT_CACHE_DIR"] = folder.name
    os.environ.setdefault(SHARED_CACHE, os.path.join(folder.name, "conformance"))  # for workers too
    os.environ.pop("NUMBA_RT_CACHE_SIZE", None)
    os.environ["NUMBA_RT_VERIFY_IR"] = "1"
    if shutil.which("spirv-val"):
        emitter.emit = validating(emitter.emit)
    elif os.environ.get("CI"):
        raise pytest.UsageError("CI needs spirv-val, from the package spirv-tools")


def pytest_runtest_logstart():
    """No collection need look again at the millions of objects that numba keeps."""
    gc.collect()
    gc.freeze()


def pytest_report_header():
    validator = shutil.which("spirv-val") or "not found, so SPIR-V modules go unvalidated"
    return [f"devices: {', '.join(map(str, rt.devices()))}", f"spirv-val: {validator}"]


def validating(emit):
    """Every module that any test produces must pass spirv-val."""

    def emit_and_validate(text, *, as_assembly=False):
        code = emit(text, as_assembly=as_assembly)
        if not as_assembly:
            check = subprocess.run(["spirv-val", "-"], input=code, capture_output=True)
            assert check.returncode == 0, check.stderr.decode()
        return code

    return emit_and_validate


@pytest.fixture(autouse=True)
def cache_dir(monkeypatch, request):
    """Each test starts with an empty disk cache, so its kernels are compiled and validated.

    The conformance tests share one, so that a kernel passes the front end once for all devices.
    """
    with tempfile.TemporaryDirectory(dir=os.environ["NUMBA_RT_CACHE_DIR"]) as own:
        folder = os.environ[SHARED_CACHE] if request.path.parent.name == "conformance" else own
        monkeypatch.setenv("NUMBA_RT_CACHE_DIR", folder)
        yield Path(folder)


@pytest.fixture(scope="session")
def sycl():
    """On x86-64 a missing SYCL device is a failure."""
    if platform.machine() != "x86_64":
        pytest.skip(f"dpctl has no wheels for {platform.machine()}")
    return rt.Device(SYCL)


@pytest.fixture(scope="session")
def dpnp(sycl):
    import dpnp

    return dpnp


def requested_device(request):
    return request.getfixturevalue("sycl") if request.param == SYCL else rt.Device(request.param)


@pytest.fixture
def device(request):
    """The host and the SYCL device in turn, or those that --device names."""
    return requested_device(request)


@pytest.fixture
def launch(device):
    """Runs a kernel on the device, on copies of NumPy arguments, and copies them back."""
    return launcher(device)


def launcher(device):
    def run(kernel, space, *args):
        moved = [rt.to_device(a, device=device) if isinstance(a, np.ndarray) else a for a in args]
        rt.call_kernel(kernel, space, *moved)
        for original, copy in zip(args, moved, strict=True):
            if isinstance(original, np.ndarray):
                original[...] = copy.to_numpy()
        return args[-1]

    return run


@pytest.fixture
def anywhere(request):
    """Like `launch`, and in the simulator too."""
    if request.param == "simulator":
        return lambda kernel, space, *args: (
            rt.kernel_api.call_kernel(kernel, space, *args) or args[-1]
        )
    return launcher(requested_device(request))


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, and returns the finished process."""

    def run(source, *, check=True, **settings):
        script = tmp_path / "a script.py"
        script.write_text(textwrap.dedent(source))
        inherited = {k: v for k, v in os.environ.items() if k not in SET_BY_IMPORT}
        done = subprocess.run(
            [sys.executable, script],
            env=inherited | settings,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def like_numpy(device):
    """Checks a dpjit function on the device against an oracle, by default its own Python.

    The results and the arguments afterwards must agree, in dtypes too.
    """

    def fetched(value):
        return value.to_numpy() if isinstance(value, rt.USMArray) else value

    def check(function, *args, oracle=None, rtol=1e-12):
        moved = [rt.to_device(a, device=device) if isinstance(a, np.ndarray) else a for a in args]
        copies = [a.copy(order="K") if isinstance(a, np.ndarray) else a for a in args]
        results = function(*moved), (oracle or function.py_func)(*copies)
        got, expected = (r if isinstance(r, tuple) else (r,) for r in results)
        for ours, theirs in zip((*got, *moved), (*expected, *copies), strict=True):
            if theirs is not None:
                is_array = isinstance(theirs, np.ndarray)
                np.testing.assert_allclose(fetched(ours), theirs, rtol, strict=is_array)

    return check
