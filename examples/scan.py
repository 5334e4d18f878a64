"""A prefix sum of any length: scan each group, scan the groups' totals, and add them back."""

import numpy as np

import numba_rt as rt

GROUP = 256


@rt.kernel
def scan_groups(item, x, totals):
    i, group = item.get_global_id(0), item.get_group()
    running = rt.inclusive_scan_over_group(group, x[i] if i < len(x) else 0)
    if i < len(x):
        x[i] = running
    if item.get_local_id(0) == GROUP - 1:
        totals[group.get_group_id(0)] = running


@rt.kernel
def add_earlier_groups(item, x, totals):
    i = item.get_id(0)
    x[GROUP + i] += totals[i // GROUP]


def cumsum_in_place(x):
    totals = rt.empty(-(-len(x) // GROUP), x.dtype, queue=x.queue)
    scan_groups[len(totals) * GROUP, GROUP](x, totals)
    if len(totals) > 1:
        cumsum_in_place(totals)
        add_earlier_groups[len(x) - GROUP](x, totals)


if __name__ == "__main__":
    values = np.random.default_rng(0).integers(0, 100, 1_000_003)
    x = rt.to_device(values)
    cumsum_in_place(x)
    np.testing.assert_array_equal(x.to_numpy(), np.cumsum(values))
    print(f"the prefix sums end in {int(x[-1])} on {x.device}")
