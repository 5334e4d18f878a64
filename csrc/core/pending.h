/* Starting commands on a queue, waiting for them and retiring them. */
#ifndef RT_CORE_PENDING_H
#define RT_CORE_PENDING_H

#include "core/objects.h"

/* Starts one command on one queue, whose lock is held. Only rt_submit calls this. */
numba_rt_event *rt_queue_enqueue(numba_rt_queue *queue, const numba_rt_command *command,
                                 bool awaited);
/* Waits for the oldest command if more than `most` are pending. */
void rt_queue_trim(numba_rt_queue *queue, long most);
/* See rt_queue_catch_up. */
int rt_queue_await_pending(numba_rt_queue *queue);

/* A blocking command cannot be abandoned, for it holds none of its memory. So before one that
 * Python gives, the main thread waits for the earlier ones here, where a signal can interrupt. */
static inline int rt_queue_catch_up(numba_rt_queue *queue)
{
    return queue->pending ? rt_queue_await_pending(queue) : 0;
}

/* Drops what finished commands hold, and posts their faults to the queue. */
void rt_queue_retire(numba_rt_queue *queue);
bool rt_queue_is_idle(numba_rt_queue *queue);
/* Retires finished commands on every queue that is not in use. */
void rt_queues_retire(void);
/* Waits for every queue. */
int rt_queues_finish(bool interruptible);
/* Whether Ctrl-C has twice ended a wait for a driver's command that is still running. */
bool rt_queues_are_given_up(void);
/* Waits for the queues of drivers, and locks them for good. It runs no Python. */
void rt_queues_leave_drivers_idle(void);

/* Waits for a command, retires it, and fails with its fault. No signal's handler can end the wait,
 * but Ctrl-C may stop the command. */
int rt_event_finish(numba_rt_event *event);
/* Leaves the fault of a watched command to its queue. */
void rt_event_abandon(numba_rt_event *event);

/* An empty fault buffer. If the queue's pending launches hold too many, it waits for one. */
rt_fault *rt_fault_for_launch(numba_rt_queue *queue, numba_rt_program *program,
                              const numba_rt_index_space *space);

#endif
