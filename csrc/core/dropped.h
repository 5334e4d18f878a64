/* Commands that Ctrl-C has stopped or kept from running, and who is told of them. */
#ifndef RT_CORE_DROPPED_H
#define RT_CORE_DROPPED_H

#include "core/objects.h"

/* How often Ctrl-C has stopped work. An event's `dropped_by` is one of these numbers. */
extern atomic_long rt_interruptions;

enum { RT_NO_THREAD, RT_MAIN_THREAD };
/* Unlike a pthread_t, it is never used again. */
long rt_thread_number(void);

/* Fails if the command was dropped. */
int rt_check_not_dropped(const numba_rt_event *event);
/* Leaves a notice for the submitter of a dropped command. Needs the lock of the event's queue. */
void rt_post_dropped(const numba_rt_event *event);
/* Fails if the queue has a notice for this thread, once for each interruption. */
int rt_check_notices(numba_rt_queue *queue);
void rt_free_notices(numba_rt_queue *queue);

#endif
