/* When each command ran, in a log that numba_rt/executable/profile.py empties. */
#include "handles.h"

enum { BATCH = 4096 };

atomic_long rt_profiles;
static rt_span *_Atomic newest;
static atomic_long count;

int rt_span_start(numba_rt_event *event, const rt_command *command)
{
    rt_span *span = malloc(sizeof *span);
    if (!span)
        return rt_fail_no_memory();
    *span = (rt_span){event->queue, command->kind,
                      command->kind == RT_LAUNCH ? command->launch.kernel : NULL, command->tag,
                      .submitted = rt_nanoseconds()};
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
    span->started = span->submitted +
                    (uint64_t)rt_max((int64_t)(times[RT_TIME_START] - times[RT_TIME_SUBMIT]), 0);
    span->ended = span->started + times[RT_TIME_END] - times[RT_TIME_START];
    rt_queue_retain(event->queue);
    span->next = newest;
    while (!atomic_compare_exchange_weak(&newest, &span->next, span))
        continue;
    if (++count % BATCH == 0)
        rt_notify(rt_python.collect_spans, "__call__", "()");
}

static PyObject *name_of(const rt_span *span)
{
    if (!span->kernel)
        return PyUnicode_FromString(span->kind == RT_COPY ? "(copy)" : "(fill)");
    const char *name = span->kernel->program ? span->kernel->program->name : span->kernel->name;
    return PyUnicode_DecodeUTF8(name, (Py_ssize_t)strlen(name), "replace");
}

PyObject *rt_spans_take(void)
{
    PyObject *spans = PyList_New(0);
    for (rt_span *span = atomic_exchange(&newest, NULL), *next; span; span = next) {
        PyObject *item = spans
                             ? Py_BuildValue("NOLKKK", name_of(span), span->queue->details,
                                             span->tag, span->submitted, span->started, span->ended)
                             : NULL;
        if (!item || PyList_Append(spans, item) < 0)
            Py_CLEAR(spans);
        Py_XDECREF(item);
        next = span->next;
        numba_rt_queue_release(span->queue);
        rt_span_free(span);
    }
    return spans;
}
