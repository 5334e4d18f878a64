/* When each command ran, in a log that numba_rt/executable/profile.py empties. */
#include "handles.h"

enum { BATCH = 4096 };

typedef struct logged {
    rt_span span; /* which holds its queue */
    struct logged *next;
} logged;

atomic_long rt_profiles;
static logged *_Atomic newest;
static atomic_long count;

void rt_span_start(numba_rt_event *event, const rt_command *command)
{
    event->timed = true;
    atomic_init(&event->unlogged, true);
    event->span = (rt_span){event->queue, command->kind,
                            command->kind == RT_LAUNCH ? command->launch.kernel : NULL,
                            command->tag, .submitted = rt_nanoseconds()};
}

void rt_span_log(numba_rt_event *event)
{
    logged *entry;
    if (!event->unlogged || !atomic_exchange(&event->unlogged, false) ||
        !(entry = malloc(sizeof *entry)))
        return;
    if (event->backend->read_times)
        event->backend->read_times(event);
    /* A device has a clock of its own, which is set against the host's at the submit. */
    const uint64_t *times = event->times;
    *entry = (logged){event->span, newest};
    entry->span.started =
        entry->span.submitted +
        (uint64_t)rt_max((int64_t)(times[RT_TIME_START] - times[RT_TIME_SUBMIT]), 0);
    entry->span.ended = entry->span.started + times[RT_TIME_END] - times[RT_TIME_START];
    rt_queue_retain(event->queue);
    while (!atomic_compare_exchange_weak(&newest, &entry->next, entry))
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
    for (logged *entry = atomic_exchange(&newest, NULL), *next; entry; entry = next) {
        const rt_span *span = &entry->span;
        PyObject *item = spans
                             ? Py_BuildValue("NOLKKK", name_of(span), span->queue->details,
                                             span->tag, span->submitted, span->started, span->ended)
                             : NULL;
        if (!item || PyList_Append(spans, item) < 0)
            Py_CLEAR(spans);
        Py_XDECREF(item);
        next = entry->next;
        numba_rt_queue_release(span->queue);
        free(entry);
    }
    return spans;
}
