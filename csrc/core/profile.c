/* When each command ran, in a log that numba_rt/executable/profile.py empties. */
#include "core/profile.h"

#include "core/error.h"
#include "core/interpreter.h"
#include "core/queue.h"
#include "core/threads.h"

enum { BATCH = 4096 };

atomic_long rt_profiles;
static rt_span *_Atomic newest;
static atomic_long count;

int rt_span_start(numba_rt_event *event, const numba_rt_command *command)
{
    rt_span *span = malloc(sizeof *span);
    if (!span)
        return rt_fail_no_memory();
    *span = (rt_span){event->queue, command->kind,
                      command->kind == NUMBA_RT_LAUNCH ? command->launch.kernel : NULL,
                      command->tag, .submitted = rt_nanoseconds()};
    if (span->kernel)
        rt_program_retain(span->kernel->program);
    event->timed = true;
    atomic_init(&event->span, span);
    return 0;
}

void rt_span_free(rt_span *span)
{
    if (!span)
        return;
    if (span->kernel)
        rt_program_release(span->kernel->program);
    free(span);
}

void rt_span_log(numba_rt_event *event)
{
    rt_span *span = event->span ? atomic_exchange(&event->span, NULL) : NULL;
    if (!span)
        return;
    if (event->backend->read_times)
        event->backend->read_times(event);
    /* A device has a clock of its own, which is set against the host's at the submit. */
    const uint64_t *times = event->times;
    span->started =
        span->submitted +
        (uint64_t)rt_max((int64_t)(times[NUMBA_RT_TIME_START] - times[NUMBA_RT_TIME_SUBMIT]), 0);
    span->ended = span->started + times[NUMBA_RT_TIME_END] - times[NUMBA_RT_TIME_START];
    rt_queue_retain(event->queue);
    span->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &span->next, span))
        continue;
    if (++count % BATCH == 0)
        rt_python.collect_spans();
}

rt_span *rt_spans_take(void) { return atomic_exchange(&newest, NULL); }
