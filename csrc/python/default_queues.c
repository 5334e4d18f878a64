/* Devices' default queues by name, so that compiled code asks Python only once. */
#include "python/default_queues.h"

#include "core/queue.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/registry.h"

typedef struct named_queue {
    struct named_queue *next;
    numba_rt_queue *queue; /* never released, like its Python object */
    bool is_setting;       /* the name is what NUMBA_RT_DEVICE held */
    char name[];
} named_queue;

static named_queue *_Atomic known;

/* Calls a function for a queue object, and takes a reference. */
static numba_rt_queue *ask(PyObject *function, const char *format, const void *argument)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *object = PyObject_CallFunction(function, format, argument);
    numba_rt_queue *queue = NULL;
    if (object && rt_as_queue_object(object, &queue))
        rt_queue_retain(queue);
    else
        rt_fail_from_python();
    Py_XDECREF(object);
    PyGILState_Release(gil);
    return queue;
}

static void remember(const char *name, bool is_setting, numba_rt_queue *queue)
{
    named_queue *added = malloc(sizeof *added + strlen(name) + 1);
    if (!added)
        return;
    *added = (named_queue){known, queue, is_setting};
    strcpy(added->name, name);
    while (!atomic_compare_exchange_weak(&known, &added->next, added))
        continue;
}

numba_rt_queue *numba_rt_get_queue_from_filter_string(const char *device)
{
    const char *name = device ? device : getenv("NUMBA_RT_DEVICE");
    name = name ? name : "";
    for (const named_queue *entry = known; entry; entry = entry->next) {
        if (entry->is_setting == !device && !strcmp(entry->name, name)) {
            rt_queue_retain(entry->queue);
            return entry->queue;
        }
    }
    numba_rt_queue *queue = ask(rt_registered.as_queue, "z", device);
    if (queue)
        remember(name, !device, queue);
    return queue;
}

numba_rt_queue *numba_rt_default_queue(numba_rt_queue *queue)
{
    numba_rt_device *device = queue->device;
    if (!device->default_queue) {
        PyGILState_STATE gil = PyGILState_Ensure();
        PyObject *object = PyObject_GetAttrString(queue->details, "device");
        if (object)
            device->default_queue = ask(rt_registered.as_queue, "N", object);
        else
            rt_fail_from_python();
        PyGILState_Release(gil);
    }
    if (device->default_queue)
        rt_queue_retain(device->default_queue);
    return device->default_queue;
}

numba_rt_queue *rt_ask_numpy_queue(void) { return ask(rt_registered.numpy_queue, NULL, NULL); }
