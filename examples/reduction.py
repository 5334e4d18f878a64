"""A sum in two ways: as a tree in local memory, and with a collective."""

import numpy as np

import numba_rt as rt

GROUP, GROUPS = 256, 64


@rt.device_func
def own_share(item, x):
    total = 0
    for i in range(item.get_global_id(0), len(x), item.get_global_range(0)):
        total += x[i]
    return total


@rt.kernel
def sum_as_a_tree(item, partial, x, total):
    me, stride = item.get_local_id(0), GROUP // 2
    partial[me] = own_share(item, x)
    while stride:
        rt.group_barrier(item.get_group())
        if me < stride:
            partial[me] += partial[me + stride]
        stride //= 2
    if me == 0:
        rt.AtomicRef(total, 0).fetch_add(partial[0])


@rt.kernel
def sum_with_a_collective(item, x, total):
    group = item.get_group()
    partial = rt.reduce_over_group(group, own_share(item, x), rt.plus)
    if group.leader:
        rt.AtomicRef(total, 0).fetch_add(partial)


if __name__ == "__main__":
    values = np.random.default_rng(0).integers(-1000, 1000, 1_000_003)
    x, totals = rt.to_device(values), rt.zeros(2, values.dtype)
    space = rt.NdRange(GROUPS * GROUP, GROUP)
    sum_as_a_tree[space](rt.LocalAccessor(GROUP, x.dtype), x, totals[:1])
    sum_with_a_collective[space](x, totals[1:])
    assert totals.to_numpy().tolist() == [values.sum()] * 2
    print(f"both sums are {int(totals[0])} on {x.device}")
