/* The arguments and the index space of the kernel that copies. */
#include "backends/gpu/strided_copy.h"

enum {
    RANK = RT_COPY_KERNEL_RANK,
    FOLDED = 4, /* axes in the kernel's first dimension */
    ROWS_PER_ITEM = 16,
    TILE_COLUMNS = 64,
    BLOCK_COLUMNS = 4096,
};

void rt_copy_as_launch(rt_copy_launch *self, const numba_rt_plan *plan, char *to, const char *from)
{
    *self = (rt_copy_launch){
        .launch = {plan->kernel,
                   {3, {1, 1, 1}, {0}},
                   RT_COPY_KERNEL_ARGUMENTS,
                   self->types,
                   self->values},
        .values = {(uintptr_t)to, 0, (uintptr_t)from, 0},
    };
    for (int i = 0; i < RT_COPY_KERNEL_ARGUMENTS; i++)
        self->types[i] = i == 0 || i == 2 ? NUMBA_RT_ARG_POINTER : NUMBA_RT_ARG_INT64;

    const numba_rt_axis *axes = plan->copy.axes + plan->loops;
    numba_rt_index_space *space = &self->launch.space;
    for (int i = 0; i < RANK; i++) {
        space->global[i < FOLDED ? 0 : i - FOLDED + 1] *= axes[i].extent;
        self->values[4 + i] = (uint64_t)axes[i].extent;
        self->values[4 + i + RANK] = (uint64_t)(axes[i].to / plan->copy.unit);
        self->values[4 + i + 2 * RANK] = (uint64_t)(axes[i].from / plan->copy.unit);
    }
    space->global[1] = rt_divide_up(space->global[1], ROWS_PER_ITEM);
    int64_t width = 1;
    if (plan->kernel->device->kernels_reach_host_memory) { /* a CPU is best at loops along rows */
        bool transposes = llabs(axes[FOLDED].from) < llabs(axes[FOLDED + 1].from);
        width = transposes && axes[FOLDED].extent > 1 ? TILE_COLUMNS : BLOCK_COLUMNS;
        space->local[0] = space->local[1] = space->local[2] = 1;
    }
    self->values[RT_COPY_KERNEL_ARGUMENTS - 1] = (uint64_t)width;
    space->global[2] = rt_divide_up(space->global[2], width);
}
