/* Events as objects. numba_rt_event_wait, which also retires commands, is in pending.c. */
#ifndef RT_CORE_EVENT_H
#define RT_CORE_EVENT_H

#include "core/objects.h"

extern atomic_long rt_live_events; /* for tests of leaks */

numba_rt_event *rt_event_new(numba_rt_queue *queue, const numba_rt_command *command, bool awaited);
numba_rt_event *rt_event_adopt(const numba_rt_backend *backend, void *handle);
numba_rt_event *rt_event_captured(void);
void rt_event_retain(numba_rt_event *event);
bool rt_event_is_finished(numba_rt_event *event);
/* Only blocks: it retires nothing and runs no Python. Call it without the GIL. */
void rt_event_block(numba_rt_event *event);
/* The same, but signal handlers run meanwhile, and it fails with what they raise. */
int rt_event_block_interruptibly(numba_rt_event *event);
void rt_event_drop_held(numba_rt_event *event);

#endif
