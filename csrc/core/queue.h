/* Queues as objects. pending.h has the commands on them. */
#ifndef RT_CORE_QUEUE_H
#define RT_CORE_QUEUE_H

#include "core/objects.h"

extern atomic_long rt_live_queues; /* for tests of leaks */

numba_rt_queue *rt_queue_open(numba_rt_device *device, numba_rt_context *context, void *handle,
                              bool synchronous, bool profiling);
void rt_queue_retain(numba_rt_queue *queue);
/* The queue that NumPy arrays belong to; borrowed. NULL is a failure. */
numba_rt_queue *rt_numpy_queue(void);

/* A new reference to the next queue that is not being destroyed, or after NULL to the first. */
numba_rt_queue *rt_next_queue(const numba_rt_queue *previous);
void rt_for_each_queue(void (*visit)(numba_rt_queue *queue));
/* Those that nobody was told of. */
void rt_queues_print_faults(void);
void rt_queues_after_fork(void);

#endif
