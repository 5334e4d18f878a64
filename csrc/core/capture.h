/* The active capture is a Python object, which gets operations as the caller gave them. */
#ifndef RT_CORE_CAPTURE_H
#define RT_CORE_CAPTURE_H

#include "core/objects.h"

extern _Thread_local rt_object *rt_active_capture; /* NULL unless this thread captures */

/* Fails, since `what` cannot be captured. */
int rt_refuse_to_capture(const char *what);

/* These two go before and after the capture of an operation. The second stores an event in
 * `done`, unless that is NULL. */
int rt_capture_dependencies(numba_rt_event *const *events, int64_t count);
int rt_capture_done(numba_rt_event **done);

int rt_capture_launch(numba_rt_queue *queue, const numba_rt_command *command, void **args,
                      const int32_t *types, numba_rt_event **done);
int rt_capture_barrier(const numba_rt_command *command, numba_rt_event **done);

#endif
