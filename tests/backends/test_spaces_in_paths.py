"""Intel's driver, installed in a path with spaces."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from numba_rt.backends.sycl.intel_cpu import icd
from numba_rt.backends.sycl.intel_cpu.driver_path import without_spaces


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


def test_the_driver_runs(python, installation, temporary):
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
