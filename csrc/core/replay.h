/* The run of an Executable. */
#ifndef RT_CORE_REPLAY_H
#define RT_CORE_REPLAY_H

#include "core/objects.h"

#include "core/kept.h"

/* Runs lists of commands in order, counting `times` down to zero, and waits. Call it without the
 * GIL. */
int rt_replay(numba_rt_queue *queue, rt_kept *const *lists, int64_t count, int64_t *times,
              int64_t tag);

#endif
