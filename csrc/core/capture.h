/* Capture. The recorder is a Python object, which gets operations as the caller gave them. */
#ifndef RT_CORE_CAPTURE_H
#define RT_CORE_CAPTURE_H

#include "core/objects.h"

extern _Thread_local rt_object *rt_recorder; /* NULL unless this thread captures */

/* Fails, since `what` cannot be recorded. */
int rt_refuse_to_record(const char *what);

/* These two go before and after the recording of an operation. The second stores an event in
 * `done`, unless that is NULL. */
int rt_record_dependencies(numba_rt_event *const *events, int64_t count);
int rt_record_done(numba_rt_event **done);

int rt_record_launch(numba_rt_queue *queue, const numba_rt_command *command, void **args,
                     const int32_t *types, numba_rt_event **done);
int rt_record_barrier(const numba_rt_command *command, numba_rt_event **done);

#endif
