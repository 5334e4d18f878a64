/* The one path of every launch, copy and fill. */
#include "runtime.h"

typedef struct {
    numba_rt_queue *queues[NUMBA_RT_MAX_ARGS];
    size_t count;
} queue_set;

/* The queues, besides its own, on which a command's memory lives. */
static int find_other_queues(const numba_rt_queue *own, const rt_command *command,
                             queue_set *others)
{
    others->count = 0;
    for (size_t i = 0; i < command->memory_count; i++) {
        numba_rt_queue *queue = rt_meminfo_queue(command->memory[i]);
        if (!queue && !(queue = rt_numpy_queue()))
            return -1;
        bool known = queue == own;
        for (size_t j = 0; j < others->count; j++)
            known |= queue == others->queues[j];
        if (!known)
            others->queues[others->count++] = queue;
    }
    return 0;
}

static int check_faults(numba_rt_queue *own, const queue_set *others)
{
    rt_queue_retire(own);
    int status = rt_fault_check(own);
    for (size_t i = 0; status == 0 && i < others->count; i++) {
        rt_queue_retire(others->queues[i]);
        status = rt_fault_check(others->queues[i]);
    }
    return status;
}

/* Starts a command behind everything that the other queues have been given. */
static numba_rt_event *enqueue_behind(numba_rt_queue *queue, const rt_command *command,
                                      const queue_set *others, bool awaited)
{
    if (!others->count)
        return rt_queue_enqueue(queue, command, awaited);

    numba_rt_event **events = malloc((others->count + command->dependency_count) * sizeof *events);
    if (!events) {
        rt_fail_no_memory();
        return NULL;
    }
    const rt_command barrier = {.kind = RT_BARRIER};
    size_t marked = 0;
    while (marked < others->count &&
           (events[marked] = rt_queue_enqueue(others->queues[marked], &barrier, false)))
        marked++;

    numba_rt_event *event = NULL;
    if (marked == others->count) {
        rt_command ordered = *command;
        for (size_t i = 0; i < command->dependency_count; i++)
            events[marked + i] = command->dependencies[i];
        ordered.dependencies = events;
        ordered.dependency_count += marked;
        event = rt_queue_enqueue(queue, &ordered, awaited);
    }
    while (marked)
        numba_rt_event_release(events[--marked]);
    free(events);
    return event;
}

/* Makes what the other queues are given from now on wait for `event`. */
static int hold_back(const queue_set *others, numba_rt_event *event)
{
    const rt_command barrier = {
        .kind = RT_BARRIER, .dependencies = &event, .dependency_count = 1, .fault = event->fault};
    for (size_t i = 0; i < others->count; i++) {
        numba_rt_event *marker = rt_queue_enqueue(others->queues[i], &barrier, false);
        if (!marker)
            return -1;
        numba_rt_event_release(marker);
    }
    return 0;
}

static bool is_empty(const rt_command *command)
{
    const int64_t *extents = command->launch.space.global;
    switch (command->kind) {
    case RT_LAUNCH:
        return !extents[0] || !extents[1] || !extents[2];
    case RT_COPY:
        return !command->copy.size || command->copy.destination == command->copy.source;
    case RT_FILL:
        return !command->fill.size;
    default:
        return false;
    }
}

static int submit(numba_rt_queue *queue, const rt_command *command, numba_rt_event **done)
{
    queue_set others;
    if (find_other_queues(queue, command, &others) < 0)
        return -1;
    /* A barrier is a wait, which reports faults once it is over. */
    if (command->kind != RT_BARRIER && check_faults(queue, &others) < 0)
        return -1;

    rt_command barrier;
    if (is_empty(command)) { /* it does nothing, in its turn */
        barrier = *command;
        barrier.kind = RT_BARRIER;
        command = &barrier;
    }
    bool awaited = !done || queue->synchronous;
    numba_rt_event *event = enqueue_behind(queue, command, &others, awaited);
    if (!event)
        return -1;

    int status = awaited ? numba_rt_event_wait(event) : hold_back(&others, event);
    if (awaited && status == 0)
        status = check_faults(queue, &others);
    if (done && status == 0)
        *done = event;
    else
        numba_rt_event_release(event);
    return status;
}

int rt_submit(numba_rt_queue *queue, const rt_command *command, numba_rt_event **done)
{
    PyThreadState *gil = rt_release_gil();
    int status = submit(queue, command, done);
    rt_restore_gil(gil);
    return status;
}
