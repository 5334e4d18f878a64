/* Runs a launch's work-items in turns on one thread, so that each may wait for any other. */
#ifndef RT_BACKENDS_HOST_TURNS_H
#define RT_BACKENDS_HOST_TURNS_H

#include "core/observer.h"
#include "backends/host/stopping.h"

/* What a turn returns. A work-item that is WAITING has paused in a loop that reads an atomic. */
enum { FINISHED, PAUSED, WAITING, AT_BARRIER, AT_SUB_GROUP, AT_WARP, AT_GRID };

/* Runs a work-item until it must let others go on, and says why: see turns/suspending.py. */
typedef int32_t rt_turn(const uint64_t *values, const numba_rt_index_space *space,
                        rt_work_item *item);

/* `observer` may be NULL. False if there was no memory for the work-items that had to wait. */
bool rt_run_in_turns(const numba_rt_launch *launch, rt_turn *turn, int64_t frame_size,
                     rt_observer *observer, rt_host_watch *watch);

#endif
