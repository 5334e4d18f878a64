/* Arrays, copies and pools as Python functions. numba_rt/_core.pyi gives their signatures. */
#include "python/memory_functions.h"

#include "core/allocation.h"
#include "core/capture.h"
#include "core/copy_plan.h"
#include "core/interpreter.h"
#include "core/meminfo.h"
#include "core/memory_pool.h"
#include "core/pending.h"
#include "core/queue.h"
#include "core/transfer.h"
#include "python/array.h"
#include "python/dpnp.h"
#include "python/event.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/active_capture.h"
#include "python/registry.h"

RT_FUNCTION(allocate)
{
    PyObject *queue, *dtype, *shape;
    numba_rt_queue *handle;
    int usm_type;
    if (!PyArg_ParseTuple(args, "OO!Oi", &queue, &PyTuple_Type, &shape, &dtype, &usm_type) ||
        !rt_as_queue_object(queue, &handle))
        return NULL;
    Py_ssize_t extents[NUMBA_RT_MAX_RANK], ndim = PyTuple_GET_SIZE(shape);
    if (ndim > NUMBA_RT_MAX_RANK)
        return PyErr_Format(PyExc_ValueError, "an array has at most %d dimensions",
                            NUMBA_RT_MAX_RANK);
    for (Py_ssize_t i = 0; i < ndim; i++)
        extents[i] = PyNumber_AsSsize_t(PyTuple_GET_ITEM(shape, i), NULL); /* which clips */

    int64_t size = numba_rt_array_size(extents, ndim, ((rt_dtype *)dtype)->itemsize, NULL);
    NRT_MemInfo *meminfo = size < 0 ? NULL : numba_rt_meminfo_alloc(size, usm_type, handle);
    if (!meminfo)
        return rt_raise();
    PyObject *layout =
        rt_layout_new(Py_NewRef(dtype), (int)ndim, extents, NULL, meminfo->data, true);
    PyObject *array = layout ? rt_array_new(meminfo, layout, queue) : NULL;
    Py_XDECREF(layout);
    rt_meminfo_release(meminfo);
    return array;
}

RT_FUNCTION(borrow)
{
    PyObject *queue, *layout, *owner;
    int usm_type;
    if (!PyArg_ParseTuple(args, "OO!iO", &queue, rt_registered.layout_class, &layout, &usm_type,
                          &owner))
        return NULL;
    return rt_array_borrow(queue, layout, usm_type, owner);
}

static bool catch_up(const rt_array *array)
{
    numba_rt_queue *queue = rt_meminfo_home(array->meminfo);
    return (queue && rt_queue_catch_up(queue) == 0) || rt_raise();
}

RT_FUNCTION(copy)
{
    rt_array *dst, *src;
    PyObject *events;
    int waits;
    rt_event_list list;
    if (!PyArg_ParseTuple(args, "O!O!Op", &rt_array_class, &dst, &rt_array_class, &src, &events,
                          &waits) ||
        (waits && !(catch_up(dst) && catch_up(src))) || rt_event_list_read(&list, events) < 0)
        return NULL;
    rt_any_arraystruct to, from;
    rt_array_describe(dst, &to.array);
    rt_array_describe(src, &from.array);
    numba_rt_event *done = NULL;
    int status =
        rt_active_capture
            ? rt_capture_typed_copy((PyObject *)dst, (PyObject *)src, &list, waits ? NULL : &done)
            : numba_rt_transfer(&to.array, dst->layout->ndim, &from.array, src->layout->ndim,
                                list.events, list.count, waits ? NULL : &done);
    PyObject *result = done ? rt_event_object(done) : rt_none_or_raise(status);
    rt_event_list_clear(&list);
    return result;
}

RT_FUNCTION(fill)
{
    rt_array *array;
    const char *item;
    Py_ssize_t itemsize;
    if (!PyArg_ParseTuple(args, "O!y#", &rt_array_class, &array, &item, &itemsize) ||
        !catch_up(array))
        return NULL;
    rt_any_arraystruct filled;
    rt_array_describe(array, &filled.array);
    if (itemsize != filled.array.itemsize)
        return PyErr_Format(PyExc_ValueError, "cannot fill with items of %zd bytes", itemsize);
    if (rt_active_capture)
        return PyObject_CallMethod(rt_active_capture, "fill", "Oy#", array, item, itemsize);
    return rt_none_or_raise(numba_rt_array_fill(&filled.array, array->layout->ndim, item));
}

/* Whether a USMArray is what `asarray` would give for an object. */
RT_FUNCTION(is_view_of)
{
    rt_array *view;
    PyObject *object, *converted = NULL;
    if (!PyArg_ParseTuple(args, "O!O", &rt_array_class, &view, &object))
        return NULL;
    if (rt_view_dpnp(object, &converted) && !(object = converted))
        return NULL;
    const rt_ndarray *other = NULL;
    if (Py_IS_TYPE(object, rt_ndarray_class))
        other = rt_meminfo_home(view->meminfo) == rt_numpy_queue() ? (rt_ndarray *)object : NULL;
    else if (PyObject_TypeCheck(object, &rt_array_class))
        other = ((rt_array *)object)->queue == view->queue ? ((rt_array *)object)->layout : NULL;
    bool same = other && rt_is_same_layout(view->layout, other) &&
                rt_is_writable(view->layout) == rt_is_writable(other);
    Py_XDECREF(converted);
    return PyBool_FromLong(same);
}

/* Plans */

PyObject *rt_plan_as_tuple(const numba_rt_plan *plan)
{
    const numba_rt_copy *copy = &plan->copy;
    PyObject *axes = PyTuple_New(copy->ndim);
    for (int64_t i = 0; axes && i < copy->ndim; i++) {
        PyObject *axis =
            Py_BuildValue("LLL", copy->axes[i].extent, copy->axes[i].to, copy->axes[i].from);
        if (axis)
            PyTuple_SET_ITEM(axes, i, axis);
        else
            Py_CLEAR(axes);
    }
    return Py_BuildValue("sLnnLN", plan->engine->name, copy->unit, copy->to, copy->from,
                         plan->loops, axes);
}

static bool note_call(void *calls, const numba_rt_plan *plan, char *to, const char *from)
{
    PyObject *call = Py_BuildValue("nn", to - plan->copy.to, from - plan->copy.from);
    bool ok = call && PyList_Append(calls, call) == 0;
    Py_XDECREF(call);
    return ok;
}

/* The plan for an engine of these ranks, and the offsets of its calls. */
RT_FUNCTION(plan_for_engine)
{
    rt_array *dst, *src;
    int contiguous_rows;
    numba_rt_engine engine = {.name = "given", .primitive = note_call};
    if (!PyArg_ParseTuple(args, "O!O!Ip", &rt_array_class, &dst, &rt_array_class, &src,
                          &engine.ranks, &contiguous_rows))
        return NULL;
    engine.contiguous_rows = contiguous_rows;
    rt_any_arraystruct to, from;
    rt_array_describe(dst, &to.array);
    rt_array_describe(src, &from.array);
    numba_rt_plan plan;
    if (rt_copy_describe(&plan.copy, &to.array, dst->layout->ndim, &from.array, src->layout->ndim) <
        0)
        return rt_raise();
    rt_plan_fit(&plan, &engine);
    PyObject *calls = PyList_New(0);
    if (calls && !rt_plan_run(&plan, calls, 0, plan.calls))
        Py_CLEAR(calls);
    return calls ? Py_BuildValue("NN", rt_plan_as_tuple(&plan), calls) : NULL;
}

/* Pools */

RT_FUNCTION(pool_figures)
{
    numba_rt_device *device;
    if (!PyArg_ParseTuple(args, "O&", rt_as_device, &device))
        return NULL;
    rt_thread_state *gil = rt_release_gil();
    rt_pool_figures figures = rt_pool_read(device);
    rt_restore_gil(gil);
    return Py_BuildValue("LLLLL", figures.used, figures.cached, figures.limit, figures.hits,
                         figures.misses);
}

RT_FUNCTION(pool_set_limit)
{
    numba_rt_device *device;
    long long limit;
    if (!PyArg_ParseTuple(args, "O&L", rt_as_device, &device, &limit))
        return NULL;
    rt_thread_state *gil = rt_release_gil();
    rt_pool_set_limit(device, limit);
    rt_restore_gil(gil);
    Py_RETURN_NONE;
}

RT_FUNCTION(pool_clear)
{
    numba_rt_device *device;
    if (!PyArg_ParseTuple(args, "O&", rt_as_device, &device))
        return NULL;
    rt_thread_state *gil = rt_release_gil();
    rt_pool_clear(device);
    rt_restore_gil(gil);
    Py_RETURN_NONE;
}

PyMethodDef rt_memory_functions[] = {
    RT_ENTRY(allocate),     RT_ENTRY(borrow),
    RT_ENTRY(copy),         RT_ENTRY(fill),
    RT_ENTRY(is_view_of),   RT_ENTRY(plan_for_engine),
    RT_ENTRY(pool_figures), RT_ENTRY(pool_set_limit),
    RT_ENTRY(pool_clear),   {0},
};
