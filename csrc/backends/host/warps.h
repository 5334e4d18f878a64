/* The meetings of CUDA's warps, for work-items that run in turns. */
#ifndef RT_BACKENDS_HOST_WARPS_H
#define RT_BACKENDS_HOST_WARPS_H

#include "core/observer.h"

/* Lets those of a warp's `count` lanes go on that can. Some do, unless one is still running.
 * `observer` may be NULL. */
void rt_release_warp(rt_work_item *lanes, int64_t count, rt_observer *observer);

#endif
