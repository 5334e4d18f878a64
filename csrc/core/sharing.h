/* Queues and memory that other libraries use too. */
#ifndef RT_CORE_SHARING_H
#define RT_CORE_SHARING_H

#include "core/objects.h"

/* Notes a new command on a shared queue, for the next numba_rt_publish. */
void rt_publish_soon(numba_rt_queue *queue);
/* `order` is one of Python's two callbacks for consumers. Call this with no lock held. */
void rt_order_consumers(numba_rt_queue *queue, void (*order)(numba_rt_queue *queue));

#endif
