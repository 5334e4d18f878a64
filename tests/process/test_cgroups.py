"""A container's limits, from files that stand for the kernel's."""

import os

import pytest
from proclimits import _cgroup, clear_cache

from numba_rt.base import cgroups, ranks, settings

MIB = 1 << 20


def files_of(version, memory, quota):
    if version == 2:
        return {
            "memory.max": memory or "max",
            "memory.current": 0,
            "cpu.max": f"{quota or 'max'} 100000",
            "cgroup.controllers": "cpu memory",
        }
    return {
        "memory.limit_in_bytes": memory or 2**63 - 4096,
        "memory.usage_in_bytes": 0,
        "cpu.cfs_quota_us": quota or -1,
        "cpu.cfs_period_us": 100000,
    }


def container(folder, version, memory=None, quota=None):
    """The limits are on the parent of the process's group. Returns what stands for /proc/self."""
    root = folder / "groups"
    for group, limits in (("", (None, None)), ("pod", (memory, quota)), ("pod/own", (None, None))):
        (root / group).mkdir()
        for name, value in files_of(version, *limits).items():
            (root / group / name).write_text(f"{value}\n")
    kind = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,cpu,memory"
    (folder / "mountinfo").write_text(f"36 27 0:32 / {root} rw - {kind}\n")
    (folder / "cgroup").write_text("0::/pod/own\n" if version == 2 else "1:cpu,memory:/pod/own\n")
    return {"_PROC_SELF_CGROUP": folder / "cgroup", "_PROC_SELF_MOUNTINFO": folder / "mountinfo"}


@pytest.fixture
def enter(monkeypatch):
    def forget():
        clear_cache()
        cgroups._limits.cache_clear()

    def enter(paths):
        for name, path in paths.items():
            monkeypatch.setattr(_cgroup, name, path)
        forget()

    yield enter
    forget()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("quota", "count", "threads"),
    [
        (None, 1, 64),
        (400_000, 1, 4),
        (250_000, 1, 3),
        (10_000, 1, 1),
        (10_000_000, 1, 64),
        (800_000, 4, 2),
    ],
)
def test_threads_on_a_large_node(enter, monkeypatch, tmp_path, version, quota, count, threads):
    enter(container(tmp_path, version, quota=quota))
    monkeypatch.delenv("NUMBA_RT_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)))
    monkeypatch.setattr(ranks, "placement", lambda: ranks.Placement(0, 0, count))
    assert settings.host_threads() == threads
    monkeypatch.setenv("NUMBA_RT_NUM_THREADS", "7")
    assert settings.host_threads() == 7


@pytest.mark.parametrize("version", [1, 2])
def test_no_limit_on_memory(enter, tmp_path, version):
    enter(container(tmp_path, version))
    assert cgroups.memory_limit() > 2**60


@pytest.mark.parametrize("version", [1, 2])
def test_a_pool_keeps_an_eighth_of_a_small_container(python, device, tmp_path, version):
    script = f"""
        from pathlib import PosixPath
        from proclimits import _cgroup
        vars(_cgroup).update({container(tmp_path, version, 512 * MIB, 50_000)!r})

        import numba_rt as rt
        for size in range(20, 40):
            rt.empty(size << 20, "u1")
        pool = rt.Device().memory_pool
        print(pool.limit, pool.statistics().cached_bytes, len(rt.Device("host").virtual_devices()))
    """
    done = python(script, NUMBA_RT_DEVICE=device.name, NUMBA_RT_NUM_THREADS="")
    limit, cached, threads = map(int, done.stdout.split())
    assert 0 < cached <= limit == 64 * MIB and threads == 1
