/* Devices, queues, events and memory as Python functions. numba_rt/_core.pyi
 * gives their signatures. */
#include "handles.h"

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args)

static PyObject *none_or_raise(int status)
{
    if (status < 0)
        return rt_raise();
    Py_RETURN_NONE;
}

static char *copy_text(PyObject *text)
{
    const char *bytes = PyUnicode_AsUTF8(text);
    char *copy = bytes ? strdup(bytes) : NULL;
    if (bytes && !copy)
        PyErr_NoMemory();
    return copy;
}

/* Objects that live as long as the process */

FUNCTION(host_backend)
{
    (void)args;
    return rt_wrap_backend(&rt_host_backend);
}

FUNCTION(sycl_backend)
{
    (void)args;
    return rt_wrap_backend(rt_sycl_backend());
}

FUNCTION(open_device)
{
    numba_rt_device device, *kept;
    PyObject *name;
    int has_float64;
    if (!PyArg_ParseTuple(args, "O&O&OULLLLLp", rt_as_backend, &device.backend, rt_as_address,
                          &device.native, &device.driver, &name, &device.compute_units,
                          &device.max_group_size, &device.range_group_size, &device.max_allocation,
                          &device.local_memory_size, &has_float64) ||
        !(device.name = copy_text(name)))
        return NULL;
    if (!(kept = malloc(sizeof *kept)))
        return PyErr_NoMemory();
    device.has_float64 = has_float64;
    Py_INCREF(device.driver);
    *kept = device;
    return rt_wrap_device(kept);
}

FUNCTION(open_context)
{
    numba_rt_context context, *kept;
    if (!PyArg_ParseTuple(args, "O&", rt_as_address, &context.native))
        return NULL;
    if (!(kept = malloc(sizeof *kept)))
        return PyErr_NoMemory();
    *kept = context;
    return rt_wrap_context(kept);
}

FUNCTION(new_program)
{
    PyObject *owner, *name, *array_names;
    long long record_size;
    int uses_scratch;
    if (!PyArg_ParseTuple(args, "OUO!Lp", &owner, &name, &PyTuple_Type, &array_names, &record_size,
                          &uses_scratch))
        return NULL;
    Py_ssize_t arrays = PyTuple_GET_SIZE(array_names);
    numba_rt_program *program = malloc(sizeof *program + (size_t)arrays * sizeof(char *));
    if (!program)
        return PyErr_NoMemory();
    *program = (numba_rt_program){Py_NewRef(owner), copy_text(name), (char **)(program + 1),
                                  record_size,      uses_scratch,    NULL};
    bool ok = program->name;
    for (Py_ssize_t i = 0; ok && i < arrays; i++)
        ok = (program->array_names[i] = copy_text(PyTuple_GET_ITEM(array_names, i)));
    return ok ? PyLong_FromVoidPtr(program) : NULL;
}

/* Queues */

FUNCTION(open_queue)
{
    numba_rt_device *device;
    numba_rt_context *context;
    void *handle;
    int synchronous, profiling;
    if (!PyArg_ParseTuple(args, "O&O&O&pp", rt_as_device, &device, rt_as_context, &context,
                          rt_as_address, &handle, &synchronous, &profiling))
        return NULL;
    return rt_wrap_queue(rt_queue_open(device, context, handle, synchronous, profiling));
}

FUNCTION(queue_wait)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    return none_or_raise(rt_submit(queue, &(rt_command){.kind = RT_BARRIER}, NULL));
}

FUNCTION(queue_is_idle)
{
    numba_rt_queue *queue;
    if (!PyArg_ParseTuple(args, "O&", rt_as_queue, &queue))
        return NULL;
    PyThreadState *gil = rt_release_gil();
    bool idle = rt_queue_is_idle(queue);
    rt_restore_gil(gil);
    return PyBool_FromLong(idle);
}

FUNCTION(drain)
{
    (void)args;
    PyThreadState *gil = rt_release_gil();
    rt_queues_drain();
    rt_restore_gil(gil);
    Py_RETURN_NONE;
}

/* Events */

FUNCTION(adopt_event)
{
    const rt_backend *backend;
    void *handle;
    if (!PyArg_ParseTuple(args, "O&O&", rt_as_backend, &backend, rt_as_address, &handle))
        return NULL;
    return rt_wrap_event(rt_event_adopt(backend, handle));
}

FUNCTION(event_wait)
{
    numba_rt_event *event;
    if (!PyArg_ParseTuple(args, "O&", rt_as_event, &event))
        return NULL;
    return none_or_raise(numba_rt_event_wait(event));
}

FUNCTION(event_is_done)
{
    numba_rt_event *event;
    if (!PyArg_ParseTuple(args, "O&", rt_as_event, &event))
        return NULL;
    PyThreadState *gil = rt_release_gil();
    bool finished = rt_event_is_finished(event);
    rt_restore_gil(gil);
    return PyBool_FromLong(finished);
}

FUNCTION(event_times)
{
    numba_rt_event *event;
    if (!PyArg_ParseTuple(args, "O&", rt_as_event, &event))
        return NULL;
    if (!event->queue || !event->queue->profiling)
        Py_RETURN_NONE;
    PyThreadState *gil = rt_release_gil();
    rt_event_block(event);
    if (event->backend->read_times)
        event->backend->read_times(event);
    rt_restore_gil(gil);
    return Py_BuildValue("KKK", event->times[RT_TIME_SUBMIT], event->times[RT_TIME_START],
                         event->times[RT_TIME_END]);
}

/* Memory */

FUNCTION(allocate)
{
    numba_rt_queue *queue;
    long long size;
    int usm_type;
    if (!PyArg_ParseTuple(args, "O&Li", rt_as_queue, &queue, &size, &usm_type))
        return NULL;
    NRT_MemInfo *meminfo = numba_rt_meminfo_alloc(size, usm_type, queue);
    PyObject *handle = rt_wrap_memory(meminfo);
    return handle ? Py_BuildValue("NN", handle, PyLong_FromVoidPtr(meminfo->data)) : NULL;
}

FUNCTION(borrow)
{
    numba_rt_queue *queue;
    void *data;
    Py_ssize_t size;
    PyObject *owner;
    if (!PyArg_ParseTuple(args, "O&O&nO", rt_as_queue, &queue, rt_as_address, &data, &size, &owner))
        return NULL;
    return rt_wrap_memory(rt_meminfo_borrow(queue, data, (size_t)size, owner));
}

FUNCTION(copy)
{
    numba_rt_queue *queue;
    NRT_MemInfo *memory[2];
    rt_command command = {.kind = RT_COPY, .memory = memory, .memory_count = 2};
    PyObject *events;
    int waits;
    rt_event_list dependencies;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&nOp", rt_as_queue, &queue, rt_as_memory, &memory[0],
                          rt_as_address, &command.copy.destination, rt_as_memory, &memory[1],
                          rt_as_address, &command.copy.source, &command.copy.size, &events,
                          &waits) ||
        rt_event_list_read(&dependencies, events) < 0)
        return NULL;
    command.dependencies = dependencies.events;
    command.dependency_count = (size_t)dependencies.count;
    numba_rt_event *done = NULL;
    int status = rt_submit(queue, &command, waits ? NULL : &done);
    PyObject *result = done ? rt_event_object(done) : none_or_raise(status);
    rt_event_list_clear(&dependencies);
    return result;
}

FUNCTION(fill)
{
    NRT_MemInfo *meminfo;
    const char *item;
    Py_ssize_t itemsize;
    if (!PyArg_ParseTuple(args, "O&y#", rt_as_memory, &meminfo, &item, &itemsize))
        return NULL;
    rt_command command = {.kind = RT_FILL,
                          .fill = {meminfo->data, meminfo->size, (size_t)itemsize, {0}},
                          .memory = &meminfo,
                          .memory_count = 1};
    if (itemsize < 1 || sizeof command.fill.item % (size_t)itemsize)
        return PyErr_Format(PyExc_ValueError, "cannot fill with items of %zd bytes", itemsize);
    memcpy(command.fill.item, item, (size_t)itemsize);
    return none_or_raise(rt_submit(rt_meminfo_queue(meminfo), &command, NULL));
}

FUNCTION(take_error)
{
    (void)args;
    return rt_take_error();
}

#define ENTRY(name) {#name, name, METH_VARARGS, NULL}

PyMethodDef rt_runtime_functions[] = {
    ENTRY(host_backend),
    ENTRY(sycl_backend),
    ENTRY(open_device),
    ENTRY(open_context),
    ENTRY(new_program),
    ENTRY(open_queue),
    ENTRY(queue_wait),
    ENTRY(queue_is_idle),
    ENTRY(drain),
    ENTRY(adopt_event),
    ENTRY(event_wait),
    ENTRY(event_is_done),
    ENTRY(event_times),
    ENTRY(allocate),
    ENTRY(borrow),
    ENTRY(copy),
    ENTRY(fill),
    ENTRY(take_error),
    {0},
};
