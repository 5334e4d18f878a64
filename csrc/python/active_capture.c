/* Hands a capturing thread's operations to numba_rt/executable/active_capture.py. */
#include "python/active_capture.h"

#include "core/capture.h"
#include "core/launch.h"
#include "core/parameter_types.h"
#include "python/array.h"
#include "python/event.h"
#include "python/exceptions.h"
#include "python/handles.h"

/* Takes over the result of one of the capture's methods. */
static int finish(PyObject *result)
{
    if (!result)
        return rt_fail_from_python();
    Py_DECREF(result);
    return 0;
}

/* A USMArray of items that have only a size. */
static PyObject *raw_array(const numba_rt_arraystruct *array, int64_t ndim)
{
    PyObject *dtype = PyObject_CallFunction(
        (PyObject *)rt_dtype_class, "N", PyUnicode_FromFormat("V%lld", (long long)array->itemsize));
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

int rt_active_capture_launch(numba_rt_queue *queue, const numba_rt_launch *launch, void **args,
                             const int32_t *types)
{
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
    int status = finish(PyObject_CallMethod(
        rt_active_capture, "launch", "NOnsL(LLL)(LLL)N", rt_queue_object(queue),
        kernel->program ? kernel->program->owner : Py_None, kernel, kernel->name,
        launch->space.ndim, global[0], global[1], global[2], local[0], local[1], local[2], slots));
    PyGILState_Release(gil);
    return status;
}

int rt_active_capture_copy(const numba_rt_arraystruct *dst, int64_t dst_ndim,
                           const numba_rt_arraystruct *src, int64_t src_ndim)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *to = raw_array(dst, dst_ndim), *from = to ? raw_array(src, src_ndim) : NULL;
    int status = finish(PyObject_CallMethod(rt_active_capture, "copy", "NN", to, from));
    PyGILState_Release(gil);
    return status;
}

int rt_active_capture_fill(const numba_rt_arraystruct *array, int64_t ndim, const void *item)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    int status =
        finish(PyObject_CallMethod(rt_active_capture, "fill", "Ny#", raw_array(array, ndim), item,
                                   (Py_ssize_t)array->itemsize));
    PyGILState_Release(gil);
    return status;
}

int rt_active_capture_hold(NRT_MemInfo *meminfo)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    int status =
        finish(PyObject_CallMethod(rt_active_capture, "hold", "N", byte_at(meminfo, NULL)));
    PyGILState_Release(gil);
    return status;
}

int rt_capture_typed_copy(PyObject *dst, PyObject *src, const rt_event_list *dependencies,
                          numba_rt_event **done)
{
    if (rt_capture_dependencies(dependencies->events, dependencies->count) < 0 ||
        finish(PyObject_CallMethod(rt_active_capture, "copy", "OO", dst, src)) < 0)
        return -1;
    return rt_capture_done(done);
}
