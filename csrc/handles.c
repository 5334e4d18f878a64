/* The runtime's objects as Python capsules. */
#include "handles.h"

static void *unwrap(PyObject *capsule)
{
    return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
}

static void keep(const void *immortal) { (void)immortal; }

#define DEFINE_HANDLE(name, type, release)                                                         \
    static void destroy_##name(PyObject *capsule) { release(unwrap(capsule)); }                    \
                                                                                                   \
    PyObject *rt_wrap_##name(type *pointer)                                                        \
    {                                                                                              \
        if (!pointer)                                                                              \
            return rt_raise();                                                                     \
        PyObject *capsule = PyCapsule_New((void *)pointer, "numba_rt." #name, destroy_##name);     \
        if (!capsule)                                                                              \
            release(pointer);                                                                      \
        return capsule;                                                                            \
    }                                                                                              \
                                                                                                   \
    int rt_as_##name(PyObject *handle, void *result)                                               \
    {                                                                                              \
        return (*(type **)result = PyCapsule_GetPointer(handle, "numba_rt." #name)) != NULL;       \
    }

DEFINE_HANDLE(backend, const rt_backend, keep)
DEFINE_HANDLE(device, numba_rt_device, keep)
DEFINE_HANDLE(context, numba_rt_context, keep)
DEFINE_HANDLE(queue, numba_rt_queue, numba_rt_queue_release)
DEFINE_HANDLE(event, numba_rt_event, numba_rt_event_release)

int rt_as_address(PyObject *number, void *result)
{
    return (*(void **)result = PyLong_AsVoidPtr(number)) || !PyErr_Occurred();
}

int rt_as_queue_object(PyObject *queue, void *result)
{
    PyObject *handle = PyObject_GetAttrString(queue, "_handle");
    int ok = handle && rt_as_queue(handle, result);
    Py_XDECREF(handle);
    return ok;
}

PyObject *rt_queue_object(numba_rt_queue *queue)
{
    rt_queue_retain(queue);
    return PyObject_CallMethod(queue->details, "queue", "N", rt_wrap_queue(queue));
}

PyObject *rt_none_or_raise(int status)
{
    if (status < 0)
        return rt_raise();
    Py_RETURN_NONE;
}
