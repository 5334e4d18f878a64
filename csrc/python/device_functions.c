/* Devices, queues and events as Python functions. numba_rt/_core.pyi
 * gives their signatures. */
#include "python/device_functions.h"

#include "core/allocation.h"
#include "core/capture.h"
#include "core/event.h"
#include "core/interpreter.h"
#include "core/memory_pool.h"
#include "core/pending.h"
#include "core/precondition.h"
#include "core/program.h"
#include "core/queue.h"
#include "core/specialising.h"
#include "backends/host/backend.h"
#include "backends/sycl/backend.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/registry.h"

static char *copy_text(PyObject *text)
{
    const char *bytes = PyUnicode_AsUTF8(text);
    char *copy = bytes ? strdup(bytes) : NULL;
    if (bytes && !copy)
        PyErr_NoMemory();
    return copy;
}

/* Objects that live as long as the process */

RT_FUNCTION(host_backend)
{
    (void)args;
    return rt_wrap_backend(&rt_host_backend);
}

RT_FUNCTION(sycl_backend)
{
    (void)args;
    return rt_wrap_backend(rt_sycl_backend());
}

static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"backend",
                            "native",
                            "driver",
                            "event_class",
                            "name",
                            "compute_units",
                            "max_group_size",
                            "range_group_size",
                            "max_allocation",
                            "local_memory_size",
                            "pool_limit",
                            "has_float64",
                            "host_reads_device_memory",
                            "kernels_reach_host_memory",
                            NULL};
    numba_rt_device device = {0}, *kept;
    PyObject *name;
    long long pool_limit;
    int flags[3];
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&O&OOULLLLLLppp", names, rt_as_backend,
                                     &device.backend, rt_as_address, &device.native, &device.driver,
                                     &device.event_class, &name, &device.compute_units,
                                     &device.max_group_size, &device.range_group_size,
                                     &device.max_allocation, &device.local_memory_size, &pool_limit,
                                     &flags[0], &flags[1], &flags[2]) ||
        !(device.name = copy_text(name)))
        return NULL;
    if (!(kept = malloc(sizeof *kept)) || !(device.pool = rt_pool_new(pool_limit))) {
        free(kept);
        free(device.name);
        return PyErr_NoMemory();
    }
    device.has_float64 = flags[0];
    device.host_reads_device_memory = flags[1];
    device.kernels_reach_host_memory = flags[2];
    Py_INCREF(device.driver);
    Py_INCREF(device.event_class);
    *kept = device;
    return rt_wrap_device(kept);
}

RT_FUNCTION(open_context)
{
    numba_rt_context context, *kept;
    if (!PyArg_ParseTuple(args, "O&O&", rt_as_backend, &context.backend, rt_as_address,
                          &context.native))
        return NULL;
    if (!(kept = malloc(sizeof *kept)))
        return PyErr_NoMemory();
    *kept = context;
    return rt_wrap_context(kept);
}

RT_FUNCTION(new_program)
{
    PyObject *owner, *name, *array_names, *locals = NULL;
    long long fault_buffer_size;
    int uses_scratch, may_race = false, is_reversed = false;
    const char *steps, *resizing = "";
    Py_ssize_t size, resizing_size = 0;
    if (!PyArg_ParseTuple(args, "OUO!Lpy#|pO!py#", &owner, &name, &PyTuple_Type, &array_names,
                          &fault_buffer_size, &uses_scratch, &steps, &size, &may_race,
                          &PyTuple_Type, &locals, &is_reversed, &resizing, &resizing_size))
        return NULL;
    Py_ssize_t arrays = PyTuple_GET_SIZE(array_names);
    numba_rt_program *program = calloc(1, sizeof *program + (size_t)(arrays + 1) * sizeof(char *));
    if (!program)
        return PyErr_NoMemory();
    *program = (numba_rt_program){.owner = owner,
                                  .name = copy_text(name),
                                  .array_names = (char **)(program + 1),
                                  .fault_buffer_size = fault_buffer_size,
                                  .uses_scratch = uses_scratch,
                                  .declared_locals = locals && Py_SIZE(locals) ? locals : NULL,
                                  .is_reversed = is_reversed,
                                  .may_race = may_race,
                                  .steps = malloc((size_t)(size + resizing_size) + 1),
                                  .resizing_count = resizing_size / (Py_ssize_t)sizeof(rt_step),
                                  .step_count = size / (Py_ssize_t)sizeof(rt_step)};
    bool ok = program->name && (program->steps || PyErr_NoMemory());
    if (ok) {
        memcpy(program->steps, steps, (size_t)size);
        memcpy((char *)program->steps + size, resizing, (size_t)resizing_size);
    }
    for (Py_ssize_t i = 0; ok && i < arrays; i++)
        ok = (program->array_names[i] = copy_text(PyTuple_GET_ITEM(array_names, i)));
    PyObject *address = ok ? PyLong_FromVoidPtr(program) : NULL;
    if (address) {
        Py_INCREF(owner);
        return address;
    }
    rt_program_free(program);
    return NULL;
}

RT_FUNCTION(specialise_after)
{
    long long nanoseconds;
    if (!PyArg_ParseTuple(args, "L", &nanoseconds))
        return NULL;
    rt_specialise_after = nanoseconds;
    Py_RETURN_NONE;
}

/* Whether a launch meets a program's precondition. `slots` has 8 bytes for each parameter. */
RT_FUNCTION(program_suits)
{
    numba_rt_kernel kernel = {0};
    numba_rt_launch launch = {.kernel = &kernel};
    int64_t *global = launch.space.global, *local = launch.space.local;
    Py_ssize_t size;
    if (!PyArg_ParseTuple(args, "O&y#(LLL)(LLL)", rt_as_address, &kernel.program, &launch.values,
                          &size, &global[0], &global[1], &global[2], &local[0], &local[1],
                          &local[2]))
        return NULL;
    return PyBool_FromLong(rt_meets_precondition(&launch));
}

/* Queues */

RT_FUNCTION(open_queue)
{
    numba_rt_device *device;
    numba_rt_context *context;
    void *handle;
    int synchronous, profiling;
    if (!PyArg_ParseTuple(args, "O&O&O&pp", rt_as_device, &device, rt_as_context, &context,
                          rt_as_address, &handle, &synchronous, &profiling))
        return NULL;
    if (device->backend != context->backend)
        return PyErr_Format(rt_registered.backend_error, "the context is not one of %s",
                            device->name);
    rt_thread_state *gil = rt_release_gil();
    rt_queues_retire(); /* a queue dropped with work pending lives until this */
    rt_restore_gil(gil);
    return rt_wrap_queue(rt_queue_open(device, context, handle, synchronous, profiling));
}

RT_FUNCTION(set_queue_details)
{
    numba_rt_queue *queue;
    PyObject *details;
    if (!PyArg_ParseTuple(args, "O&O", rt_as_queue, &queue, &details))
        return NULL;
    Py_XSETREF(queue->details, Py_NewRef(details));
    Py_RETURN_NONE;
}

RT_FUNCTION(queue_set_label)
{
    numba_rt_queue *queue;
    const char *label;
    if (!PyArg_ParseTuple(args, "O&s", rt_as_queue, &queue, &label))
        return NULL;
    snprintf(queue->label, sizeof queue->label, "%s", label);
    Py_RETURN_NONE;
}

RT_FUNCTION(queue_close)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    queue->closed = true;
    Py_RETURN_NONE;
}

RT_FUNCTION(queue_share)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    queue->shared = true;
    Py_RETURN_NONE;
}

RT_FUNCTION(queue_count_consumers)
{
    numba_rt_queue *queue;
    int change;
    if (!PyArg_ParseTuple(args, "O&i", rt_as_queue, &queue, &change))
        return NULL;
    queue->consumers += change;
    Py_RETURN_NONE;
}

RT_FUNCTION(queue_address)
{
    numba_rt_queue *queue;
    return PyArg_ParseTuple(args, "O&", rt_as_queue, &queue) ? PyLong_FromVoidPtr(queue) : NULL;
}

RT_FUNCTION(queue_place)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    return Py_BuildValue("nn", queue->device, queue->context);
}

RT_FUNCTION(queue_wait)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    return rt_none_or_raise(rt_queue_catch_up(queue) < 0 ? -1 : numba_rt_queue_wait(queue));
}

RT_FUNCTION(queue_is_idle)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    rt_thread_state *gil = rt_release_gil();
    bool idle = rt_queue_is_idle(queue);
    rt_restore_gil(gil);
    return PyBool_FromLong(idle);
}

/* Events */

RT_FUNCTION(adopt_event)
{
    const numba_rt_backend *backend;
    void *handle;
    if (!PyArg_ParseTuple(args, "O&O&", rt_as_backend, &backend, rt_as_address, &handle))
        return NULL;
    return rt_wrap_event(rt_event_adopt(backend, handle));
}

RT_FUNCTION(event_wait)
{
    numba_rt_event *event;
    if (!PyArg_ParseTuple(args, "O&", rt_as_event, &event))
        return NULL;
    rt_thread_state *gil = rt_release_gil();
    int status = rt_active_capture ? 0 : rt_event_block_interruptibly(event);
    if (status == 0)
        status = numba_rt_event_wait(event);
    rt_restore_gil(gil);
    return rt_none_or_raise(status);
}

RT_FUNCTION(event_is_done)
{
    numba_rt_event *event;
    if (!PyArg_ParseTuple(args, "O&", rt_as_event, &event))
        return NULL;
    return PyBool_FromLong(numba_rt_event_is_done(event));
}

RT_FUNCTION(event_times)
{
    numba_rt_event *event;
    if (!PyArg_ParseTuple(args, "O&", rt_as_event, &event))
        return NULL;
    if (!event->queue || !event->queue->profiling)
        Py_RETURN_NONE;
    rt_thread_state *gil = rt_release_gil();
    int status = rt_event_block_interruptibly(event);
    if (status == 0 && event->backend->read_times)
        event->backend->read_times(event);
    rt_restore_gil(gil);
    if (status < 0)
        return rt_raise();
    return Py_BuildValue("KKK", event->times[NUMBA_RT_TIME_SUBMIT],
                         event->times[NUMBA_RT_TIME_START], event->times[NUMBA_RT_TIME_END]);
}

RT_FUNCTION(live_handles)
{
    (void)args;
    return Py_BuildValue("{slslsl}", "queues", (long)rt_live_queues, "events", (long)rt_live_events,
                         "allocations", (long)rt_live_allocations);
}

RT_FUNCTION(take_error)
{
    (void)args;
    return rt_take_error();
}

PyMethodDef rt_device_functions[] = {
    RT_ENTRY(host_backend),
    RT_ENTRY(sycl_backend),
    RT_KEYWORD_ENTRY(open_device),
    RT_ENTRY(open_context),
    RT_ENTRY(new_program),
    RT_ENTRY(program_suits),
    RT_ENTRY(specialise_after),
    RT_ENTRY(open_queue),
    RT_ENTRY(set_queue_details),
    RT_ENTRY(queue_share),
    RT_ENTRY(queue_count_consumers),
    RT_ENTRY(queue_set_label),
    RT_ENTRY(queue_close),
    RT_ENTRY(queue_address),
    RT_ENTRY(queue_place),
    RT_ENTRY(queue_wait),
    RT_ENTRY(queue_is_idle),
    RT_ENTRY(adopt_event),
    RT_ENTRY(event_wait),
    RT_ENTRY(event_is_done),
    RT_ENTRY(event_times),
    RT_ENTRY(live_handles),
    RT_ENTRY(take_error),
    {0},
};
