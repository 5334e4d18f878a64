/* What the files of the SYCL back end share. */
#ifndef RT_SYCL_H
#define RT_SYCL_H

#include "runtime.h"

/* The `native` of its kernels. A launch of foreign code reads only `handle`. */
typedef struct {
    void *handle, *bundle;
    int64_t max_group_size;
    int64_t item_cost; /* instructions for one work-item of a range; zero if unknown */
} rt_sycl_kernel;

/* sycl_commands.c */

extern const rt_engine rt_sycl_engines[];
int rt_sycl_prepare_fill(numba_rt_queue *queue, rt_fill *fill);
/* Starts a command behind some of the driver's events, and sets event->native. False, with no
 * cause recorded, if the driver refuses a part of it. */
bool rt_sycl_submit(const rt_command *command, numba_rt_event *event, void **behind, size_t count);

/* sycl_consumers.c */

typedef struct rt_consumer rt_consumer;

/* Orders the lender's commands with those on a queue of dpctl, until it is dismissed. */
rt_consumer *rt_consumer_add(numba_rt_queue *lender, void *handle);
void rt_consumer_dismiss(rt_consumer *consumer);
void rt_consumers_free(numba_rt_queue *lender);
/* These two go around a command, with the lender's lock held, and fail as rt_sycl_submit does. */
bool rt_consumers_precede(numba_rt_queue *lender);
bool rt_consumers_follow(const numba_rt_event *event);

#endif
