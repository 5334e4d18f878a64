/* Events between Python, compiled code and the runtime. */
#include "handles.h"

PyObject *rt_event_object(numba_rt_event *event)
{
    PyObject *handle = rt_wrap_event(event);
    if (!handle)
        return NULL;
    /* Built without Event.__init__, so that a launch runs no Python. */
    PyTypeObject *type = (PyTypeObject *)rt_python.event_class;
    PyObject *object = type->tp_alloc(type, 0);
    if (object && PyObject_SetAttrString(object, "_handle", handle) < 0)
        Py_CLEAR(object);
    Py_DECREF(handle);
    return object;
}

static bool holds_only_our_events(PyObject *events)
{
    if (!PyTuple_CheckExact(events) && !PyList_CheckExact(events))
        return false;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(events); i++)
        if (!Py_IS_TYPE(PySequence_Fast_GET_ITEM(events, i), (PyTypeObject *)rt_python.event_class))
            return false;
    return true;
}

/* A new tuple of the events' handles. */
static PyObject *handles_of(PyObject *events)
{
    if (!holds_only_our_events(events))
        return PyObject_CallOneArg(rt_python.event_handles, events);
    PyObject *handles = PyTuple_New(PySequence_Fast_GET_SIZE(events));
    for (Py_ssize_t i = 0; handles && i < PyTuple_GET_SIZE(handles); i++) {
        PyObject *handle = PyObject_GetAttrString(PySequence_Fast_GET_ITEM(events, i), "_handle");
        if (handle)
            PyTuple_SET_ITEM(handles, i, handle);
        else
            Py_CLEAR(handles);
    }
    return handles;
}

int rt_event_list_read(rt_event_list *list, PyObject *events)
{
    *list = (rt_event_list){.handles = handles_of(events)};
    if (!list->handles)
        return -1;
    list->count = PyTuple_GET_SIZE(list->handles);
    list->events = PyMem_New(numba_rt_event *, (size_t)list->count);
    bool ok = list->events || PyErr_NoMemory();
    for (Py_ssize_t i = 0; ok && i < list->count; i++)
        ok = rt_as_event(PyTuple_GET_ITEM(list->handles, i), &list->events[i]);
    if (!ok)
        rt_event_list_clear(list);
    return ok ? 0 : -1;
}

void rt_event_list_clear(rt_event_list *list)
{
    Py_XDECREF(list->handles);
    PyMem_Free(list->events);
    *list = (rt_event_list){0};
}

static void release_event(void *event) { numba_rt_event_release(event); }

int32_t numba_rt_eventstruct_init(numba_rt_event *event, numba_rt_eventstruct *eventstruct)
{
    *eventstruct = (numba_rt_eventstruct){rt_meminfo_new(event, release_event), NULL, event};
    if (eventstruct->meminfo)
        return 0;
    numba_rt_event_release(event);
    return -1;
}

int32_t numba_rt_eventstruct_from_python(void *object, numba_rt_eventstruct *eventstruct)
{
    *eventstruct = (numba_rt_eventstruct){0};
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
        eventstruct->parent = object;
    rt_event_list_clear(&list);
    return status;
}

void *numba_rt_eventstruct_to_python(const numba_rt_eventstruct *eventstruct)
{
    /* The parent is not kept alive, so a new object stands for the same event. */
    rt_event_retain(eventstruct->handle);
    return rt_event_object(eventstruct->handle);
}
