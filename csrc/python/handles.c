/* The runtime's objects as Python capsules. */
#include "python/handles.h"

#include "core/backend.h"
#include "core/queue.h"
#include "python/exceptions.h"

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

DEFINE_HANDLE(device, numba_rt_device, keep)
DEFINE_HANDLE(context, numba_rt_context, keep)
DEFINE_HANDLE(queue, numba_rt_queue, numba_rt_queue_release)
DEFINE_HANDLE(event, numba_rt_event, numba_rt_event_release)

PyObject *rt_wrap_backend(const numba_rt_backend *backend)
{
    return backend ? PyCapsule_New((void *)backend, NUMBA_RT_BACKEND_CAPSULE, NULL) : rt_raise();
}

int rt_as_backend(PyObject *handle, void *result)
{
    if (!PyCapsule_IsValid(handle, NUMBA_RT_BACKEND_CAPSULE)) {
        PyErr_Format(PyExc_TypeError, "a back end's table is a capsule named '%s', but got %R",
                     NUMBA_RT_BACKEND_CAPSULE, handle);
        return 0;
    }
    const numba_rt_backend *backend = PyCapsule_GetPointer(handle, NUMBA_RT_BACKEND_CAPSULE);
    *(const numba_rt_backend **)result = backend;
    return rt_backend_attach(backend) == 0 || rt_raise();
}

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
