/* The cause of a thread's last failure, held until it can become an exception. */
#include "runtime.h"

#include <stdarg.h>

static _Thread_local struct {
    PyObject *exception_class; /* set along with `message` */
    char message[1024];
    PyObject *exception; /* a cause that came from Python */
} failure;

int rt_fail(PyObject *exception_class, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure.message, sizeof failure.message, format, arguments);
    va_end(arguments);
    failure.exception_class = exception_class;
    return -1;
}

int rt_fail_no_memory(void) { return rt_fail(PyExc_MemoryError, "out of host memory"); }

int rt_fail_null(const char *function, const char *parameter)
{
    return rt_fail(rt_python.argument_error, "%s: the %s is NULL", function, parameter);
}

int rt_fail_with(PyObject *exception)
{
    Py_XSETREF(failure.exception, exception);
    failure.exception_class = NULL;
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

PyObject *rt_take_error(void)
{
    if (!failure.exception_class && !failure.exception)
        rt_fail(rt_python.backend_error, "a runtime call failed on another thread");

    PyObject *exception_class = failure.exception_class, *exception = failure.exception;
    failure.exception_class = failure.exception = NULL;
    if (!exception_class)
        return exception;
    Py_XDECREF(exception);
    /* The message may have been cut inside a character. */
    return PyObject_CallFunction(
        exception_class, "N",
        PyUnicode_DecodeUTF8(failure.message, (Py_ssize_t)strlen(failure.message), "replace"));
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
