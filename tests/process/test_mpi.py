"""Jobs of several ranks on this machine, and what a rank does without a communicator."""

import itertools
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mpi_cases import CASES, pending

import numba_rt as rt
from numba_rt.backends.sycl.intel_cpu import icd
from numba_rt.backends.sycl.intel_cpu.driver_path import without_spaces
from numba_rt.base import cgroups, ranks, settings
from numba_rt.base.ranks import Placement

TESTS = Path(__file__).parent
HEAT = TESTS.parents[1] / "examples/heat.py"


def mpiexec(*command, **settings):
    """With the launcher of the mpich wheel."""
    ignored = ("OCL_ICD_FILENAMES", "NUMBA_RT_NUM_THREADS", "NUMBA_RT_DEVICE", "DPCPP_CPU_NUM_CUS")
    inherited = {name: value for name, value in os.environ.items() if name not in ignored}
    return subprocess.run(
        [Path(sys.executable).with_name("mpiexec"), *map(str, command)],
        env=inherited | {"MPIEXEC_TIMEOUT": "400"} | settings,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def printed(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_three_ranks(tmp_path):
    """One job for all cases and devices, since starting ranks is most of the cost."""
    devices = ["host"] + ["opencl:cpu"] * any(d.name.startswith("opencl:cpu") for d in rt.devices())
    done = mpiexec("-n", 3, sys.executable, TESTS / "mpi_cases.py", tmp_path, *devices)
    assert "".join(path.read_text() for path in tmp_path.glob("*.failure")) == ""
    assert printed(done) + done.stderr == ""
    passed = json.loads((tmp_path / "passed.json").read_text())
    assert passed == [[name, device] for device in devices for name in CASES]


def test_heat_on_two_ranks_equals_numpy(device, tmp_path):
    """The example itself compares the ranks' field with that of one process, bit for bit."""
    path = tmp_path / "two ranks.ppm"
    done = mpiexec("-n", 2, sys.executable, HEAT, path, NUMBA_RT_DEVICE=device.name)
    assert printed(done).count(f"4 slabs of 2 ranks equal one on {device}") == 1

    heat = runpy.run_path(str(HEAT))
    u = heat["initial_field"]()
    for _ in range(heat["STEPS"]):
        around = sum(np.roll(u, shift, axis) for shift in (1, -1) for axis in range(3))
        u[1:-1, 1:-1, 1:-1] = ((2 * u + around) / 8)[1:-1, 1:-1, 1:-1]
    heat["write_picture"](expected := tmp_path / "numpy.ppm", u[len(u) // 2])
    ours, theirs = (np.fromfile(p, "u1").astype(int) for p in (path, expected))
    np.testing.assert_allclose(ours, theirs, atol=1)


def test_the_manuals_samples_on_two_ranks():
    page = (TESTS.parents[1] / "docs/mpi.md").read_text()
    script = "\n".join([*re.findall(r"```python\n(.*?)```", page, re.DOTALL), "print(comm.size)"])
    assert printed(mpiexec("-n", 2, sys.executable, "-c", script)).count("2") == 2


def test_ranks_take_devices_in_turn_and_share_the_cores(sycl, tmp_path):
    """Intel's driver is registered under two names, which makes two devices. MPI is not started."""
    driver = icd.wheels_driver()
    driver, twin = map(without_spaces, (driver, max(driver.parent.glob(f"{driver.name}.*"))))
    script = """if True:
        import json, os, sys, numba_rt as rt

        @rt.kernel
        def k(item, x):
            x[item.get_id(0)] = 5

        k[2](x := rt.zeros(2))
        names = [x.device.name, *(rt.Device(s).name for s in ("cpu", "opencl:cpu:0", "host"))]
        threads = [device._driver.info.compute_units for device in (rt.Device("host"), x.device)]
        masks = [os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")]
        confined = set().union(*(mask for mask in masks if mask != os.sched_getaffinity(0)))
        saved = k.bind(2, x).save(sys.argv[1])
        facts = [names, threads, float(x[1]), saved, "mpi4py" in sys.modules]
        facts.append(sorted(os.sched_getaffinity(0)))
        os.write(1, f"{json.dumps([facts, sorted(confined)])}\\n".encode())
    """
    command = ("-n", 2, sys.executable, "-c", script, tmp_path / "bundle")
    lines = printed(mpiexec(*command, OCL_ICD_FILENAMES=f"{driver}:{twin}")).splitlines()
    cores = sorted(os.sched_getaffinity(0))
    share = max(1, len(cores) // 2)
    assert len(lines) == 2
    for rank, (facts, confined) in enumerate(sorted(map(json.loads, lines))):
        names = [f"opencl:cpu:{rank}"] * 2 + ["opencl:cpu:0", "host"]
        assert facts == [names, [share] * 2, 5, rank == 0, False, cores]
        if len(cores) > 1:  # the driver's threads
            assert confined and set(confined) <= set(cores[rank * share :][:share])


def test_the_launchers_cores_are_found_from_a_bound_rank_behind_a_wrapper():
    script = (
        f"import os, runpy; ranks = runpy.run_path({ranks.__file__!r});"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "os.sched_setaffinity(os.getppid(), os.sched_getaffinity(0));"
        "print(sorted(ranks['_cores_of_launcher']()))"
    )
    done = mpiexec(
        "-n", 1, shutil.which("sh"), "-c", '"$@"; exit', "sh", sys.executable, "-c", script
    )
    assert json.loads(printed(done)) == sorted(os.sched_getaffinity(0))


@pytest.mark.parametrize(
    ("own", "launcher", "count", "threads"),
    [
        pytest.param(64, 64, 4, 16, id="unbound"),
        pytest.param(16, 64, 4, 16, id="bound to cores"),
        pytest.param(32, 64, 4, 16, id="bound to sockets"),
        pytest.param(1, 64, 4, 1, id="bound to one core"),
        pytest.param(8, 8, 3, 2, id="a part of the node"),
        pytest.param(2, 2, 5, 1, id="more ranks than cores"),
        pytest.param(8, 0, 2, 4, id="a hidden launcher"),
        pytest.param(8, 64, 1, 8, id="alone"),
    ],
)
def test_the_share_of_larger_nodes(monkeypatch, own, launcher, count, threads):
    for name, value in {"PMI_RANK": 0, "MPI_LOCALRANKID": 0, "MPI_LOCALNRANKS": count}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("NUMBA_RT_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(own)))
    monkeypatch.setattr(ranks, "_cores_of_launcher", lambda: set(range(launcher)))
    monkeypatch.setattr(cgroups, "cpu_quota", lambda: 1000)
    assert settings.host_threads() == threads
    monkeypatch.setenv("NUMBA_RT_NUM_THREADS", "7")
    assert settings.host_threads() == 7


@pytest.mark.parametrize("dealt", ["in blocks", "in turn"])
def test_the_shares_of_a_node_do_not_overlap(monkeypatch, dealt):
    node = set(range(48))
    monkeypatch.setattr(ranks, "_cores_of_launcher", lambda: node)
    for sockets, per_socket in itertools.product((1, 2, 3, 4), (1, 2, 3, 4, 6)):
        count, size, taken = sockets * per_socket, len(node) // sockets, []
        for rank in range(count):
            socket = rank // per_socket if dealt == "in blocks" else rank % sockets
            own = set(range(socket * size, (socket + 1) * size))
            monkeypatch.setattr(os, "sched_getaffinity", lambda pid, own=own: own)
            monkeypatch.setattr(ranks, "placement", lambda r=rank, n=count: Placement(r, r, n))
            share = ranks.share_of_cores()
            assert share <= own
            taken += share
        assert len(taken) == len(set(taken)) == len(node) // count * count


SLURM = "SLURM_STEP_TASKS_PER_NODE=4(x2),3 SLURM_LOCALID=2"


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ("", (0, 0, 1)),
        (
            "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE=4",
            (5, 1, 4),
        ),
        ("PALS_RANKID=13 PALS_LOCAL_RANKID=1 PALS_LOCAL_SIZE=12", (13, 1, 12)),
        (f"{SLURM} SLURM_NODEID=1", (0, 2, 4)),
        (f"{SLURM} SLURM_NODEID=2", (0, 2, 3)),
        (f"{SLURM} SLURM_NODEID=0 PMI_RANK=9 MPI_LOCALRANKID=1 MPI_LOCALNRANKS=8", (9, 1, 8)),
        ("SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_TASKS_PER_NODE=8", (0, 0, 1)),
        ("PMI_RANK=1 MPI_LOCALRANKID= MPI_LOCALNRANKS=two", (0, 0, 1)),
    ],
)
def test_other_launchers(monkeypatch, environment, expected):
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", dict(pair.split("=") for pair in environment.split()))
        found = ranks.placement()
    assert found == expected


def test_a_buffer_is_the_arrays_own_memory_where_it_can_be(device):
    x = rt.zeros((2, 3), usm_type="shared", device=device)
    for mode in ("r", "w", "rw"):
        with rt.mpi_buffer(x, mode) as buffer:
            assert np.shares_memory(buffer, np.asarray(x))
            assert buffer.flags.writeable == ("w" in mode)
    assert np.asarray(x).flags.writeable


def test_a_staged_buffer_is_written_back_unless_the_block_raises(device):
    x = pending(rt.zeros(6, "i8", device=device), 10)
    with rt.mpi_buffer(x[::2], "rw") as buffer:
        assert buffer.flags.c_contiguous
        buffer *= -1
    with pytest.raises(KeyError), rt.mpi_buffer(x[::2], "rw") as buffer:
        buffer[:] = 0
        raise KeyError
    assert x.to_numpy().tolist() == [-10, 11, -12, 13, -14, 15]
    for mode in ("r", "w", "rw"):
        with pytest.raises(ValueError, match="negative"), rt.mpi_buffer(pending(x, -1)[::2], mode):
            pytest.fail("the kernel's error should come first")


def test_a_buffer_follows_dpnps_pending_work(dpnp):
    for usm_type in ("device", "shared"):
        x = dpnp.zeros(1_000_000, usm_type=usm_type)
        view = rt.asarray(x)
        for _ in range(10):
            x += 1
        with rt.mpi_buffer(view, "rw") as buffer:
            buffer *= 2
        assert (x + 1 == 21).all()


def test_bad_input():
    x = np.zeros(3)
    with pytest.raises(ValueError, match="mode must be"), rt.mpi_buffer(x, "a"):
        pass
    read_only = np.broadcast_to(x, (2, 3))
    with pytest.raises(rt.LaunchError, match="read-only"), rt.mpi_buffer(read_only, "w"):
        pass
    with rt.capture("host"), pytest.raises(rt.CaptureError, match="mpi_buffer"), rt.mpi_buffer(x):
        pass
    with pytest.raises(rt.ArgumentError, match=r"such as MPI\.COMM_WORLD, not 'world'"):
        rt.all_reduce([x], comm="world")
