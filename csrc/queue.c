/* In-order queues, and the retiring of their finished commands.
 *
 * Commands are retired by the threads that submit and wait, never by a
 * background thread: dropping an argument may need the GIL.
 */
#include "runtime.h"

atomic_long rt_live_queues;
static atomic_bool any_unpublished;
static numba_rt_queue *all_queues;
static pthread_mutex_t all_queues_lock = PTHREAD_MUTEX_INITIALIZER;

numba_rt_queue *rt_queue_open(numba_rt_device *device, numba_rt_context *context, void *handle,
                              bool synchronous, bool profiling)
{
    numba_rt_queue *queue = malloc(sizeof *queue);
    if (!queue) {
        rt_fail_no_memory();
        return NULL;
    }
    *queue = (numba_rt_queue){.references = 1,
                              .device = device,
                              .context = context,
                              .synchronous = synchronous,
                              .profiling = profiling,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    PyThreadState *gil = rt_release_gil();
    rt_queues_retire(); /* a queue dropped with work pending lives until this */
    int status = device->backend->open_queue(queue, handle);
    rt_restore_gil(gil);
    if (status < 0) {
        free(queue);
        return NULL;
    }
    pthread_mutex_lock(&all_queues_lock);
    queue->next = all_queues;
    all_queues = queue;
    pthread_mutex_unlock(&all_queues_lock);
    rt_live_queues++;
    return queue;
}

void rt_queue_retain(numba_rt_queue *queue) { queue->references++; }

static void print_fault(numba_rt_queue *queue)
{
    if (!queue->fault)
        return;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (rt_fault_check(queue) < 0) {
        rt_raise();
        PyErr_WriteUnraisable(queue->device->driver);
    }
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}

void numba_rt_queue_release(numba_rt_queue *queue)
{
    if (!queue || --queue->references)
        return;
    pthread_mutex_lock(&all_queues_lock);
    numba_rt_queue **link = &all_queues;
    while (*link != queue)
        link = &(*link)->next;
    *link = queue->next;
    pthread_mutex_unlock(&all_queues_lock);

    print_fault(queue);
    PyThreadState *gil = rt_release_gil();
    queue->device->backend->close_queue(queue);
    rt_restore_gil(gil);
    rt_drop_object(queue->details);
    free(queue);
    rt_live_queues--;
}

numba_rt_context *numba_rt_queue_context(numba_rt_queue *queue)
{
    return queue ? queue->context : NULL;
}

numba_rt_device *numba_rt_queue_device(numba_rt_queue *queue)
{
    return queue ? queue->device : NULL;
}

void *numba_rt_queue_native(numba_rt_queue *queue)
{
    if (queue && queue->device->backend->event_capsule)
        return queue->native;
    if (queue)
        rt_fail(rt_python.backend_error, "a queue of %s has no native handle", queue->device->name);
    else
        rt_fail_null("queue_native", "queue");
    return NULL;
}

int32_t numba_rt_queue_wait(numba_rt_queue *queue)
{
    if (!queue)
        return rt_fail_null("queue_wait", "queue");
    return rt_submit(queue, &(rt_command){.kind = RT_BARRIER}, NULL);
}

static atomic_bool is_publish_scheduled;

static int publish_as_scheduled(void *unused)
{
    (void)unused;
    is_publish_scheduled = false;
    numba_rt_publish();
    return 0;
}

/* For compiled code that reaches an array through a container, and so unboxes none. */
static void publish_soon(void)
{
    if (!atomic_exchange(&is_publish_scheduled, true) &&
        Py_AddPendingCall(publish_as_scheduled, NULL) < 0)
        is_publish_scheduled = false;
}

/* Unlinks the finished commands at the front. Needs the lock. */
static numba_rt_event *take_finished(numba_rt_queue *queue)
{
    numba_rt_event *first = queue->oldest, *last = NULL;
    while (queue->oldest && rt_event_is_finished(queue->oldest)) {
        last = queue->oldest;
        if (!last->awaited) /* else its own thread reports it */
            rt_fault_post(last->fault, queue);
        queue->oldest = last->next;
        queue->pending--;
    }
    if (!last)
        return NULL;
    last->next = NULL;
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

numba_rt_event *rt_queue_enqueue(numba_rt_queue *queue, const rt_command *command, bool awaited)
{
    numba_rt_event *event = rt_event_new(queue, command, awaited);
    if (!event)
        return NULL;
    event->timed = queue->profiling;
    bool is_profiled = command->kind != RT_BARRIER && (command->tag || rt_profiles);
    /* The submitter has references of its own, so what is dropped here is never freed here. */
    if ((is_profiled && rt_span_start(event, command) < 0) ||
        event->backend->enqueue(command, event) < 0) {
        numba_rt_event_release(event);
        return NULL;
    }
    if (awaited && event->finished) { /* it has run already, and need not join the list */
        rt_event_drop_held(event);
        return event;
    }
    rt_event_retain(event);
    *(queue->newest ? &queue->newest->next : &queue->oldest) = event;
    queue->newest = event;
    queue->pending++;
    if (queue->shared && !awaited) {
        queue->unpublished = true;
        any_unpublished = true;
        publish_soon();
    }
    return event;
}

void rt_queue_trim(numba_rt_queue *queue, long most)
{
    if (queue->pending > most)
        finish_up_to(queue, &queue->oldest, false);
}

int rt_queue_await_pending(numba_rt_queue *queue)
{
    if (rt_recorder || rt_keeping || !rt_is_main_thread())
        return 0;
    PyThreadState *gil = rt_release_gil();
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

/* A new reference to the next queue that is not being destroyed. */
static numba_rt_queue *next_queue(const numba_rt_queue *previous)
{
    pthread_mutex_lock(&all_queues_lock);
    numba_rt_queue *queue = previous ? previous->next : all_queues;
    while (queue) {
        long references = queue->references;
        if (!references)
            queue = queue->next;
        else if (atomic_compare_exchange_weak(&queue->references, &references, references + 1))
            break;
    }
    pthread_mutex_unlock(&all_queues_lock);
    return queue;
}

static void for_each_queue(void (*visit)(numba_rt_queue *queue))
{
    for (numba_rt_queue *queue = next_queue(NULL), *next; queue; queue = next) {
        visit(queue);
        next = next_queue(queue);
        numba_rt_queue_release(queue);
    }
}

static void retire_unless_busy(numba_rt_queue *queue)
{
    if (queue->pending && !pthread_mutex_trylock(&queue->lock))
        unlock_and_retire(queue);
}

void rt_queues_retire(void) { for_each_queue(retire_unless_busy); }

int rt_queues_finish(bool interruptible)
{
    int status = 0;
    for (numba_rt_queue *queue = next_queue(NULL), *next; queue; queue = next) {
        status = finish_up_to(queue, &queue->newest, interruptible);
        next = status == 0 ? next_queue(queue) : NULL;
        numba_rt_queue_release(queue);
    }
    return status;
}

void rt_queues_print_faults(void) { for_each_queue(print_fault); }

void rt_queues_leave_drivers_idle(void)
{
    for (numba_rt_queue *queue = next_queue(NULL); queue; queue = next_queue(queue)) {
        if (queue->device->backend->runs_inline)
            continue;
        pthread_mutex_lock(&queue->lock);
        if (queue->newest)
            rt_event_block(queue->newest);
    }
}

static void publish(numba_rt_queue *queue)
{
    if (atomic_exchange(&queue->unpublished, false))
        rt_notify(queue->details, "publish", "()");
}

void numba_rt_publish(void)
{
    if (!any_unpublished)
        return;
    any_unpublished = false;
    for_each_queue(publish);
}

void rt_queue_order_consumers(numba_rt_queue *queue, const char *method)
{
    if (queue->refusal)
        return;
    numba_rt_publish(); /* their work includes our commands on their queues */
    rt_notify(queue->details, method, "()");
}

void rt_queues_after_fork(void)
{
    pthread_mutex_init(&all_queues_lock, NULL);
    /* The threads that ran the pending commands did not come along. */
    for (numba_rt_queue *queue = all_queues; queue; queue = queue->next) {
        pthread_mutex_init(&queue->lock, NULL);
        for (numba_rt_event *event = queue->oldest; event; event = event->next)
            event->finished = true;
        queue->oldest = queue->newest = NULL;
        queue->pending = 0;
        queue->fault = NULL;
        queue->unpublished = false;
        queue->device->backend->reopen_after_fork(queue);
    }
}
