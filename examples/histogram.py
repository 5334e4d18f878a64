"""A histogram. Each group counts in local memory, so that few atomics reach global memory."""

import numpy as np

import numba_rt as rt

BINS, GROUP, GROUPS = 100, 128, 32


@rt.kernel
def count(item, own_counts, x, counts):
    group, me = item.get_group(), item.get_local_id(0)
    own_counts[me::GROUP] = 0
    rt.group_barrier(group)
    for i in range(item.get_global_id(0), len(x), item.get_global_range(0)):
        rt.AtomicRef(
            own_counts, int(x[i] * BINS), memory_scope=rt.MemoryScope.WORK_GROUP
        ).fetch_add(1)
    rt.group_barrier(group)
    for bin_ in range(me, BINS, GROUP):
        rt.AtomicRef(counts, bin_).fetch_add(own_counts[bin_])


if __name__ == "__main__":
    values = np.random.default_rng(0).beta(2, 5, 1_000_000)
    counts = rt.zeros(BINS, np.int32)
    count[GROUPS * GROUP, GROUP](rt.LocalAccessor(BINS, np.int32), rt.to_device(values), counts)
    np.testing.assert_array_equal(counts.to_numpy(), np.histogram(values, BINS, (0, 1))[0])
    print(f"bin {counts.to_numpy().argmax()} is the fullest on {counts.device}")
