"""Threads, exit, signals, fork, pools, backlogs and faults: each script of scenarios/ runs in a
process of its own.

SURVIVAL_EXITS and SURVIVAL_LAUNCHES set how often a process exits and launches.
"""

import os
import signal
import subprocess
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
EXITS = int(os.environ.get("SURVIVAL_EXITS", "1"))
LAUNCHES = os.environ.get("SURVIVAL_LAUNCHES", "10000")


@pytest.fixture
def scenario(python, device):
    def run(name, **options):
        source = (TESTS / "scenarios" / f"{name}.py").read_text()
        return python(source, NUMBA_RT_DEVICE=device.name, **options)

    return run


@pytest.mark.parametrize("name", ["threads", "signals", "forking", "pools", "saving"])
def test_scenario(scenario, name):
    assert scenario(name).stderr == ""


@pytest.mark.parametrize("threads", ["1", "2"])
def test_ctrl_c_stops_launches_on_the_host(python, threads):
    source = (TESTS / "scenarios" / "stopping.py").read_text()
    assert python(source, NUMBA_RT_DEVICE="host", NUMBA_RT_NUM_THREADS=threads).stderr == ""


def test_ctrl_c_stops_a_launch_that_was_too_large_for_the_main_threads_stack(python):
    script = """
        import os, resource, signal, threading
        import numpy as np
        import numba_rt as rt

        @rt.kernel
        def spin(item, flags):
            own = rt.PrivateArray(2048, np.int64, fill_zeros=True)
            rt.AtomicRef(flags, 0).store(1)
            while rt.AtomicRef(flags, 1).load() == 0:
                own[flags[2]] += 1
            flags[2] = own[flags[3]]

        def press():
            while not flags[0]:
                os.sched_yield()
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin.compile_for(1, flags := np.zeros(4, np.int64))
        resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))
        threading.Thread(target=press, daemon=True).start()
        try:
            spin[1](flags)
        except KeyboardInterrupt:
            flags[1] = 1
            spin[1](flags)
            print("stopped")
    """
    assert python(script, NUMBA_RT_DEVICE="host").stdout == "stopped\n"


@pytest.mark.parametrize("way", ["launch", "njit", "replay", "wait again"])
def test_a_second_ctrl_c_ends_a_process_whose_driver_never_ends(scenario, device, way):
    if device.name == "host":
        pytest.skip("its launches stop")
    done = scenario("endless_on_a_driver", WAY=way, check=False)
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "control is back\n"), done.stderr


def test_unwaited_launches_keep_memory_flat(scenario):
    done = scenario("backlog", LAUNCHES=LAUNCHES)
    print(done.stdout)
    assert done.stderr == ""


@pytest.mark.parametrize(("ending", "status"), [("exception", 1), ("daemons", 0)])
def test_exit(scenario, ending, status):
    for _ in range(EXITS):
        done = scenario("exiting", ENDING=ending, check=False)
        assert done.returncode == status, done.stderr
        assert done.stdout == "reached 0\nreached 200\nreached 200\n"
        assert done.stderr.splitlines()[-1:] == ["RuntimeError: uncaught"] * status


def test_ctrl_c_ends_an_exit_that_waits_for_a_kernel(scenario):
    done = scenario("exiting", ENDING="interrupted", check=False)
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "reached 0\n"), done.stderr


def test_each_call_fails_in_turn(scenario, tmp_path):
    library, headers = tmp_path / "injector.so", TESTS.parents[1] / "csrc"
    command = [
        "cc",
        "-shared",
        "-fPIC",
        "-I",
        headers,
        TESTS.parent / "native" / "injector.c",
        "-o",
        library,
    ]
    subprocess.run([*command, "-ldl"], check=True)
    done = scenario("failing_calls", INJECTOR=str(library))
    print(done.stdout)
    assert done.stderr == ""


def test_killed_workers(python, sycl):
    source = (TESTS / "scenarios" / "killed_workers.py").read_text()
    assert python(source, NUMBA_RT_DEVICE=sycl.name).stderr == ""
