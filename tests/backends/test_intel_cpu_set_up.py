"""What Intel's CPU driver needs before it starts, and what it would do to the process."""

import ctypes.util
import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import pytest
from intel_cpu import expect_fault, with_dpctl_alone

from numba_rt.backends.sycl.intel_cpu import icd
from numba_rt.backends.sycl.intel_cpu.driver_path import without_spaces

COUNT_CPUS = "import dpctl; print(len(dpctl.get_devices('opencl', 'cpu')))"


def test_registration(sycl, python):
    files = metadata.files("intel-opencl-rt")
    (vendors,) = {str(file.locate().parent) for file in files if file.suffix == ".icd"}
    assert python(f"import numba_rt; {COUNT_CPUS}", OCL_ICD_VENDORS=vendors).stdout == "1\n"
    expect_fault("registration", python(COUNT_CPUS, OCL_ICD_VENDORS=vendors).stdout == "0\n")


def test_loader_libraries(sycl, python):
    """The selector leaves out Level Zero's adapter, which happens to load them."""
    settings = {
        "OCL_ICD_FILENAMES": str(icd.intels_drivers()[0]),
        "ONEAPI_DEVICE_SELECTOR": "opencl:cpu",
        "LD_LIBRARY_PATH": "",
    }
    assert python(f"import numba_rt; {COUNT_CPUS}", **settings).stdout == "1\n"
    found = python(COUNT_CPUS, **settings).stdout
    if found != "0\n" and ctypes.util.find_library("OpenCL"):
        pytest.skip("the system's OpenCL loader may stand in for the wheel's")
    expect_fault("loader_libraries", found == "0\n")


@pytest.mark.slow
def test_own_cores(sycl, python):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is only one core")
    first_of_two = {"PMI_RANK": "0", "MPI_LOCALRANKID": "0", "MPI_LOCALNRANKS": "2"}
    report = """
        masks = [os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")]
        print(sorted(set().union(*(mask for mask in masks if mask != os.sched_getaffinity(0)))))
    """
    script = """
        import os, numba_rt as rt
        from numba_rt.base import ranks

        @rt.kernel
        def k(item, x):
            x[item.get_id(0)] = 1

        k[1 << 20](rt.empty(1 << 20, device="opencl:cpu"))
        print(sorted(ranks.share_of_cores()))
    """
    share, pinned = map(json.loads, python(script + report, **first_of_two).stdout.splitlines())
    assert set(pinned) <= set(share)

    script = """
        k = build("kernel void k(global long *out) { out[get_global_id(0) % 1000] += 1; }")
        for _ in range(50):
            queue.submit(k, [memory], [1 << 20])
    """
    pinned = json.loads(with_dpctl_alone(python, script + report, **first_of_two).stdout)
    expect_fault("own_cores", not set(pinned) <= set(share), is_a_race=True)


def test_signal_handlers(sycl, python):
    script = """
        import signal, dpctl

        signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
        dpctl.SyclQueue("opencl:cpu").submit_barrier().wait()
        print("started", flush=True)
        signal.raise_signal(signal.SIGUSR1)
    """
    driver = {"OCL_ICD_FILENAMES": str(icd.intels_drivers()[0])}
    assert python(script.replace("dpctl", "numba_rt, dpctl", 1)).stdout == "started\nhandled\n"
    printed = python(script, check=False, **driver).stdout
    assert printed.startswith("started\n")
    expect_fault("signal_handlers", "handled" not in printed)


@pytest.mark.slow
def test_interruptible_waits(sycl, python):
    """The kernel ends when a signal's handler tells it to, or else when a thread gives up."""
    script = """
        import signal, threading, numpy as np, numba_rt as rt

        @rt.kernel
        def hold(item, flag):
            while not rt.AtomicRef(flag, 0).load():
                pass

        hold[1](flag := rt.ones(1, int, device="opencl:cpu", usm_type="shared"))
        (out := np.asarray(flag))[0] = 0
        patience, wait = 20, rt.call_kernel_async(hold, 1, (), flag)[1].wait
    """
    alone = """
        hold = build(WAIT_FOR_OUT)
        patience, wait = 1, lambda: queue.submit(hold, [memory], [1])
    """
    waiting = """
        def end(why):
            out[0] = out[0] or why

        signal.signal(signal.SIGALRM, lambda *_: end(1))
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        (timer := threading.Timer(patience, end, [2])).start()
        wait()
        timer.cancel()
        print(out[0])
    """
    assert python(script + waiting).stdout == "1\n"
    ended_by = with_dpctl_alone(python, alone + waiting, CL_DISABLE_STACK_TRACE="1").stdout
    expect_fault("interruptible_waits", ended_by == "2\n", is_a_race=True)


@pytest.fixture
def temporary(monkeypatch):
    """Not under `tmp_path`, which pytest keeps: the driver has 100 MB."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


@pytest.fixture
def installation(sycl, temporary):
    """A folder that, first on the search path, passes for the wheel's."""
    driver, folder = icd.wheels_driver(), temporary / "my  café"
    (info := folder / "intel_opencl_rt-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: intel-opencl-rt\nVersion: 1\n")
    (info / "RECORD").write_text(f"{driver.name},,\n")
    shutil.copy(driver, folder)
    for neighbour in set(driver.parent.iterdir()) - {driver}:
        (folder / neighbour.name).symlink_to(neighbour)
    return os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))


@pytest.fixture
def driver(temporary):
    (folder := temporary / "a b").mkdir()
    for name in ("driver.so", "data"):
        (folder / name).write_text(name * 10_000)
    return folder / "driver.so"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.slow
def test_path_with_spaces(python, installation, temporary):
    script = """
        import numba_rt as rt

        @rt.kernel
        def k(item, x):
            x[item.get_id(0)] = item.get_id(0)

        k[3](x := rt.zeros(3, "i4", device="opencl:cpu"))
        assert x.to_numpy().tolist() == [0, 1, 2]
        print(open("/proc/self/maps").read())
    """
    loaded = python(script, PYTHONPATH=installation, TMPDIR=str(temporary)).stdout
    assert f"{temporary.resolve()}/numba_rt-{os.geteuid()}/driver-" in loaded

    script = """
        import dpctl.program

        queue = dpctl.SyclQueue("opencl:cpu")
        dpctl.program.create_program_from_source(queue, "kernel void k() {}")
    """
    paths = icd.intels_drivers()[0], Path(installation.split(os.pathsep)[0], "libintelocl.so")
    plain, spaced = (python(script, check=False, OCL_ICD_FILENAMES=str(path)) for path in paths)
    assert plain.returncode == 0, plain.stderr
    expect_fault("path_with_spaces", spaced.returncode != 0)


def test_a_driver_that_cannot_be_copied_is_explained(python, installation, driver):
    script = "import numba_rt as rt; rt.zeros(1, device='host'); rt.Device('opencl:cpu')"
    done = python(script, check=False, PYTHONPATH=installation, TMPDIR=str(driver.parent))
    assert "DeviceError" in done.stderr and "has spaces too. Set TMPDIR" in done.stderr


def test_the_copy_is_shared_kept_repaired_and_renewed(driver):
    with ThreadPoolExecutor(8) as pool:
        (copy,) = set(pool.map(without_spaces, [driver] * 8))
    assert " " not in str(copy.resolve()) and contents(copy.parent) == contents(driver.parent)
    assert without_spaces(copy) == copy
    inode = copy.stat().st_ino
    assert without_spaces(driver).stat().st_ino == inode
    for name in ("data", "driver.so"):
        copy.with_name(name).unlink()
        assert contents(without_spaces(driver).parent) == contents(driver.parent)
    driver.write_text("an upgrade")
    assert without_spaces(driver).read_text() == "an upgrade"


def test_no_code_is_loaded_from_a_folder_that_others_can_write(driver):
    private = without_spaces(driver).parents[1]
    private.chmod(0o777)
    with pytest.raises(OSError, match="only this user"):
        without_spaces(driver)
    private.chmod(0o700)
    private.symlink_to(private.rename(private.with_name("elsewhere")))
    with pytest.raises(OSError, match="only this user"):
        without_spaces(driver)
