/* The spans of time in which commands ran. */
#ifndef RT_CORE_PROFILE_H
#define RT_CORE_PROFILE_H

#include "core/objects.h"

struct rt_span {
    numba_rt_queue *queue; /* held once the span is logged */
    numba_rt_command_kind kind;
    const numba_rt_kernel *kernel;
    int64_t tag;
    uint64_t submitted, started, ended; /* on the host's clock */
    rt_span *next;
};

extern atomic_long rt_profiles; /* how many want every command */

int rt_span_start(numba_rt_event *event, const numba_rt_command *command);
/* It takes NULL, and leaves the queue alone. */
void rt_span_free(rt_span *span);
/* Logs the span of a finished command, once. Call it with no lock held. */
void rt_span_log(numba_rt_event *event);
/* Empties the log. The caller frees each span of the list, and releases its queue. */
rt_span *rt_spans_take(void);

#endif
