/* What a kernel's code assumes of a launch. numba_rt/ir/preconditions.py makes the steps. */
#ifndef RT_CORE_PRECONDITION_H
#define RT_CORE_PRECONDITION_H

#include "core/objects.h"

struct rt_step {
    int32_t operation;
    uint16_t a, b;
    int64_t k;
};

/* True for a kernel that has none, and for a launch with no work-items. */
bool rt_meets_precondition(const numba_rt_launch *launch);

/* Likewise, if the launch ran another program of the same kernel. */
bool rt_suits_program(const numba_rt_program *program, const numba_rt_launch *launch);

/* Whether a launch of grid-stride loops should have another global size. If so, sets `global`. */
bool rt_resize_launch(const numba_rt_launch *launch, int64_t *global);

#endif
