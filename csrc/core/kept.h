/* Commands that are marshalled once and submitted many times. */
#ifndef RT_CORE_KEPT_H
#define RT_CORE_KEPT_H

#include "core/objects.h"

/* A command that is ready to be submitted again and again. It holds its memory. */
typedef struct rt_kept {
    numba_rt_command command;
    numba_rt_queue *queue;
    numba_rt_program *reporter; /* whose fault buffer it takes, or NULL */
    uint64_t *values;
    int64_t fault_slot;
    struct rt_kept *next;
} rt_kept;

/* While this is set, the thread's commands are not run but linked in here. */
extern _Thread_local rt_kept **rt_keeping;

int rt_keep(numba_rt_queue *queue, const numba_rt_command *command);
void rt_kept_free(rt_kept *first);

#endif
