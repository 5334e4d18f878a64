/* What the files of the SYCL back end share. */
#ifndef RT_SYCL_H
#define RT_SYCL_H

#include "runtime.h"

/* The `native` of its kernels. A launch of foreign code reads only `handle`. */
typedef struct {
    void *handle, *bundle;
    int64_t max_group_size;
    int64_t item_cost; /* instructions for one work-item of a range; zero if unknown */
    uint8_t types[NUMBA_RT_MAX_ARGS]; /* see parameter_types.h */
} rt_sycl_kernel;

/* sycl_commands.c */

extern const rt_engine rt_sycl_engines[];
int rt_sycl_prepare_fill(numba_rt_queue *queue, rt_fill *fill);
/* Starts a command behind some of the driver's events, and sets event->native. False, with no
 * cause recorded, if the driver refuses a part of it. */
bool rt_sycl_submit(const rt_command *command, numba_rt_event *event, void **behind, size_t count);

#endif
