/* Events as Python objects. */
#include "python/event.h"

#include "python/handles.h"
#include "python/registry.h"

/* Built without __init__, so that a launch runs no Python. */
static PyObject *blank_object(numba_rt_event *event)
{
    const numba_rt_device *device = event->queue ? event->queue->device : NULL;
    if (!device || !device->backend->event_capsule)
        return PyType_GenericAlloc((PyTypeObject *)rt_registered.event_class, 0);
    /* The class derives from the other library's, which copies the handle. */
    PyTypeObject *type = (PyTypeObject *)device->event_class;
    PyObject *args =
        Py_BuildValue("(N)", PyCapsule_New(event->native, device->backend->event_capsule, NULL));
    PyObject *object = args ? type->tp_new(type, args, NULL) : NULL;
    Py_XDECREF(args);
    return object;
}

PyObject *rt_event_object(numba_rt_event *event)
{
    numba_rt_publish();
    PyObject *handle = rt_wrap_event(event);
    PyObject *object = handle ? blank_object(event) : NULL;
    if (object && PyObject_SetAttrString(object, "_handle", handle) < 0)
        Py_CLEAR(object);
    Py_XDECREF(handle);
    return object;
}

static bool holds_only_our_events(PyObject *events)
{
    if (!PyTuple_CheckExact(events) && !PyList_CheckExact(events))
        return false;
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(events); i++)
        if (!PyObject_TypeCheck(PySequence_Fast_GET_ITEM(events, i),
                                (PyTypeObject *)rt_registered.event_class))
            return false;
    return true;
}

/* A new tuple of the events' handles. */
static PyObject *handles_of(PyObject *events)
{
    if (!holds_only_our_events(events))
        return PyObject_CallOneArg(rt_registered.event_handles, events);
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
