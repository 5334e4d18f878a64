"""Threads, exit, signals, fork, pools and backlogs: each script of scenarios/ in its own process.

SURVIVAL_EXITS and SURVIVAL_LAUNCHES set how often a process exits and launches.
"""

import os
import signal
from pathlib import Path

import pytest

EXITS = int(os.environ.get("SURVIVAL_EXITS", "1"))
LAUNCHES = os.environ.get("SURVIVAL_LAUNCHES", "20000")


@pytest.fixture
def scenario(python, device):
    def run(name, **options):
        source = (Path(__file__).with_name("scenarios") / f"{name}.py").read_text()
        return python(source, NUMBA_RT_DEVICE=device.name, **options)

    return run


@pytest.mark.parametrize("name", ["threads", "signals", "forking", "pools"])
def test_scenario(scenario, name):
    assert scenario(name).stderr == ""


def test_unwaited_launches_keep_memory_flat(scenario):
    done = scenario("backlog", LAUNCHES=LAUNCHES)
    print(done.stdout)
    assert done.stderr == ""


def test_exit(scenario):
    for _ in range(EXITS):
        for ending, status in [("normal", 0), ("exception", 1), ("daemons", 0)]:
            done = scenario("exiting", ENDING=ending, check=False)
            assert done.returncode == status, done.stderr
            assert done.stdout == "reached 0\nreached 200\nreached 200\n"
            assert done.stderr.splitlines()[-1:] == ["RuntimeError: uncaught"] * status

    done = scenario("exiting", ENDING="interrupted", check=False)
    assert (done.returncode, done.stdout) == (-signal.SIGINT, "reached 0\n"), done.stderr
