/* Arrays, queues and events between Python objects and compiled code's structs.
 *
 * A struct's meminfo owns the object that it came from. So the object comes back
 * even if compiled code has kept the struct beyond the call, as in a typed list.
 */
#include "python/common.h"

#include "core/allocation.h"
#include "core/capture.h"
#include "core/error.h"
#include "core/event.h"
#include "core/interpreter.h"
#include "core/meminfo.h"
#include "core/queue.h"
#include "python/array.h"
#include "python/dpnp.h"
#include "python/event.h"
#include "python/exceptions.h"
#include "python/handles.h"
#include "python/registry.h"

/* Arrays */

static bool is_usm_array(PyObject *object)
{
    return object && PyObject_TypeCheck(object, &rt_array_class);
}

static rt_array *as_usm_array(PyObject *object)
{
    PyObject *view;
    if (is_usm_array(object))
        view = Py_NewRef(object);
    else if (!rt_view_dpnp(object, &view))
        view = PyObject_CallOneArg(rt_registered.asarray, object);
    return (rt_array *)view;
}

/* As numba_rt_array_class gives it, or -1 with an exception. */
static long class_of(PyObject *object)
{
    if (is_usm_array(object) || !rt_registered.class_number)
        return 0;
    PyObject *number = PyObject_CallOneArg(rt_registered.class_number, (PyObject *)Py_TYPE(object));
    long result = number ? PyLong_AsLong(number) : -1;
    Py_XDECREF(number);
    return result;
}

/* Compiled code runs only during the capture, so what it makes of a shape is fixed by it. */
static int tell_capture(rt_array *array)
{
    PyObject *result = PyObject_CallMethod(rt_active_capture, "measure", "O", array);
    Py_XDECREF(result);
    return result ? 0 : -1;
}

int32_t numba_rt_arraystruct_from_python(void *object, numba_rt_arraystruct *array)
{
    rt_array *view = as_usm_array(object); /* which loads the back end that knows its class */
    if (!view)
        return -1;
    long array_class = class_of(object);
    if (array_class < 0 || (rt_active_capture && tell_capture(view) < 0)) {
        Py_DECREF(view);
        return -1;
    }
    rt_array_describe(view, array);
    array->parent = object;
    NRT_MemInfo *memory = view->meminfo;
    numba_rt_queue *queue = rt_meminfo_queue(memory);
    if (rt_meminfo_owner(memory) == object)
        rt_meminfo_retain(memory);
    else
        array->meminfo =
            rt_meminfo_borrow(queue, memory ? memory->data : NULL, memory ? memory->size : 0,
                              (int)numba_rt_array_usm_type(memory), object);
    numba_rt_array_set_class(array->meminfo, array_class);
    PyObject *tensor = rt_allocation_of(memory)->tensor;
    if (tensor && array->meminfo != memory && !is_usm_array(object)) /* then it is a tensor */
        rt_meminfo_set_tensor(array->meminfo, object);
    if (queue && queue->device->backend->native_library) /* which may have submitted too */
        queue->unsettled = true;
    Py_DECREF(view);
    if (array->meminfo)
        return 0;
    rt_raise();
    return -1;
}

/* `owner` itself if it has this layout, and otherwise a view of its own kind. */
static PyObject *box_like(PyObject *owner, PyObject *layout)
{
    rt_array *whole = as_usm_array(owner);
    if (!whole)
        return NULL;
    PyObject *result = rt_is_same_layout(whole->layout, (rt_ndarray *)layout)
                           ? Py_NewRef(owner)
                           : rt_array_new(whole->meminfo, layout, whole->queue);
    if (result && result != owner && !is_usm_array(owner))
        Py_SETREF(result,
                  PyObject_CallFunctionObjArgs(rt_registered.view_like, owner, result, NULL));
    Py_DECREF(whole);
    return result;
}

/* An array in memory that compiled code has allocated. */
static PyObject *box_new(NRT_MemInfo *meminfo, PyObject *layout)
{
    PyObject *array = rt_array_new(meminfo, layout, NULL);
    long long array_class = numba_rt_array_class(meminfo);
    if (array && array_class)
        Py_SETREF(array, PyObject_CallFunction(rt_registered.array_of_class, "LONn", array_class,
                                               array, PyLong_FromVoidPtr(meminfo->data),
                                               (Py_ssize_t)meminfo->size));
    return array;
}

void *numba_rt_usm_ndarray_to_python_acqref(const numba_rt_arraystruct *array, int64_t ndim,
                                            int32_t writable, void *dtype)
{
    numba_rt_publish();
    if (!dtype || !PyObject_TypeCheck(dtype, rt_dtype_class) ||
        ((rt_dtype *)dtype)->itemsize != array->itemsize)
        return PyErr_Format(PyExc_TypeError,
                            "usm_ndarray_to_python_acqref: expected a NumPy dtype of %lld bytes",
                            (long long)array->itemsize);
    PyObject *layout = rt_layout_new(Py_NewRef(dtype), (int)ndim, array->shape_and_strides,
                                     array->shape_and_strides + ndim, array->data, writable);
    if (!layout)
        return NULL;
    PyObject *owner = rt_meminfo_owner(array->meminfo);
    PyObject *result = owner ? box_like(owner, layout) : box_new(array->meminfo, layout);
    Py_DECREF(layout);
    return result;
}

/* Queues */

static void release_queue(void *queue, size_t size, void *parent)
{
    (void)size;
    numba_rt_queue_release(queue);
    rt_drop_object(parent);
}

int32_t numba_rt_queuestruct_init(numba_rt_queue *queue, numba_rt_queuestruct *queuestruct)
{
    *queuestruct = (numba_rt_queuestruct){0};
    if (!queue)
        return rt_fail_null("queuestruct_init", "queue");
    if (!(queuestruct->meminfo = rt_meminfo_new(queue, release_queue, NULL))) {
        numba_rt_queue_release(queue);
        return -1;
    }
    queuestruct->handle = queue;
    return 0;
}

int32_t numba_rt_queuestruct_from_python(void *object, numba_rt_queuestruct *queuestruct)
{
    *queuestruct = (numba_rt_queuestruct){0};
    numba_rt_queue *queue = NULL;
    PyObject *ours = PyObject_CallOneArg(rt_registered.as_queue, object);
    if (ours && rt_as_queue_object(ours, &queue))
        rt_queue_retain(queue);
    Py_XDECREF(ours);
    if (!queue)
        return -1;
    if (numba_rt_queuestruct_init(queue, queuestruct) < 0) {
        rt_raise();
        return -1;
    }
    queuestruct->meminfo->info = queuestruct->parent = Py_NewRef(object);
    return 0;
}

void *numba_rt_queuestruct_to_python(const numba_rt_queuestruct *queuestruct)
{
    if (queuestruct->parent)
        return Py_NewRef(queuestruct->parent);
    if (queuestruct->handle)
        return rt_queue_object(queuestruct->handle);
    return rt_none_or_raise(rt_fail_null("queuestruct_to_python", "queue"));
}

/* Events */

static void release_event(void *event, size_t size, void *parent)
{
    (void)size;
    numba_rt_event_release(event);
    rt_drop_object(parent);
}

int32_t numba_rt_eventstruct_init(numba_rt_event *event, numba_rt_eventstruct *eventstruct)
{
    *eventstruct = (numba_rt_eventstruct){0};
    if (!event)
        return rt_fail_null("eventstruct_init", "event");
    if (!(eventstruct->meminfo = rt_meminfo_new(event, release_event, NULL))) {
        numba_rt_event_release(event);
        return -1;
    }
    eventstruct->handle = event;
    return 0;
}

int32_t numba_rt_eventstruct_from_python(void *object, numba_rt_eventstruct *eventstruct)
{
    *eventstruct = (numba_rt_eventstruct){0};
    if (object == Py_None) { /* which a list of events would skip */
        PyErr_SetString(rt_registered.argument_error, "eventstruct_from_python: None is no event");
        return -1;
    }
    rt_event_list list;
    PyObject *events = PyTuple_Pack(1, object);
    int status = events ? rt_event_list_read(&list, events) : -1;
    Py_XDECREF(events);
    if (status < 0)
        return -1;
    rt_event_retain(list.events[0]);
    if ((status = numba_rt_eventstruct_init(list.events[0], eventstruct)) < 0)
        rt_raise();
    else
        eventstruct->meminfo->info = eventstruct->parent = Py_NewRef(object);
    rt_event_list_clear(&list);
    return status;
}

void *numba_rt_eventstruct_to_python(const numba_rt_eventstruct *eventstruct)
{
    if (eventstruct->parent)
        return Py_NewRef(eventstruct->parent);
    if (!eventstruct->handle)
        return rt_none_or_raise(rt_fail_null("eventstruct_to_python", "event"));
    rt_event_retain(eventstruct->handle);
    return rt_event_object(eventstruct->handle);
}
