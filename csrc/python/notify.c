/* Calls of Python that have nobody to raise to. A signal's handler may run in one,
 * so what it raises is kept for the main thread's next statement. */
#include "python/notify.h"

#include <stdarg.h>

#include "core/signals.h"

static struct {
    PyObject *type, *value, *traceback;
    int depth; /* of such calls on the main thread */
} kept;

static int raise_kept(void *unused)
{
    (void)unused;
    if (!kept.type || kept.depth)
        return 0;
    PyErr_Restore(kept.type, kept.value, kept.traceback);
    kept.type = kept.value = kept.traceback = NULL;
    return -1;
}

static void keep_exception(void)
{
    if (kept.type)
        PyErr_Clear();
    else
        PyErr_Fetch(&kept.type, &kept.value, &kept.traceback);
}

void rt_notify(PyObject *object, const char *method, const char *format, ...)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    bool is_main = rt_is_main_thread();
    kept.depth += is_main;
    if (is_main && PyErr_CheckSignals() < 0)
        keep_exception();

    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *function = arguments ? PyObject_GetAttrString(object, method) : NULL;
    PyObject *result = function ? PyObject_CallObject(function, arguments) : NULL;
    if (!result && is_main && !PyErr_ExceptionMatches(PyExc_Exception))
        keep_exception();
    else if (!result)
        PyErr_WriteUnraisable(object);
    Py_XDECREF(result);
    Py_XDECREF(function);
    Py_XDECREF(arguments);

    kept.depth -= is_main;
    if (is_main && kept.type)
        Py_AddPendingCall(raise_kept, NULL);
    PyErr_Restore(type, value, traceback);
    PyGILState_Release(gil);
}
