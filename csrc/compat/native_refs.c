/* The dpctl handles behind our queues and events. Those of other back ends have none. */
#include "core/objects.h"

#include "core/error.h"
#include "backends/sycl/backend.h"

void *numba_rt_queue_native(numba_rt_queue *queue)
{
    if (queue && rt_has_dpctl_handles(queue->device->backend))
        return queue->native;
    if (!queue)
        rt_fail_null("queue_native", "queue");
    else if (queue->device->backend->native_library)
        rt_fail(NUMBA_RT_BACKEND_ERROR, "the native handle of a queue of %s is %s's, not dpctl's",
                queue->device->name, queue->device->backend->native_library);
    else
        rt_fail(NUMBA_RT_BACKEND_ERROR, "a queue of %s has no native handle", queue->device->name);
    return NULL;
}

void numba_rt_queuestruct_set_ref(numba_rt_queuestruct *queuestruct)
{
    const numba_rt_queue *queue = queuestruct->handle;
    bool is_dpctls = queue && rt_has_dpctl_handles(queue->device->backend);
    queuestruct->queue_ref = is_dpctls ? queue->native : NULL;
}

void numba_rt_eventstruct_set_ref(numba_rt_eventstruct *eventstruct)
{
    const numba_rt_event *event = eventstruct->handle;
    bool is_dpctls = event && event->backend && rt_has_dpctl_handles(event->backend);
    eventstruct->event_ref = is_dpctls ? event->native : NULL;
}
