/* Between a thread's failure and Python's exceptions. */
#include "python/exceptions.h"

#include "core/error.h"
#include "python/registry.h"

int rt_fail_with(PyObject *exception)
{
    Py_XSETREF(rt_last_failure.exception, exception);
    rt_last_failure.kind = 0;
    return -1;
}

int rt_fail_from_python(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        PyException_SetTraceback(value, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return rt_fail_with(value);
}

static PyObject *class_of(numba_rt_error kind)
{
    switch (kind) {
    case NUMBA_RT_LAUNCH_ERROR:
        return rt_registered.launch_error;
    case NUMBA_RT_ARGUMENT_ERROR:
        return rt_registered.argument_error;
    case NUMBA_RT_CAPTURE_ERROR:
        return rt_registered.capture_error;
    case NUMBA_RT_MEMORY_ERROR:
        return PyExc_MemoryError;
    case NUMBA_RT_VALUE_ERROR:
        return PyExc_ValueError;
    default:
        return rt_registered.backend_error;
    }
}

PyObject *rt_take_error(void)
{
    if (!rt_last_failure.kind && !rt_last_failure.exception)
        rt_fail(NUMBA_RT_BACKEND_ERROR, "a runtime call failed on another thread");

    rt_failure failure = rt_take_failure();
    if (!failure.kind)
        return failure.exception;
    Py_XDECREF(failure.exception);
    return PyObject_CallFunction(class_of(failure.kind), "N", rt_text(failure.message));
}

PyObject *rt_text(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *rt_raise(void)
{
    PyObject *exception = rt_take_error();
    if (exception) {
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
        Py_DECREF(exception);
    }
    return NULL;
}

PyObject *rt_none_or_raise(int status)
{
    if (status < 0)
        return rt_raise();
    Py_RETURN_NONE;
}
