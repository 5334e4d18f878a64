/* Our commands as a SYCL driver's. */
#ifndef RT_BACKENDS_SYCL_COMMANDS_H
#define RT_BACKENDS_SYCL_COMMANDS_H

#include "core/objects.h"

/* The `native` of the back end's kernels. A launch of foreign code reads only `handle`. */
typedef struct {
    void *handle, *bundle;
    int64_t max_group_size;
    int64_t item_cost; /* instructions for one work-item of a range; zero if unknown */
    uint8_t types[NUMBA_RT_MAX_ARGS]; /* see core/parameter_types.h */
} rt_sycl_kernel;

extern const numba_rt_engine rt_sycl_engines[];
int rt_sycl_prepare_fill(numba_rt_queue *queue, numba_rt_fill *fill);
/* Starts a command behind some of the driver's events, and sets event->native. False, with no
 * cause recorded, if the driver refuses a part of it. */
bool rt_sycl_submit(const numba_rt_command *command, numba_rt_event *event, void **behind,
                    size_t count);

#endif
