/* Events, each of which holds what its command needs until it is retired. */
#include "core/event.h"

#include "core/dropped.h"
#include "core/error.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/meminfo.h"
#include "core/profile.h"
#include "core/queue.h"
#include "core/signals.h"

atomic_long rt_live_events;

static numba_rt_event *allocate_event(const numba_rt_backend *backend, size_t held)
{
    numba_rt_event *event = malloc(sizeof *event + held * sizeof(void *));
    if (!event) {
        rt_fail_no_memory();
        return NULL;
    }
    *event = (numba_rt_event){.references = 1, .backend = backend};
    rt_live_events++;
    return event;
}

numba_rt_event *rt_event_new(numba_rt_queue *queue, const numba_rt_command *command, bool awaited)
{
    size_t memory_count = awaited ? 0 : command->memory_count; /* a caller that waits holds it */
    numba_rt_event *event =
        allocate_event(queue->device->backend, memory_count + command->dependency_count);
    if (!event)
        return NULL;
    rt_queue_retain(queue);
    event->queue = queue;
    event->awaited = awaited;
    event->watched = command->watched;
    event->submitter = awaited ? RT_NO_THREAD : rt_thread_number();
    event->memory_count = memory_count;
    event->dependency_count = command->dependency_count;

    void **held = event->held;
    for (size_t i = 0; i < memory_count; i++)
        rt_meminfo_retain(*held++ = command->memory[i]);
    for (size_t i = 0; i < command->dependency_count; i++)
        rt_event_retain(*held++ = command->dependencies[i]);
    rt_fault_retain(event->fault = command->fault);
    if (command->kind == NUMBA_RT_LAUNCH && !awaited)
        event->program = rt_program_retain(command->launch.kernel->program);
    return event;
}

numba_rt_event *rt_event_adopt(const numba_rt_backend *backend, void *handle)
{
    if (!backend->adopt_event) {
        rt_fail(NUMBA_RT_BACKEND_ERROR, "this back end cannot adopt another library's events");
        return NULL;
    }
    numba_rt_event *event = allocate_event(backend, 0);
    if (event && backend->adopt_event(event, handle) < 0) {
        numba_rt_event_release(event);
        return NULL;
    }
    return event;
}

numba_rt_event *rt_event_captured(void)
{
    numba_rt_event *event = allocate_event(NULL, 0);
    if (event)
        event->finished = event->captured = true;
    return event;
}

void rt_event_retain(numba_rt_event *event) { event->references++; }

void rt_event_drop_held(numba_rt_event *event)
{
    void **held = event->held;
    for (; event->memory_count; event->memory_count--)
        rt_meminfo_release(*held++);
    for (; event->dependency_count; event->dependency_count--)
        numba_rt_event_release(*held++);
    rt_program_release(event->program);
    event->program = NULL;
}

void numba_rt_event_release(numba_rt_event *event)
{
    if (!event || --event->references)
        return;
    rt_event_drop_held(event);
    if (event->native) {
        rt_thread_state *gil = rt_release_gil();
        event->backend->close_event(event);
        rt_restore_gil(gil);
    }
    rt_span_free(event->span);
    rt_fault_release(event->fault);
    numba_rt_queue_release(event->queue);
    free(event);
    rt_live_events--;
}

bool rt_event_is_finished(numba_rt_event *event)
{
    if (event->finished)
        return true;
    if (!event->backend->poll(event))
        return false;
    event->finished = true;
    return true;
}

void rt_event_block(numba_rt_event *event)
{
    if (!event->finished) {
        event->backend->wait(event, false);
        event->finished = true;
    }
}

int rt_event_block_interruptibly(numba_rt_event *event)
{
    if (!event->finished && event->backend->wait(event, rt_is_main_thread()) < 0) {
        if (event->queue && !event->backend->runs_inline && rt_python.failed_with_ctrl_c())
            event->queue->waits_given_up++;
        return -1;
    }
    event->finished = true;
    return 0;
}

int32_t numba_rt_event_is_done(numba_rt_event *event)
{
    if (!event)
        return rt_fail_null("event_is_done", "event");
    rt_thread_state *gil = rt_release_gil();
    bool finished = rt_event_is_finished(event);
    rt_restore_gil(gil);
    return finished;
}
