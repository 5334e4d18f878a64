/* The commands that a queue has started, and their retiring once they have finished.
 *
 * Commands are retired by the threads that submit and wait, never by a
 * background thread: dropping an argument may need the GIL.
 */
#include "core/pending.h"

#include "core/capture.h"
#include "core/ctrl_c.h"
#include "core/dropped.h"
#include "core/error.h"
#include "core/event.h"
#include "core/fault_buffer.h"
#include "core/interpreter.h"
#include "core/kept.h"
#include "core/profile.h"
#include "core/queue.h"
#include "core/sharing.h"
#include "core/signals.h"

/* Unlinks the finished commands at the front. Needs the lock. */
static numba_rt_event *take_finished(numba_rt_queue *queue)
{
    numba_rt_event *first = queue->oldest, *last = NULL;
    while (queue->oldest && rt_event_is_finished(queue->oldest)) {
        last = queue->oldest;
        if (last->dropped_by)
            rt_post_dropped(last);
        else if (!last->awaited && !last->watched) /* else its own thread reports it */
            rt_fault_post(last->fault, queue);
        queue->oldest = last->next;
        queue->pending--;
    }
    if (!last)
        return NULL;
    last->next = NULL;
    atomic_store_explicit(&queue->waits_given_up, 0, memory_order_relaxed);
    if (!queue->oldest)
        queue->newest = NULL;
    return first;
}

static void unlock_and_retire(numba_rt_queue *queue)
{
    numba_rt_event *event = take_finished(queue);
    pthread_mutex_unlock(&queue->lock);
    while (event) {
        numba_rt_event *next = event->next;
        rt_span_log(event);
        rt_fault_flush(event->fault);
        rt_event_drop_held(event);
        numba_rt_event_release(event);
        event = next;
    }
}

void rt_queue_retire(numba_rt_queue *queue)
{
    if (!queue->pending)
        return;
    pthread_mutex_lock(&queue->lock);
    unlock_and_retire(queue);
}

/* A new reference to the oldest or the newest pending command, or NULL. */
static numba_rt_event *pending_event(numba_rt_queue *queue, numba_rt_event *const *which)
{
    pthread_mutex_lock(&queue->lock);
    numba_rt_event *event = *which;
    if (event)
        rt_event_retain(event);
    pthread_mutex_unlock(&queue->lock);
    return event;
}

static int finish_up_to(numba_rt_queue *queue, numba_rt_event *const *which, bool interruptible)
{
    numba_rt_event *event = queue->pending ? pending_event(queue, which) : NULL;
    if (!event)
        return 0;
    int status = 0;
    if (interruptible)
        status = rt_event_block_interruptibly(event);
    else
        rt_event_block(event);
    if (status == 0) /* else Python code that this runs could overwrite the failure */
        rt_queue_retire(queue);
    numba_rt_event_release(event);
    return status;
}

numba_rt_event *rt_queue_enqueue(numba_rt_queue *queue, const numba_rt_command *command,
                                 bool awaited)
{
    numba_rt_event *event = rt_event_new(queue, command, awaited);
    if (!event)
        return NULL;
    event->timed = queue->profiling;
    bool is_profiled = command->kind != NUMBA_RT_BARRIER && (command->tag || rt_profiles);
    /* The submitter has references of its own, so what is dropped here is never freed here. */
    if ((is_profiled && rt_span_start(event, command) < 0) ||
        event->backend->enqueue(command, event) < 0) {
        numba_rt_event_release(event);
        return NULL;
    }
    if (!event->backend->poll)
        event->finished = true;
    if (awaited && event->finished) { /* it has run already, and need not join the list */
        rt_event_drop_held(event);
        return event;
    }
    rt_event_retain(event);
    *(queue->newest ? &queue->newest->next : &queue->oldest) = event;
    queue->newest = event;
    queue->pending++;
    if (queue->shared && !awaited)
        rt_publish_soon(queue);
    return event;
}

void rt_queue_trim(numba_rt_queue *queue, long most)
{
    if (queue->pending > most)
        finish_up_to(queue, &queue->oldest, false);
}

int rt_queue_await_pending(numba_rt_queue *queue)
{
    if (rt_active_capture || rt_keeping || !rt_is_main_thread())
        return 0;
    rt_thread_state *gil = rt_release_gil();
    int status = finish_up_to(queue, &queue->newest, true);
    rt_restore_gil(gil);
    return status;
}

bool rt_queue_is_idle(numba_rt_queue *queue)
{
    if (pthread_mutex_trylock(&queue->lock))
        return false;
    bool idle = !queue->newest || rt_event_is_finished(queue->newest);
    unlock_and_retire(queue);
    return idle;
}

static void retire_unless_busy(numba_rt_queue *queue)
{
    if (queue->pending && !pthread_mutex_trylock(&queue->lock))
        unlock_and_retire(queue);
}

void rt_queues_retire(void) { rt_for_each_queue(retire_unless_busy); }

int rt_queues_finish(bool interruptible)
{
    int status = 0;
    for (numba_rt_queue *queue = rt_next_queue(NULL), *next; queue; queue = next) {
        status = finish_up_to(queue, &queue->newest, interruptible);
        next = status == 0 ? rt_next_queue(queue) : NULL;
        numba_rt_queue_release(queue);
    }
    return status;
}

void rt_queues_leave_drivers_idle(void)
{
    for (numba_rt_queue *queue = rt_next_queue(NULL); queue; queue = rt_next_queue(queue)) {
        if (queue->device->backend->runs_inline)
            continue;
        pthread_mutex_lock(&queue->lock);
        if (queue->newest)
            rt_event_block(queue->newest);
    }
}

bool rt_queues_are_given_up(void)
{
    bool found = false;
    for (numba_rt_queue *queue = rt_next_queue(NULL), *next; queue; queue = next) {
        rt_queue_retire(queue);
        found |= queue->pending && queue->waits_given_up >= 2;
        next = rt_next_queue(queue);
        numba_rt_queue_release(queue);
    }
    return found;
}

static void retire(numba_rt_event *event)
{
    rt_thread_state *gil = rt_release_gil();
    if (event->queue)
        rt_queue_retire(event->queue);
    rt_span_log(event);
    rt_restore_gil(gil);
    rt_fault_flush(event->fault);
}

int rt_event_finish(numba_rt_event *event)
{
    if (!event->finished) {
        rt_thread_state *gil = rt_release_gil();
        rt_event_block(event);
        rt_restore_gil(gil);
    }
    if (rt_ctrl_c_is_held && rt_deliver_ctrl_c() < 0) {
        rt_failure failure = rt_take_failure();
        retire(event);
        return rt_fail_again(&failure);
    }
    retire(event);
    if (event->dropped_by)
        return rt_check_not_dropped(event);
    return event->queue ? rt_fault_check_own(event->fault, event->queue) : 0;
}

int32_t numba_rt_event_wait(numba_rt_event *event)
{
    if (!event)
        return rt_fail_null("event_wait", "event");
    if (rt_active_capture)
        return rt_refuse_to_capture("a wait for an event");
    if (event->captured)
        return rt_fail(NUMBA_RT_LAUNCH_ERROR,
                       "this event is of a captured command, which runs only in its Executable");
    rt_thread_state *gil = rt_release_gil();
    int status = rt_event_block_interruptibly(event);
    rt_restore_gil(gil);
    return status < 0 ? -1 : rt_event_finish(event);
}

void rt_event_abandon(numba_rt_event *event)
{
    numba_rt_queue *queue = event->queue;
    pthread_mutex_lock(&queue->lock);
    event->watched = false;
    if (event->finished) /* another thread may have retired it */
        rt_fault_post(event->fault, queue);
    pthread_mutex_unlock(&queue->lock);
}

rt_fault *rt_fault_for_launch(numba_rt_queue *queue, numba_rt_program *program,
                              const numba_rt_index_space *space)
{
    /* Of one queue's fault buffers. That of a kernel which prints takes a mebibyte. */
    enum { MAX_PENDING_BYTES = 64 << 20 };
    rt_fault *fault = rt_fault_reuse(queue, program, space);
    if (fault)
        return fault;
    if (queue->refusal) {
        rt_fail(NUMBA_RT_BACKEND_ERROR, "%s", queue->refusal);
        return NULL;
    }
    rt_thread_state *gil = rt_release_gil();
    rt_queue_trim(queue, MAX_PENDING_BYTES / program->fault_buffer_size);
    if (!(fault = rt_fault_reuse(queue, program, space)))
        fault = rt_fault_allocate(queue, program, space);
    rt_restore_gil(gil);
    return fault;
}
