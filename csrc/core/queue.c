/* The life of a queue, and the list of all queues. */
#include "core/queue.h"

#include "core/dropped.h"
#include "core/error.h"
#include "core/interpreter.h"

atomic_long rt_live_queues;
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
    rt_thread_state *gil = rt_release_gil();
    int status = device->backend->open_queue ? device->backend->open_queue(queue, handle) : 0;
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
    if (queue->fault)
        rt_python.print_fault(queue);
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
    rt_thread_state *gil = rt_release_gil();
    if (queue->device->backend->close_queue)
        queue->device->backend->close_queue(queue);
    rt_restore_gil(gil);
    rt_drop_object(queue->details);
    rt_free_notices(queue);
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

numba_rt_queue *rt_next_queue(const numba_rt_queue *previous)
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

void rt_for_each_queue(void (*visit)(numba_rt_queue *queue))
{
    for (numba_rt_queue *queue = rt_next_queue(NULL), *next; queue; queue = next) {
        visit(queue);
        next = rt_next_queue(queue);
        numba_rt_queue_release(queue);
    }
}

void rt_queues_print_faults(void) { rt_for_each_queue(print_fault); }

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
        queue->notices = NULL;
        queue->unpublished = false;
        if (queue->device->backend->reopen_after_fork)
            queue->device->backend->reopen_after_fork(queue);
    }
}

numba_rt_queue *rt_numpy_queue(void)
{
    static numba_rt_queue *_Atomic queue;
    if (!queue)
        queue = rt_python.numpy_queue();
    return queue;
}
