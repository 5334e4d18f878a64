/* Capture: a thread's operations go to numba_rt/executable/active_capture.py, and do not run. */
#include "handles.h"

_Thread_local PyObject *rt_recorder;

int rt_refuse_to_record(const char *what)
{
    return rt_fail(rt_python.capture_error,
                   "%s cannot be captured: nothing runs until the Executable does, so there is "
                   "nothing to wait for or to read. Move it out of the `with` block.",
                   what);
}

/* The Executable runs in order, so only events from before the capture matter. */
static int await_earlier(numba_rt_event *const *events, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!events || !events[i])
            return rt_fail(rt_python.argument_error, "dependency %lld is NULL", (long long)i);
    PyThreadState *gil = rt_release_gil();
    for (int64_t i = 0; i < count; i++)
        rt_event_block(events[i]);
    rt_restore_gil(gil);
    return 0;
}

/* Takes over the result of one of the recorder's methods. */
static int finish(PyObject *result, numba_rt_event **done)
{
    if (!result)
        return rt_fail_from_python();
    Py_DECREF(result);
    return !done || (*done = rt_event_recorded()) ? 0 : -1;
}

/* A USMArray of items that have only a size. */
static PyObject *raw_array(const numba_rt_arraystruct *array, int64_t ndim)
{
    PyObject *dtype = PyObject_CallFunction(
        rt_python.dtype_class, "N", PyUnicode_FromFormat("V%lld", (long long)array->itemsize));
    PyObject *layout = rt_layout_new(dtype, (int)ndim, array->shape_and_strides,
                                     array->shape_and_strides + ndim, array->data, true);
    PyObject *result = layout ? rt_array_new(array->meminfo, layout, NULL) : NULL;
    Py_XDECREF(layout);
    return result;
}

static PyObject *byte_at(NRT_MemInfo *meminfo, void *data)
{
    return raw_array(&(numba_rt_arraystruct){meminfo, NULL, 1, 1, data}, 0);
}

/* The type's code, what the slot holds, and the address that a scalar was read from. */
static PyObject *slot_as_tuple(int32_t type, void *arg)
{
    const numba_rt_buffer *buffer = arg;
    if (type >= 0 && type < NUMBA_RT_ARG_POINTER)
        return Py_BuildValue("iy#n", type, arg, (Py_ssize_t)rt_scalar_sizes[type], arg);
    if (type == NUMBA_RT_ARG_BUFFER)
        return Py_BuildValue("iNi", type, byte_at(buffer->meminfo, buffer->data), 0);
    if (type == NUMBA_RT_ARG_LOCAL)
        return Py_BuildValue("iLi", type, (long long)rt_local_size(arg), 0);
    return Py_BuildValue("ini", type, arg, 0);
}

int rt_record_launch(numba_rt_queue *queue, const rt_command *command, void **args,
                     const int32_t *types, numba_rt_event **done)
{
    if (await_earlier(command->dependencies, (int64_t)command->dependency_count) < 0)
        return -1;
    const rt_launch *launch = &command->launch;
    const numba_rt_kernel *kernel = launch->kernel;
    const int64_t *global = launch->space.global, *local = launch->space.local;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *slots = PyTuple_New(launch->count);
    for (int64_t i = 0; slots && i < launch->count; i++) {
        PyObject *slot = slot_as_tuple(types[i], args[i]);
        if (slot)
            PyTuple_SET_ITEM(slots, i, slot);
        else
            Py_CLEAR(slots);
    }
    int status = finish(
        PyObject_CallMethod(rt_recorder, "launch", "NOnsL(LLL)(LLL)N", rt_queue_object(queue),
                            kernel->program ? kernel->program->owner : Py_None, kernel,
                            kernel->name, launch->space.ndim, global[0], global[1], global[2],
                            local[0], local[1], local[2], slots),
        done);
    PyGILState_Release(gil);
    return status;
}

int rt_record_copy(PyObject *dst, PyObject *src, const rt_event_list *dependencies,
                   numba_rt_event **done)
{
    if (await_earlier(dependencies->events, dependencies->count) < 0)
        return -1;
    return finish(PyObject_CallMethod(rt_recorder, "copy", "OO", dst, src), done);
}

int rt_record_transfer(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                       const numba_rt_arraystruct *src, int64_t src_ndim,
                       numba_rt_event *const *dependencies, int64_t dependency_count,
                       numba_rt_event **done)
{
    if (!done && !rt_meminfo_queue(dst->meminfo))
        return rt_refuse_to_record("reading an array back");
    if (await_earlier(dependencies, dependency_count) < 0)
        return -1;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *to = raw_array(dst, dst_ndim), *from = to ? raw_array(src, src_ndim) : NULL;
    int status = finish(PyObject_CallMethod(rt_recorder, "copy", "NN", to, from), done);
    PyGILState_Release(gil);
    return status;
}

int rt_record_fill(const numba_rt_arraystruct *array, int64_t ndim, const void *item)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    int status = finish(PyObject_CallMethod(rt_recorder, "fill", "Ny#", raw_array(array, ndim),
                                            item, (Py_ssize_t)array->itemsize),
                        NULL);
    PyGILState_Release(gil);
    return status;
}

int rt_record_barrier(const rt_command *command, numba_rt_event **done)
{
    if (!done)
        return rt_refuse_to_record("a wait for a queue, or a look at an array's elements,");
    int status = await_earlier(command->dependencies, (int64_t)command->dependency_count);
    PyGILState_STATE gil = PyGILState_Ensure();
    for (size_t i = 0; status == 0 && i < command->memory_count; i++)
        status = finish(
            PyObject_CallMethod(rt_recorder, "hold", "N", byte_at(command->memory[i], NULL)), NULL);
    PyGILState_Release(gil);
    return status == 0 && (*done = rt_event_recorded()) ? 0 : -1;
}
