import numpy as np
import pytest

import numba_rt as rt

MB = 1 << 20


@pytest.fixture
def pool(device):
    pool = device.memory_pool
    limit = pool.limit
    pool.clear()
    yield pool
    pool.limit = limit


def address(array):
    return array._layout.ctypes.data


def test_a_freed_block_serves_the_next_of_about_its_size(device, pool):
    start = pool.statistics()
    first = rt.empty(MB, "u1", device=device)
    at = address(first)
    assert pool.statistics().used_bytes == start.used_bytes + MB
    del first
    assert pool.statistics() == start._replace(cached_bytes=MB, misses=start.misses + 1)
    others = (
        rt.empty(MB, "u1", device=device, usm_type="host"),
        rt.empty(MB + 1, "u1", device=device),
    )
    assert at not in map(address, others)
    assert address(rt.empty(MB - 1000, "u1", queue=rt.Queue(device))) == at
    assert pool.statistics().hits == start.hits + 1
    del others
    pool.clear()
    assert pool.statistics().cached_bytes == 0


def test_a_block_is_not_reused_under_its_last_command(device, pool):
    source_queue, other = rt.Queue(device), rt.Queue(device)
    results = [rt.empty(MB, queue=source_queue) for _ in range(20)]
    for number, result in enumerate(results):
        source = rt.full(MB, float(number), queue=source_queue)
        rt.copy(result, source[::-1])
        del source
        rt.full(MB, -1.0, queue=other)
    assert [set(np.unique(result.to_numpy())) for result in results] == [{n} for n in range(20)]


def test_the_oldest_blocks_go_beyond_the_limit(device, pool):
    pool.limit = np.int64(3 * MB)
    arrays = [rt.empty(size * MB, "u1", device=device) for size in (2, 1, 1, 4)]
    while arrays:
        del arrays[0]
    assert pool.statistics().cached_bytes == 2 * MB
    pool.limit = 0
    rt.empty(1, device=device)
    assert pool.statistics().cached_bytes == 0
    with pytest.raises(ValueError, match="number of bytes"):
        pool.limit = -1


def test_the_pool_is_emptied_before_an_allocation_fails(python):
    done = python("""
        import resource, numba_rt as rt
        MB, pool = 1 << 20, rt.Device("host").memory_pool
        pool.limit = 1000 * MB
        rt.empty(512 * MB, "u1", device="host")
        print(pool.statistics().cached_bytes // MB)
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 64 * MB,) * 2)
        kept = rt.empty(384 * MB, "u1", device="host")
        print(pool.statistics().cached_bytes)
        try:
            rt.empty(384 * MB, "u1", device="host")
        except MemoryError as error:
            print(error)
    """)
    assert done.stdout.split("\n")[:3] == [
        "512",
        "0",
        f"cannot allocate {384 * MB} bytes on host: out of memory",
    ]
