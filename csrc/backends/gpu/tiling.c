/* Chooses the groups of a plain range, and cuts a launch into tiles that a driver takes. */
#include "backends/gpu/tiling.h"

enum {
    GROUPS_PER_UNIT = 8,
    GROUP_WORK = 1 << 16, /* instructions that are worth a group of their own */
    GROUP_GRAIN = 16,     /* work-items that fill the driver's vectors */
};

/* Left to itself, a driver wants a group size that divides the range, which
 * makes a prime range a hundred times slower. So groups are chosen here, the
 * range is padded to them, and the kernel skips the padding. */
static void choose_group(const numba_rt_launch *launch, rt_kernel_limits limits, int64_t *local)
{
    const numba_rt_device *device = launch->kernel->device;
    const int64_t *global = launch->space.global;

    int64_t share = global[0] * global[1] * global[2] / (device->compute_units * GROUPS_PER_UNIT);
    if (limits.item_cost)
        share = rt_max(share, GROUP_WORK / limits.item_cost);
    int64_t room = rt_min(rt_min(device->range_group_size, limits.max_group_size), share);
    for (int64_t i = launch->space.ndim - 1; i >= 0; i--) {
        int64_t grain = room >= GROUP_GRAIN && i == launch->space.ndim - 1 ? GROUP_GRAIN : 1;
        room = rt_max(room / grain * grain, 1);
        local[i] = global[i] <= room
                       ? global[i]
                       : rt_round_up(rt_divide_up(global[i], rt_divide_up(global[i], room)), grain);
        room /= local[i];
    }
}

void rt_tiling_start(rt_tiling *self, const numba_rt_launch *launch, rt_kernel_limits limits)
{
    *self = (rt_tiling){.global = launch->space.global, .local = {1, 1, 1}};
    int64_t *local = self->local;
    if (launch->space.local[0])
        memcpy(local, launch->space.local, sizeof self->local);
    else
        choose_group(launch, limits, local);

    int64_t groups_left = limits.max_items / (local[0] * local[1] * local[2]);
    for (int i = 2; i >= 0; i--) {
        int64_t groups = rt_min(rt_divide_up(self->global[i], local[i]), groups_left);
        self->step[i] = groups * local[i];
        groups_left /= groups;
    }
}

void rt_tile_extents(const rt_tiling *self, size_t extents[3])
{
    for (int i = 0; i < 3; i++)
        extents[i] = (size_t)rt_min(self->step[i],
                                    rt_round_up(self->global[i] - self->offset[i], self->local[i]));
}

bool rt_next_tile(rt_tiling *self)
{
    for (int i = 2; (self->offset[i] += self->step[i]) >= self->global[i] && i > 0; i--)
        self->offset[i] = 0;
    return self->offset[0] < self->global[0];
}
