/* Tells the other libraries that use our queues of the commands that we have started there. */
#include "core/sharing.h"

#include "core/interpreter.h"
#include "core/queue.h"

static atomic_bool any_unpublished, is_publish_scheduled;

static void publish(numba_rt_queue *queue)
{
    if (atomic_exchange(&queue->unpublished, false))
        rt_python.publish(queue);
}

void numba_rt_publish(void)
{
    if (!any_unpublished)
        return;
    any_unpublished = false;
    rt_for_each_queue(publish);
}

static int publish_as_scheduled(void *unused)
{
    (void)unused;
    is_publish_scheduled = false;
    numba_rt_publish();
    return 0;
}

void rt_publish_soon(numba_rt_queue *queue)
{
    queue->unpublished = true;
    any_unpublished = true;
    /* For compiled code that reaches an array through a container, and so unboxes none. */
    if (!atomic_exchange(&is_publish_scheduled, true) &&
        rt_python.call_soon(publish_as_scheduled, NULL) < 0)
        is_publish_scheduled = false;
}

void rt_order_consumers(numba_rt_queue *queue, void (*order)(numba_rt_queue *queue))
{
    if (queue->refusal)
        return;
    numba_rt_publish(); /* their work includes our commands on their queues */
    order(queue);
}
